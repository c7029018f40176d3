#!/usr/bin/env python3
"""Measures, for dot, the time from a string to a callable, and what Python adds to a call.

Run it with the package on the path: PYTHONPATH=build/python bench/embedding.py [BACKEND [DEVICE]].
It exits with 1 if a target is missed.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import arrc
import numpy as np

DOT = "entry dot [n] (xs: [n]f32) (ys: [n]f32) : f32 = f32.sum (map2 (*) xs ys)"
LENGTH = 4


def median_seconds(work: Callable[[], object], runs: int) -> float:
    samples = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def compile_times(context: arrc.Context, folder: Path, runs: int) -> tuple[float, float]:
    """Cold and cached. Other options for the C compiler miss its cache, but not the device's."""
    os.environ["ARR_CACHE_DIR"] = str(folder / "cache")
    flags = os.environ.get("CFLAGS", "")
    fresh_flags = (f"{flags} -DRUN={run}" for run in range(runs))

    def build() -> None:
        arrc.compile(DOT, context=context)

    def build_cold() -> None:
        os.environ["CFLAGS"] = next(fresh_flags)
        build()

    build()
    cold = median_seconds(build_cold, runs)
    os.environ["CFLAGS"] = flags
    return cold, median_seconds(build, runs)


def call_time(dot: arrc.Entry, xs: object, runs: int) -> float:
    calls = 10_000

    def repeat() -> None:
        for _ in range(calls):
            dot(xs, xs)

    assert dot(xs, xs) == LENGTH
    return median_seconds(repeat, runs) / calls


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", nargs="?", choices=["c", "opencl", "cuda"])
    parser.add_argument("device", nargs="?")
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args()
    context = arrc.Context(options.backend, options.device)
    with tempfile.TemporaryDirectory() as folder:
        cold, cached = compile_times(context, Path(folder), options.runs)
        # With no device and four elements, all of a call's time is overhead.
        dot = arrc.compile(DOT, "c").dot
    ones = np.ones(LENGTH, np.float32)
    on_device = call_time(dot, arrc.asarray(ones, backend="c"), options.runs)
    from_numpy = call_time(dot, ones, options.runs)
    rows = [
        (f"string to callable on {context.backend}, cold", cold * 1e3, 500, "ms"),
        (f"string to callable on {context.backend}, cached", cached * 1e3, 20, "ms"),
        ("a call with device arrays", on_device * 1e6, 10, "us"),
        ("a call with NumPy arrays", from_numpy * 1e6, 10, "us"),
    ]
    print(f"{context.device_name}; medians of {options.runs}")
    for name, figure, target, unit in rows:
        verdict = "under" if figure < target else "MISSES"
        print(f"{name:40} {figure:7.1f} {unit}   {verdict} {target} {unit}")
    return int(any(figure >= target for _, figure, target, _ in rows))


if __name__ == "__main__":
    sys.exit(main())
