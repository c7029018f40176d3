#!/usr/bin/env python3
"""Measures what arrc autotune gains on OpenCL, and prints the tables of docs/tuning.md.

Each workload is tuned twice with empty caches: from a GPU's defaults (ARR_SCHEDULE=gpu), and from
the device's own. The times come from separate runs of arrc bench, with and without the file by
turns. Then rowsums' file is set against every way of forcing its thresholds. It exits with 1 if a
target is missed. Run it on a quiet machine.
"""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ["saxpy", "dot", "scan", "rowsums", "softmax", "matmul"]
LEAST_GAIN = 2.0
MOST_SECONDS = 120
LEAST_LOSS, MOST_CHANCE = 1.1, 0.05
ROUNDS, RUNS = 8, 5
NEVER = 2**63 - 1

Times = dict[str, list[float]]  # By dataset, the median microseconds in each process.


def chance_of_ranks(times: list[float], rival: list[float]) -> float:
    """The exact rank-sum test: how often a random split ranks the first side at least so slow."""
    pooled = times + rival
    ranks = [sum((other < time) + (other <= time) for other in pooled) for time in pooled]
    seen = sum(ranks[: len(times)])
    splits = [sum(split) for split in itertools.combinations(ranks, len(times))]
    return sum(split >= seen for split in splits) / len(splits)


def is_slower(times: list[float], rival: list[float]) -> bool:
    """Now and then a whole process is far slower than the rest, so ranks and medians decide."""
    loss = median(times) / median(rival)
    return loss > LEAST_LOSS and chance_of_ranks(times, rival) < MOST_CHANCE


@dataclass
class Workload:
    arrc: Path
    path: Path
    environment: dict[str, str]
    device: str = ""

    def run(self, tool: str, *options: str) -> str:
        command = [str(self.arrc), tool, "--backend=opencl", *options, str(self.path)]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def tune(self, budget: float | None) -> float:
        start = time.monotonic()
        self.run("autotune", "--tag=cpu", *([f"--time-budget={budget}"] if budget else []))
        return time.monotonic() - start

    def times(self, rivals: list[list[str]], rounds: int = ROUNDS) -> list[Times]:
        """For each list of options. They take turns, so that a drift falls on all."""
        record = self.path.with_suffix(".json")
        samples: list[Times] = [defaultdict(list) for _ in rivals]
        for _, (options, mine) in itertools.product(
            range(rounds), zip(rivals, samples, strict=True)
        ):
            counts = ["--warm-up=2", f"--runs={RUNS}"]
            self.run("bench", "--tag=cpu", *counts, f"--json={record}", *options)
            (entry,) = json.loads(record.read_text()).values()
            self.device = entry["device"]
            for name, dataset in entry["datasets"].items():
                mine[name].append(dataset["median"])
        return samples


def prepare(arrc: Path, folder: Path, name: str, as_gpu: bool) -> Workload:
    folder.mkdir()
    environment = {k: v for k, v in os.environ.items() if k not in ("ARR_TUNING", "ARR_SCHEDULE")}
    environment |= {"POCL_CACHE_DIR": str(folder / "pocl"), "ARR_CACHE_DIR": str(folder / "arrc")}
    if as_gpu:
        environment["ARR_SCHEDULE"] = "gpu"
    path = shutil.copy(ROOT / "bench" / "workloads" / f"{name}.arr", folder)
    return Workload(arrc, Path(path), environment)


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_heading(title: str, *cells: str) -> None:
    print(f"\n{title}\n")
    print_row(*cells)
    print("|" + "---|" * len(cells))


def measure(title: str, workloads: list[Workload], budget: float | None) -> tuple[float, list[str]]:
    """Returns the geometric mean of the workloads' gains, and the targets that were missed."""
    print_heading(title, "Workload", "Tuning (s)", "Default (ms)", "Tuned (ms)", "Speed-up")
    gains, misses = [], []
    for workload in workloads:
        seconds = workload.tune(budget)
        before, after = workload.times([["--no-tuning"], []])
        if seconds > MOST_SECONDS:
            misses.append(f"tuning {workload.path.stem} took {seconds:.0f} s")
        speed_ups = {name: median(before[name]) / median(after[name]) for name in before}
        for name, speed_up in speed_ups.items():
            label = workload.path.stem + name.removeprefix("cpu")
            figures = [f"{median(times[name]) / 1000:.2f}" for times in (before, after)]
            print_row(label, f"{seconds:.0f}", *figures, f"{speed_up:.2f}")
            if is_slower(after[name], before[name]):
                misses.append(f"{label} became slower ({title})")
        gains.append(geometric_mean(speed_ups.values()))
    gain = geometric_mean(gains)
    print_row("Geometric mean", "", "", "", f"{gain:.2f}")
    return gain, misses


def compare_versions(workload: Workload) -> list[str]:
    listing = workload.run("run", "--print-params").splitlines()
    thresholds = [line.split()[0] for line in listing if " (threshold) " in line]
    forcings = [
        [f"--param={name}={value}" for name, value in zip(thresholds, values, strict=True)]
        for values in itertools.product([1, NEVER], repeat=len(thresholds))
    ]
    survey = workload.times(forcings, rounds=1)
    title = f"rowsums, with its {len(thresholds)} thresholds forced in every way"
    print_heading(title, "Shape", "Tuned (ms)", "Best forced (ms)", "Worst forced (ms)")
    misses = []
    for name in survey[0]:
        # The least of many noisy times is too low, so the winner is timed again.
        ranked = sorted(zip((times[name] for times in survey), forcings, strict=True))
        only = f"--case={name}"
        tuned, best = (times[name] for times in workload.times([[only], [only, *ranked[0][1]]]))
        print_row(name, *(f"{median(t) / 1000:.2f}" for t in (tuned, best, ranked[-1][0])))
        if is_slower(tuned, best):
            misses.append(f"the file does not pick the best version for rowsums {name}")
    return misses


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", default=PROGRAMS, help="names of workloads")
    parser.add_argument("--arrc", type=Path, default=ROOT / "build" / "arrc")
    parser.add_argument("--budget", type=float, help="seconds from a GPU's defaults (arrc's own)")
    parser.add_argument("--own-budget", type=float, help="seconds from the device's (likewise)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        as_gpu, as_is = (
            [
                prepare(arguments.arrc.resolve(), Path(folder) / f"{name}-{side}", name, side)
                for name in arguments.programs
            ]
            for side in (True, False)
        )
        gain, misses = measure("From a GPU's defaults", as_gpu, arguments.budget)
        if gain < LEAST_GAIN:
            misses.append(f"the mean gain is under {LEAST_GAIN}")
        if "rowsums" in arguments.programs:
            misses += compare_versions(as_gpu[arguments.programs.index("rowsums")])
        misses += measure("From the device's own defaults", as_is, arguments.own_budget)[1]
    print(f"\nOn {as_gpu[0].device}, with {os.cpu_count()} cores.")
    print("\n".join(f"MISSED: {miss}" for miss in misses) or "All targets were met.")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
