#!/usr/bin/env python3
"""What programs cost on the simulator: launches, waits, traffic, transfers and device memory.

Usage: costs.py ARRC loops|traffic|workloads|polybench
"""

import collections
import json
import math
import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77
HERE = Path(__file__).resolve().parent
BENCH = HERE.parent.parent / "bench"

ROW = 4096
# entry: (launches, most waits, most words written) for each step, on an array of ROW words
LOOPS = {
    "running_total": (2, 0, 1.1 * ROW),
    "chosen_updates": (1, 0, ROW / 16),
    "choice_of_updates": (1, 0, ROW / 16),
    "swap": (1, 0, ROW / 16),
    "set_by_host": (1, 0, 1.1 * ROW),
    "rows_in_place": (2, 0, ROW / 16),
    "over_elements": (0, 0, 8),
    "through_calls": (0, 0, 0),
    "elementwise": (0, 0, 0),
    "row_updates": (2, 0, 2 * ROW),
    "branch_on_elements": (1, 0, ROW),
    "neutral_from_the_device": (2, 0, 1.1 * ROW),
    "pair_from_the_device": (2, 0, 1.1 * ROW),
    "scan_from_the_device": (1, 0, 1.1 * ROW),
    "counted_scan_from_the_device": (1, 0, 1.1 * ROW),
    "histogram_from_the_device": (3, 0, 2 * ROW),
    "recursion": (0, 0, 0),
    "operator_from_the_device": (3, 0, 1.1 * ROW),
    "until": (1, 1 / 16, 1.1 * ROW),
}

