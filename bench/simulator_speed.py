#!/usr/bin/env python3
"""Elements per second of the simulator and of Oclgrind, each with race detection.

Both run the same Imp programs, with blocks of 256 threads and one element for each thread. A time
is the least CPU time of several runs, less that of a run on one element, which is start-up.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ["vector_add", "dot_product"]
SIZES = ["--default-thread-block-size=256", "--default-num-thread-blocks=1000000"]


@dataclass(frozen=True)
class Checker:
    name: str
    backend: str
    elements: int
    environment: dict[str, str]
    options: tuple[str, ...] = ()


def find_oclgrind() -> Path:
    for folder in ("/usr/lib", "/usr/lib64", "/usr/local/lib"):
        for pattern in ("", "oclgrind/", "*/oclgrind/"):
            for driver in Path(folder).glob(pattern + "liboclgrind-rt-icd.so"):
                return driver
    sys.exit("Oclgrind is not installed")


def child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def least_seconds(
    arrc: Path, executable: Path, checker: Checker, elements: int, runs: int
) -> float:
    vector = f"--generate=[{elements}]f32"
    dataset = [str(arrc), "dataset", "-b", vector, vector]
    values = subprocess.run(dataset, check=True, stdout=subprocess.PIPE).stdout
    environment = os.environ | checker.environment
    command = [str(executable), "-n", *SIZES, *checker.options]
    times = []
    for _ in range(runs):
        before = child_seconds()
        run = subprocess.run(command, input=values, env=environment, capture_output=True)
        times.append(child_seconds() - before)
        if run.returncode or run.stderr:
            sys.exit(f"{executable.name} failed on {checker.name}:\n{run.stderr.decode()}")
    return min(times)


def elements_per_second(arrc: Path, program: str, checker: Checker, runs: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        executable = Path(folder) / program
        source = ROOT / "examples" / f"{program}.imp"
        command = [str(arrc), f"--backend={checker.backend}", str(source), "-o", str(executable)]
        subprocess.run(command, check=True)
        start_up = least_seconds(arrc, executable, checker, 1, runs + 1)
        whole = least_seconds(arrc, executable, checker, checker.elements, runs)
    return checker.elements / (whole - start_up)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arrc", type=Path, default=ROOT / "build" / "arrc")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    simulator = Checker("the simulator", "cuda", 1 << 20, {"ARR_DEVICE": "sim"})
    oclgrind = Checker(
        "Oclgrind",
        "opencl",
        1 << 15,
        {
            "OCL_ICD_VENDORS": str(find_oclgrind()),
            "OCLGRIND_DATA_RACES": "1",
            "ARR_DEVICE": "Oclgrind",
            "ARR_SCHEDULE": "gpu",
        },
        ("--build-option=-O2",),  # At its fastest; by default it gets unoptimised kernels.
    )
    print("| Program | Simulator, elements/s | Oclgrind, elements/s | Ratio |\n|---|--:|--:|--:|")
    for program in PROGRAMS:
        ours, theirs = (
            elements_per_second(options.arrc, program, checker, options.runs)
            for checker in (simulator, oclgrind)
        )
        print(f"| `{program}` | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.0f} |", flush=True)


if __name__ == "__main__":
    main()
