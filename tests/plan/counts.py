#!/usr/bin/env python3
"""What planned loops cost on the simulator: launches, host syncs and bytes for each iteration.

Usage: counts.py ARRC
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77
ROW = "[" + ",".join(str(i % 7 + 1) for i in range(512)) + "]"
ROW_BYTES = 512 * 4

# name: (main's parameters and body, its array, launches and most bytes written for each step)
CASES = {
    "a reduction feeds a map and a running total": (
        """(xs: []i32) = loop (xs, seen) = (xs, 0) for _i < steps do
             let top = i32.maximum xs in (map (\\x -> x * 3 - top) xs, seen + top)""",
        ROW,
        3,
        2 * ROW_BYTES,
    ),
    "elements chosen on the device are updated there, together": (
        """[n] (xs: *[n]i32) = loop (xs, log) = (xs, replicate n 0) for i < steps do
             let top = i32.maximum xs
             in (xs with [i64.i32 top] = 0, log with [i64.i32 i] = top)""",
        ROW,
        2,
        ROW_BYTES // 4,
    ),
    "a choice between updates stays on the device": (
        """(xs: *[]i32) = loop xs for i < steps do
             if i32.sum xs % 2 == 0 then xs with [i] = 1 else xs""",
        ROW,
        2,
        ROW_BYTES // 4,
    ),
    "a swap is one kernel": (
        """(xs: *[]i32) = loop xs for i < steps do
             let j = i32.maximum xs let (x, y) = (xs[i], xs[j])
             let xs[i] = y let xs[j] = x in xs with [0] = xs[i] % 7""",
        ROW,
        2,
        ROW_BYTES // 4,
    ),
    "an element is set by the host": (
        """(xs: *[]i32) = loop xs for i < steps do map (+ 1) (xs with [i] = i)""",
        ROW,
        1,
        2 * ROW_BYTES,
    ),
    "a thread updates its row where it lies": (
        """[m] (rows: [][m]i32) = map (\\row -> loop row = copy row for i < steps do
             let total = i32.sum row in row with [i64.i32 (total + i) % m] = total) rows""",
        f"[{ROW},{ROW}]",
        2,
        ROW_BYTES // 4,
    ),
    "a row's whole loop is one kernel": (
        """[m] (rows: [][m]i32) = map (\\row -> loop row for i < steps do
             map (+ (i32.sum row + i)) row) rows""",
        f"[{ROW},{ROW}]",
        0,
        0,
    ),
    "a loop over elements is one thread": (
        """(xs: *[]i32) = loop xs for i < steps do xs with [i + 1] = xs[i] + xs[i + 1]""",
        ROW,
        0,
        32,
    ),
}
DISTRIBUTED = {"a thread updates its row where it lies"}


def counters(arrc, program, options, arguments):
    stats = program.with_suffix(".json")
    subprocess.run(
        [arrc, "run", "--quiet", "--backend=cuda", "--device=sim", "-n", *options, str(program)],
        input=arguments,
        text=True,
        env={**os.environ, "ARR_SIM_STATS": str(stats)},
        check=True,
    )
    return json.loads(stats.read_text())


def has_simulator(arrc):
    devices = subprocess.run([arrc, "devices"], text=True, capture_output=True, check=False)
    return "\n  sim " in devices.stdout


def main():
    arrc, failures, few, many = sys.argv[1], 0, 2, 12
    if not has_simulator(arrc):
        print("skipped: NVRTC is not installed")
        return SKIPPED
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "loop.arr"
        for name, (definition, array, launches, most_written) in CASES.items():
            sizes, _, rest = definition.partition("(")
            program.write_text(f"def main {sizes}(steps: i32) ({rest}\n")
            options = [f"--default-threshold={2**62}"] if name in DISTRIBUTED else []
            short, long = (counters(arrc, program, options, f"{n} {array}") for n in (few, many))
            step = {
                counter: (long[counter] - short[counter]) / (many - few)
                for counter in ("launches", "host_syncs", "global_write_bytes")
            }
            held = (
                step["launches"] == launches
                and step["host_syncs"] == 0
                and step["global_write_bytes"] <= most_written
            )
            print("ok  " if held else "FAIL", name, step)
            failures += not held
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
