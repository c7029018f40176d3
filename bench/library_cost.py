#!/usr/bin/env python3
"""What a generated library costs its application, beside Futhark's: a warm call, and `cc -O2`.

Both compilers get the same program, and the same caller is linked with each library.
docs/library.md has the figures.
"""

import argparse
import os
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TRIVIAL = HERE / "library" / "trivial.arr"
PROGRAMS = [TRIVIAL, HERE / "workloads" / "matmul.arr", HERE / "workloads" / "kmeans.arr"]
CC = shlex.split(os.environ.get("CC", "cc"))
LIBRARIES = {"c": [], "opencl": ["-l:libOpenCL.so.1"]}


def run(command: list[str], folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{shlex.join(command)} failed:\n{done.stderr}")
    return done.stdout


def generate(compiler: list[str], program: Path, folder: Path) -> None:
    folder.mkdir()
    shutil.copy(program, folder / f"{program.stem}.fut")
    run([*compiler, "--library", f"{program.stem}.fut"], folder)


def compile_seconds(stem: str, folder: Path, options: list[str]) -> float:
    """The C compiler's CPU time, which other work on the machine disturbs least."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run([*CC, "-O2", *options, "-c", f"{stem}.c"], folder)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def link_caller(backend: str, folder: Path) -> None:
    caller = str(HERE / "library" / "warm_calls.c")
    libraries = [*LIBRARIES[backend], "-lm", "-ldl", "-pthread"]
    run([*CC, "-O2", "-I.", caller, "trivial.o", *libraries, "-o", "caller"], folder)


def call_nanoseconds(folders: list[Path], prefix: list[str]) -> list[dict[str, float]]:
    """The least of nine turns each."""
    least: list[dict[str, float]] = [{} for _ in folders]
    for _ in range(9):
        for folder, figures in zip(folders, least, strict=True):
            for line in run([*prefix, "./caller"], folder).splitlines():
                name, value = line.split()
                figures[name] = min(float(value), figures.get(name, float("inf")))
    return least


def print_row(what: str, backend: str, ours: float, theirs: float, digits: int) -> None:
    figures = f"{ours:,.{digits}f} | {theirs:,.{digits}f} | {ours / theirs:.2f}"
    print(f"| {what} | {backend} | {figures} |", flush=True)


def compare(options: argparse.Namespace, backend: str, program: Path, work: Path) -> None:
    arrc = [options.arrc, f"--backend={backend}", "--prefix=futhark"]
    folders = [work / f"{who}-{backend}-{program.stem}" for who in ("arrc", "futhark")]
    generate(arrc, program, folders[0])
    generate([options.futhark, backend], program, folders[1])
    flags = shlex.split(os.environ.get("CFLAGS", ""))
    turns = [
        [compile_seconds(program.stem, folder, flags) for folder in folders]
        for _ in range(options.repeats)
    ]
    ours, theirs = (min(turn[i] for turn in turns) for i in (0, 1))
    print_row(f"`cc -O2` on {program.stem}, s", backend, ours, theirs, 2)
    if program != TRIVIAL or backend not in LIBRARIES:
        return
    for folder in folders:
        link_caller(backend, folder)
    calls = call_nanoseconds(folders, shlex.split(options.run_under))
    for name, nanoseconds in calls[0].items():
        print_row(f"A call of `{name}`, ns", backend, nanoseconds, calls[1][name], 1)


def executable(name: str) -> str:
    found = shutil.which(name)
    if not found:
        raise argparse.ArgumentTypeError(f"cannot find {name}")
    return os.path.abspath(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arrc", type=executable, default="build/arrc")
    parser.add_argument("--futhark", type=executable, default="futhark")
    parser.add_argument("--backends", default="c,opencl", help="cuda needs CUDA 12's headers")
    parser.add_argument("--repeats", type=int, default=3, help="of each compilation")
    parser.add_argument("--only-trivial", action="store_true")
    parser.add_argument("--run-under", default="", help="a command such as `taskset 3`")
    options = parser.parse_args()
    print("| | Backend | arrc | Futhark | Ratio |\n|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as work:
        for backend in options.backends.split(","):
            for program in PROGRAMS[:1] if options.only_trivial else PROGRAMS:
                compare(options, backend, program, Path(work))


if __name__ == "__main__":
    main()
