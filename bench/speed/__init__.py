"""The speed benchmark. bench/run starts it, and docs/performance.md describes its method."""
