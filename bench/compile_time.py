#!/usr/bin/env python3
"""Measures how long arrc takes to compile, and the memory it needs, beside Futhark if given.

Each program is compiled with `--backend=cuda --library`, which runs no C compiler. With no paths,
the programs are the workloads and four stress programs that are generated here.
"""

import argparse
import math
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
NO_DATA = Path(os.devnull)


def chained_lets(count: int = 50_000) -> str:
    lets = "".join(f"  let x{i + 1} = x{i} * 3 ^ {i}\n" for i in range(count))
    return f"def main (x0: i32) : i32 =\n{lets}  in x{count}\n"


def long_literal(count: int = 1_000_000) -> str:
    items = ", ".join(str(i * 7919 % 1_000_003) for i in range(count))
    return f"def table : [{count}]i32 = [{items}]\ndef main (i: i64) : i32 = table[i]\n"


def doubling_calls(count: int = 25) -> str:
    steps = "".join(f"def f{i + 1} (x: i32) = f{i} (f{i} x + {i})\n" for i in range(count))
    return f"def f0 (x: i32) = x * x + 1\n{steps}def main (x: i32) = f{count} x\n"


def chained_stencils(count: int = 30) -> str:
    step = (
        "def step [n] (xs: [n]f32) : [n]f32 =\n"
        "  map3 (\\a b c -> (a + b + c) / 3) (rotate (-1) xs) xs (rotate 1 xs)\n"
    )
    return f"{step}def main (xs: []f32) = xs{' |> step' * count}\n"


STRESS: dict[str, Callable[[], str]] = {
    "chained_lets": chained_lets,
    "long_literal": long_literal,
    "doubling_calls": doubling_calls,
    "chained_stencils": chained_stencils,
}


def write_stress_programs(folder: Path) -> None:
    for name, text in STRESS.items():
        (folder / f"{name}.fut").write_text(text())


@dataclass
class Measure:
    seconds: float
    megabytes: float
    cpu_seconds: float = 0


def measure_once(command: list[str], limit: float, data: Path) -> Measure | str:
    """The elapsed time and peak resident memory, or why there are none."""
    start = time.perf_counter()
    with data.open("rb") as stdin:
        silent = subprocess.DEVNULL
        child = subprocess.Popen(command, stdin=stdin, stdout=silent, stderr=silent)
    timer = threading.Timer(limit, child.kill)
    timer.start()
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    timer.cancel()
    if child.returncode:
        return f"over {limit:g} s" if seconds >= limit else "failed"
    return Measure(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def measure(command: list[str], runs: int, limit: float, data: Path = NO_DATA) -> Measure | str:
    """The run with the median time. `data` is its standard input."""
    results = []
    for _ in range(runs):
        result = measure_once(command, limit, data)
        if isinstance(result, str):
            return result
        results.append(result)
    return sorted(results, key=lambda r: r.seconds)[runs // 2]


def show(result: Measure | str) -> str:
    if isinstance(result, str):
        return f"{result:>21}"
    return f"{result.seconds * 1e3:9.1f} ms {result.megabytes:5.0f} MB"


def measure_peer(options: argparse.Namespace, program: Path, work: Path) -> Measure | str:
    source = program
    if program.suffix != ".fut":
        source = Path(shutil.copy(program, work / "peer.fut"))
    command = [options.peer, "cuda", "--library", str(source), "-o", str(work / "peer")]
    return measure(command, options.peer_runs, options.timeout)


def report(options: argparse.Namespace, title: str, programs: list[Path], work: Path) -> bool:
    """Prints a table for the programs. False if arrc failed on one."""
    print(f"{title:32}{'arrc':>21}" + (f"{'peer':>21}{'ratio':>9}" if options.peer else ""))
    measured, ratios = [], []
    for program in programs:
        command = [options.arrc, "--backend=cuda", "--library", str(program)]
        ours = measure([*command, "-o", str(work / "ours")], options.runs, options.timeout)
        line = f"{program.stem[:31]:32}{show(ours)}"
        if isinstance(ours, Measure):
            measured.append(ours)
        if options.peer:
            theirs = measure_peer(options, program, work)
            line += show(theirs)
            if isinstance(ours, Measure) and isinstance(theirs, Measure):
                ratios.append(theirs.seconds / ours.seconds)
                line += f"{ratios[-1]:9.1f}"
        print(line, flush=True)
    if measured:
        seconds = statistics.median(r.seconds for r in measured)
        megabytes = statistics.median(r.megabytes for r in measured)
        print(f"{'median':32}{show(Measure(seconds, megabytes))}")
    if ratios:
        mean = math.exp(statistics.fmean(map(math.log, ratios)))
        print(f"geometric mean of the {len(ratios)} ratios: {mean:.1f}")
    print()
    return len(measured) == len(programs)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, metavar="FILE", help="programs to compile")
    parser.add_argument("--arrc", default="build/arrc", help="the compiler (%(default)s)")
    parser.add_argument("--peer", metavar="FUTHARK", help="a futhark executable to compare with")
    parser.add_argument("--runs", type=positive, default=5, help="of arrc (%(default)s)")
    parser.add_argument("--peer-runs", type=positive, default=1, help="of the peer (%(default)s)")
    parser.add_argument("--timeout", type=positive, default=60, help="seconds (%(default)s)")
    options = parser.parse_args()
    for compiler in filter(None, [options.arrc, options.peer]):
        if not shutil.which(compiler):
            parser.error(f"{compiler} is not an executable")
    for path in options.paths:
        if not path.is_file():
            parser.error(f"{path} is not a file")
    return options


def main() -> int:
    options = parse_options()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        if options.paths:
            return int(not report(options, "program", options.paths, work))
        # In a process of its own: a child's peak memory is never below its parent's.
        writer = multiprocessing.Process(target=write_stress_programs, args=(work,))
        writer.start()
        writer.join()
        workloads = report(options, "workload", sorted(WORKLOADS.glob("*.arr")), work)
        stress = report(options, "stress program", [work / f"{n}.fut" for n in STRESS], work)
        return int(not (workloads and stress))


if __name__ == "__main__":
    sys.exit(main())
