#!/usr/bin/env python3
"""Tests the speed benchmark itself, and asserts nothing about times: harness.py PART ARRC."""

import ctypes
import importlib.util
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

BENCH = Path(__file__).resolve().parents[2] / "bench"
sys.path.insert(0, str(BENCH))
sys.dont_write_bytecode = True


def skip(reason):
    print("skipped:", reason)
    sys.exit(77)


def benchmark(arrc, folder, *options):
    command = [sys.executable, "-B", "-m", "speed", "--arrc", arrc, "--output", folder]
    command += ["--backend=opencl", "--datasets=cpu", "--shrink=32", "--runs=1", *options]
    path = os.pathsep.join([str(BENCH), os.environ.get("PYTHONPATH", "")])
    quick = {"PYTHONPATH": path, "CFLAGS": "-O0", "POCL_WORK_GROUP_SPECIALIZATION": "0"}
    done = subprocess.run(command, env=os.environ | quick, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    if "there is no such CUDA or OpenCL device" in done.stderr:
        skip("there is no OpenCL device")
    return done.returncode, json.loads((folder / "results.json").read_text())


def assert_all_right(results):
    for row in results["results"]:
        for name, outcome in row["contenders"].items():
            assert outcome["seconds"] and not outcome["failure"], (row["name"], name)
            assert name == "copy" or outcome["error"] is not None, (row["name"], name)
            assert not outcome["wrong"], (row["name"], name)


def judging(arrc, folder):
    import numpy as np
    from speed import contender, datasets, programs, values

    floats, integers = np.array([1, -4, 2], np.float32), np.array([[1, 2], [3, 4]], np.int32)
    assert values.error_of([floats, integers], [floats, integers]) == 0
    assert values.distance(floats + np.float32([0, 0, 1]), floats) == 0.25
    assert values.distance(np.where(floats == 2, np.nan, floats), floats) == math.inf
    assert values.distance(integers.T, integers) == 0.5
    assert values.distance(floats[:2], floats) == math.inf
    assert values.error_of([floats], [floats, integers]) == math.inf

    values.write_values(folder / "data", [np.array(True), integers])
    text = subprocess.check_output([arrc, "dataset"], input=(folder / "data").read_bytes())
    assert text == b"true\n[[1i32, 2i32], [3i32, 4i32]]\n", text

    assert {source.stem for source in datasets.sources()} == set(programs.PROGRAMS)
    for source in datasets.sources():
        assert len(datasets.datasets_of(source, "cpu")) == len(datasets.datasets_of(source, "gpu"))

    order = []
    entrants = [
        (contender.Contender(lambda n=name: order.append(n) or 0.001, None, None), outcome)
        for name, outcome in zip("ab", [contender.Outcome(), contender.Outcome()], strict=True)
    ]
    contender.interleave(entrants, 10, 1.0)
    assert "".join(order) == "aaabbb" * 5, order
    assert [len(outcome.seconds) for _, outcome in entrants] == [10, 10]


def nvidia(arrc, folder):
    from speed import nvidia, servers

    if not (servers.cuda_home() / "bin" / "nvcc").exists():
        skip("nvcc is not installed")
    library = ctypes.CDLL(str(nvidia.build_library(folder, "sm_90")))
    called = set(re.findall(r'"((?:device|blas)_\w+)"', Path(nvidia.__file__).read_text()))
    called |= {"cub_" + name for name in nvidia.BY_CUB}
    assert len(called) > 15 and all(hasattr(library, name) for name in called)


def small(arrc, folder):
    status, results = benchmark(arrc, folder, "--rivals=none", "bfs", "histogram", "jacobi-2d")
    names = [row["name"] for row in results["results"]]
    assert status == 0 and names == ["bfs", "histogram", "histogram-many", "jacobi-2d"]
    assert_all_right(results)
    assert results["results"][3]["least_bytes"] == 20 * 2 * 4 * 40 * 40
    assert all(f"`{name}`" in (folder / "table.md").read_text() for name in names)
    assert set(names) <= {node.text for node in ElementTree.parse(folder / "chart.svg").iter()}


def wrong(arrc, folder):
    """A compiler that subtracts where it should add must fail the benchmark."""
    faulty = folder / "faulty.arr"
    faulty.write_text((BENCH / "workloads" / "saxpy.arr").read_text().replace("x + y", "x - y"))
    compiler = folder / "faulty arrc"
    compiler.write_text(
        f"#!{sys.executable}\nimport os, sys\n"
        f"os.execv({arrc!r}, [{str(faulty)!r} if a.endswith('.arr') else a for a in sys.argv])\n"
    )
    compiler.chmod(0o755)
    status, results = benchmark(compiler, folder, "--rivals=none", "saxpy")
    assert status == 1 and results["results"][0]["contenders"]["arrc"]["wrong"]
    assert "†" in (folder / "table.md").read_text(encoding="utf-8")


def rivals(arrc, folder):
    status, results = benchmark(arrc, folder, "--rivals=blas,torch,jax")
    assert status == 0
    assert_all_right(results)


if __name__ == "__main__":
    if not importlib.util.find_spec("numpy"):
        skip("NumPy is not installed")
    with tempfile.TemporaryDirectory() as scratch:
        globals()[sys.argv[1]](os.path.abspath(sys.argv[2]), Path(scratch))