M = 1_000_000
ODD = M // 2 + 3
# entry: (arguments, launches, least words moved, percentage over that, words held at once)
TRAFFIC = {
    "concatenated": (f"[{ODD}]f32 [{M - ODD}]f32", 2, M, 5, M),
    "siblings": (f"[{M}]f32", 1, M, 5, M),
    "offsets": (f"[{M // 8}]i32", 1, M // 4, 20, M // 4),
    "exclusive": (f"[{M // 8}]i32", 1, M // 4, 20, M // 4),
    "suffixes": (f"[{M // 8}]i32", 1, M // 4, 20, M // 4),
    "consumed": (f"[{M // 8}]f32", 1, M // 4, 5, M // 8),
    "slice": (f"[{M // 8}]f32 [{M // 10}]f32", 1, M // 5, 5, M // 8 + M // 10),
    "transposed": ("[512][256]f32", 1, 2 * 512 * 256, 5, 2 * 512 * 256),
    "split": (f"[{M // 8}]i32 [{M // 8}]f32", 2, 5 * M // 8, 30, M // 2),
}

N = 1 << 16
# These inputs stand for ones that fill a device, whose work is not split to make more blocks.
FILLED = "--default-num-thread-blocks=2"
# workload: (arguments, the words that a careful hand-written version holds beside its arguments)
WORKLOADS = {
    "argmax": (f"[{N}]f32", 0),
    "bfs": ("generate 32768i64", None),  # See search_words.
    "blackscholes": (f"0.05f32 0.2f32 [{N}]f32 [{N}]f32 [{N}]f32", 2 * N),
    "dot": (f"[{N}]f32 [{N}]f32", 0),
    "filter": (f"[{N}]i32", N),
    "histogram": (f"64i64 [{N}]f32", 64),
    "kmeans": ("16i64 2i32 [4096][16]f32", 4096 + 3 * 16 * 16),  # A label for each point.
    "mandelbrot": ("128i64 128i64 4i32", 128 * 128),
    "matmul": ("[128][128]f32 [128][128]f32", 128 * 128),
    "mssp": (f"[{N}]i32", 0),
    # Two sets of positions, and one of velocities.
    "nbody": ("2i32 0.001f32" + 4 * " [2048]f32", 9 * 2048),
    "radix_sort": ("[16384]u32", 2 * 16384),
    "rowsums": ("[256][256]f32", 256),
    "saxpy": (f"2.5f32 [{N}]f32 [{N}]f32", N),
    "scan": (f"[{N}]i32", N),
    "segscan": (f"[{N}]bool [{N}]i32", N),
    "softmax": ("[256][256]f32", N),
    "spmv": ("generate 2048i64", 2048),
    "stencil": ("3i32 [256][256]f32", 2 * N),
    "transpose": ("[256][256]f32", N),
}

POLYBENCH = {
    "2mm": "1.5f32 1.2f32 [40][55]f32 [55][45]f32 [45][60]f32 [40][60]f32",
    "atax": "[38][42]f32 [42]f32",
    "fdtd-2d": "[3]f32 [30][36]f32 [30][36]f32 [30][36]f32",
    "gemm": "1.5f32 1.2f32 [50][60]f32 [60][55]f32 [50][55]f32",
    "heat-3d": "2i32 [12][12][12]f32",
    "jacobi-2d": "3i32 [33][33]f32 [33][33]f32",
    "mvt": "[40][40]f32 [40]f32 [40]f32 [40]f32 [40]f32",
    "syrk": "1.5f32 1.2f32 [60][50]f32 [60][60]f32",
}


def arrays(values):
    """The bytes of each array among values in the binary format."""
    at = 0
    while at < len(values):
        rank, name = values[at + 2], values[at + 3 : at + 7].decode().strip()
        shape = struct.unpack_from(f"<{rank}q", values, at + 7)
        size = math.prod(shape) * (1 if name == "bool" else int(name[1:]) // 8)
        at += 7 + 8 * rank + size
        if rank:
            yield values[at - size : at]


def array_bytes(values):
    return sum(map(len, arrays(values)))


def search_words(graph, results):
    """Levels and a frontier; an end for each vertex of the widest frontier; and an owner and a
    target for each of its edges."""
    starts, levels = (memoryview(next(arrays(values))).cast("i") for values in (graph, results))
    words = collections.Counter()
    for vertex, level in enumerate(levels):
        words[level] += 1 + 2 * (starts[vertex + 1] - starts[vertex])
    return 2 * len(levels) + max(words.values())


class Simulation:
    def __init__(self, arrc, folder):
        self.arrc, self.program, self.stats = arrc, folder / "program", folder / "stats.json"
        self.results = b""
        self.failures = 0

    def compile(self, source):
        subprocess.run([self.arrc, "--backend=cuda", source, "-o", self.program], check=True)

    def values(self, types):
        if types.startswith("generate "):
            self.run(types.split()[1].encode(), "-e", "generate")
            return self.results
        options = [word for value in types.split() for word in ("-g", value)]
        return subprocess.check_output([self.arrc, "dataset", "-b", *options])

    def run(self, values, *options):
        self.results = subprocess.check_output(
            [self.program, "-d", "sim", "-b", *options],
            input=values,
            env={**os.environ, "ARR_SIM_STATS": str(self.stats)},
        )
        return json.loads(self.stats.read_text())

    def expect(self, what, found, least, most):
        held = least <= found <= most
        print("ok  " if held else "FAIL", f"{what}: {found:g}, from {least:g} to {most:g}")
        self.failures += not held


def check_loops(sim):
    sim.compile(HERE / "loops.arr")
    few, many = 16, 48
    on_host = f"--default-threshold={2**62}"  # Or loops this small would run within one block.
    for entry, (launches, waits, words) in LOOPS.items():
        short, long = (
            sim.run(sim.values(f"{steps}i32 [{ROW}]i32"), "-e", entry, on_host)
            for steps in (few, many)
        )
        step = {key: (long[key] - short[key]) / (many - few) for key in long if key != "kernels"}
        sim.expect(f"{entry}: launches in a step", step["launches"], 0, launches)
        sim.expect(f"{entry}: waits in a step", step["host_syncs"], 0, waits)
        sim.expect(f"{entry}: words written in a step", step["global_write_bytes"] / 4, 0, words)
        if not waits:
            sim.expect(f"{entry}: bytes read back in a step", step["d2h_bytes"], 0, 0)
            sim.expect(f"{entry}: memory added in a step", step["peak_device_bytes"], 0, 0)


def check_traffic(sim):
    sim.compile(HERE / "traffic.arr")
    waits = {}
    for entry, (types, launches, words, percent, held) in TRAFFIC.items():
        cost = sim.run(sim.values(types), "-e", entry, "-n")
        moved = (cost["global_read_bytes"] + cost["global_write_bytes"]) / 4
        sim.expect(f"{entry}: launches", cost["launches"], launches, launches)
        sim.expect(f"{entry}: words moved", moved, words, words * (1 + percent / 100))
        sim.expect(f"{entry}: words held", cost["peak_device_bytes"] / 4, held, held * 1.15)
        waits[entry] = cost["host_syncs"]
    sim.expect(
        "siblings: waits beyond those of no read", waits["siblings"] - waits["consumed"], 0, 1
    )


def check_workloads(sim):
    assert set(WORKLOADS) == {path.stem for path in (BENCH / "workloads").glob("*.arr")}
    for name, (types, fixed_words) in WORKLOADS.items():
        sim.compile(BENCH / "workloads" / f"{name}.arr")
        values = sim.values(types)
        cold, warm = (sim.run(values, FILLED, *runs) for runs in ([], ["--runs=1"]))
        words = search_words(values, sim.results) if fixed_words is None else fixed_words
        share = cold["peak_device_bytes"] / (array_bytes(values) + 4 * words)
        sim.expect(f"{name}: peak over a hand-written version's", share, 0.5, 1.25)
        sim.expect(
            f"{name}: allocations when warm", warm["allocations"] - cold["allocations"], 0, 0
        )


def check_polybench(sim):
    assert set(POLYBENCH) == {path.stem for path in (BENCH / "polybench").glob("*.arr")}
    for name, types in POLYBENCH.items():
        sim.compile(BENCH / "polybench" / f"{name}.arr")
        values = sim.values(types)
        cost = sim.run(values)
        sent, fetched = array_bytes(values), array_bytes(sim.results)
        sim.expect(f"{name}: bytes to the device", cost["h2d_bytes"], sent, sent)
        sim.expect(f"{name}: bytes from the device", cost["d2h_bytes"], fetched, fetched)


def main():
    arrc, part = sys.argv[1:]
    devices = subprocess.run([arrc, "devices"], text=True, capture_output=True, check=False)
    if "\n  sim " not in devices.stdout:
        print("skipped: NVRTC is not installed")
        return SKIPPED
    checks = {
        "loops": check_loops,
        "traffic": check_traffic,
        "workloads": check_workloads,
        "polybench": check_polybench,
    }
    with tempfile.TemporaryDirectory() as folder:
        sim = Simulation(arrc, Path(folder))
        checks[part](sim)
    return sim.failures > 0


if __name__ == "__main__":
    sys.exit(main())
