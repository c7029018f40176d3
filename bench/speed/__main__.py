"""Times arrc beside the rivals that are present, on the workloads and the PolyBench programs."""

import argparse
import dataclasses
import json
import math
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from . import report, servers
from .chart import chart
from .contender import ContenderError
from .datasets import datasets_of, sources
from .field import RIVALS, Choices, Field
from .machine import Machine, find_machine
from .measure import Effort, Row, measure
from .native import peak_flops

GPU_BUDGET_SECONDS = 500  # With the build and the last dataset, this is within ten minutes.


def positive(text: str) -> int:
    if not text.isdigit() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def rival_list(text: str) -> list[str]:
    names = [] if text == "none" else text.split(",")
    if unknown := set(names) - set(RIVALS):
        raise argparse.ArgumentTypeError(f"there is no rival {unknown.pop()!r}")
    return names


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("programs", nargs="*", metavar="PROGRAM", help="such as matmul; by default, all")
    add("--arrc", type=Path, required=True, help="the compiler; by default, one is built")
    add("--backend", choices=["cuda", "opencl"], help="by default, CUDA if there is a GPU")
    add("--device", default="", help="part of its name")
    add("--datasets", choices=["cpu", "gpu"], help="by default, as the device")
    add("--rivals", type=rival_list, help=f"none, or some of {','.join(RIVALS)}")
    add("--runs", type=positive, default=20, help="timed runs of each contender (20)")
    add("--budget", type=positive, metavar="SECONDS", help="leave rivals out to end in this time")
    add("--shrink", type=positive, default=1, metavar="N", help="divide sizes, for a quick check")
    add("--output", type=Path, default=Path("bench-results"), metavar="FOLDER")
    add("--futhark-c", type=Path, metavar="FOLDER", help="build Futhark's programs from this C")
    add("--export-futhark", type=Path, metavar="FOLDER", help="only write C for --futhark-c")
    options = parser.parse_args()
    if unknown := set(options.programs) - {source.stem for source in sources()}:
        parser.error(f"there is no program {unknown.pop()!r} in bench/workloads or bench/polybench")
    return options


def export_futhark(programs: list[Path], backend: str, to: Path, scratch: Path) -> None:
    """Futhark writes its C before it calls the C compiler, which need not succeed here."""
    to.mkdir(parents=True, exist_ok=True)
    os.environ["CC"] = "true"
    for source in programs:
        for each in [backend] if backend == "cuda" else [backend, "multicore"]:
            shutil.copy(servers.build_with_futhark(each, source, scratch).with_suffix(".c"), to)


def write_whole(path: Path, text: str) -> None:
    unfinished = path.with_name(path.name + ".part")
    unfinished.write_text(text, encoding="utf-8")
    unfinished.replace(path)


def write_results(to: Path, field: Field, size: str, peak: float | None, rows: list[Row]) -> None:
    results = {
        "machine": dataclasses.asdict(field.machine),
        "versions": field.versions,
        "absent": field.absent,
        "datasets": size,
        "peak_flops": peak,
        "geometric_mean_speedups": report.means_json(rows),
        "results": [report.row_json(row, peak) for row in rows],
    }
    write_whole(to / "results.json", json.dumps(results, indent=1) + "\n")
    write_whole(to / "table.md", report.table(rows, peak))
    write_whole(to / "chart.svg", chart(rows, field.machine.device))


def default_rivals(machine: Machine) -> list[str]:
    return list(RIVALS) if machine.backend == "cuda" else ["futhark", "blas"]


def run(options: argparse.Namespace, programs: list[Path], scratch: Path) -> bool:
    machine = find_machine(options.arrc, options.backend, options.device)
    end = time.monotonic() + (
        options.budget or (GPU_BUDGET_SECONDS if machine.is_gpu else math.inf)
    )
    options.output.mkdir(parents=True, exist_ok=True)
    print(f"Building for {machine.backend} on {machine.device}", file=sys.stderr)
    rivals = default_rivals(machine) if options.rivals is None else options.rivals
    field = Field(Choices(options.arrc, machine, rivals, options.futhark_c), programs, scratch)
    can_check_large = machine.is_gpu and "PyTorch as the reference" not in field.absent
    size = options.datasets or ("gpu" if can_check_large else "cpu")
    datasets = [dataset for source in programs for dataset in datasets_of(source, size)]
    peak = peak_flops(field.device) if field.device else None
    effort = Effort(options.runs, 0.5 if machine.is_gpu else 2.0, options.shrink)

    rows: list[Row] = []
    for done, dataset in enumerate(datasets):
        print(f"[{done + 1}/{len(datasets)}] {dataset.name}", file=sys.stderr)
        share = (end - time.monotonic()) / (len(datasets) - done)
        rows.append(measure(field, dataset, effort, time.monotonic() + share))
        write_results(options.output, field, size, peak, rows)

    print(f'{machine.device}, {machine.backend}, "{size}" datasets\n')
    print(report.table(rows, peak))
    for name, reason in field.absent.items():
        print(f"{name} is absent: {reason}")
    print(*report.remarks(rows), f"The results are in {options.output}.", sep="\n")
    return not any(row.outcomes["arrc"].failure or row.outcomes["arrc"].is_wrong for row in rows)


def main() -> int:
    options = parse_arguments()
    programs = [each for each in sources() if each.stem in options.programs or not options.programs]
    try:
        with tempfile.TemporaryDirectory(prefix="arrc-bench-") as scratch:
            if options.export_futhark:
                backend = options.backend or "cuda"
                export_futhark(programs, backend, options.export_futhark, Path(scratch))
                return 0
            return 0 if run(options, programs, Path(scratch)) else 1
    except (ContenderError, OSError, ValueError) as failure:
        print(f"bench/run: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
