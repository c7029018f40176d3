#!/usr/bin/env python3
"""Compares random programs on a backend, under random sizes, with the unoptimised interpreter."""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
from programs import generate, shrink  # noqa: E402

REFERENCE = ["--backend=interpreter", "--stop-after=elaborate"]
INTERPRETED = {
    "optimised": ["--backend=interpreter"],
    "planned": ["--backend=interpreter", "--plan=cuda"],
    "planned-opencl": ["--backend=interpreter", "--plan=opencl"],
}
COMPILED = {"c": ("c", []), "opencl": ("opencl", []), "sim": ("cuda", ["-d", "sim"])}
LISTED_SIZE = re.compile(
    r"^(\S+) \((\w+)\) default \S+ (powers of two )?from (\d+)(?: to (\d+))?", re.M
)
TILED_SIZE = re.compile(r"\.(stencil|product|panels|all_pairs|staged_rows|transpose)\d")
FAILED_CHECK = "a check failed"


def call(command, text="", seconds=300):
    try:
        done = subprocess.run(command, input=text, text=True, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return f"fault: no answer in {seconds} s"
    if done.returncode == 1 and "out of bounds" in done.stderr and "arrsim" not in done.stderr:
        return FAILED_CHECK
    if done.returncode:
        return f"fault: status {done.returncode}: {done.stderr[-1500:]}"
    # `min` and `max` may give either zero.
    return done.stdout.replace("-0.0f", "0.0f")


def random_sizes(executable, options, seed, tiled):
    """Each threshold is at one of its ends, so that every version is reached with small data."""
    sizes = []
    listing = call([executable, *options, "--print-params"])
    for name, kind, powers, least, most in LISTED_SIZE.findall(listing):
        choose = random.Random(f"{seed} {name}")
        least, most = int(least), int(most or 1 << 40)
        if kind == "threshold":
            value = choose.choice([least, most])
        elif powers:
            value = 1 << choose.randint(least.bit_length() - 1, min(most.bit_length() - 1, 9))
        else:
            value = choose.randint(least, min(most, least + choose.choice([4, 16, 40, 50_000])))
        if tiled and kind == "threshold" and TILED_SIZE.search(name):
            sizes.append(f"--param={name}={least}")
        elif choose.random() < 0.7:
            sizes.append(f"--param={name}={value}")
    return sizes


class Trial:
    def __init__(self, arrc, way, folder, tiled):
        self.arrc, self.way, self.tiled = arrc, way, tiled
        self.source, self.executable = folder / "random.arr", folder / "random"

    def interpret(self, options, program, text):
        self.source.write_text(program.text())
        command = [self.arrc, "run", "--quiet", "--verify-passes", *options, self.source]
        return call(command, text)

    def build(self, programs):
        """The programs of a batch share one run of the C compiler."""
        if self.way in INTERPRETED:
            return ""
        self.source.write_text("".join(each.text(f"seed{each.seed}") for each in programs))
        options = [f"--backend={COMPILED[self.way][0]}", "--fp=strict", "--verify-passes"]
        return call([self.arrc, *options, self.source, "-o", self.executable])

    def runs(self, program):
        """The options and input of each run. A second call shows what the first one spoiled."""
        if self.way in INTERPRETED:
            return [(INTERPRETED[self.way], text) for text in program.inputs]
        options = [*COMPILED[self.way][1], "-e", f"seed{program.seed}"]
        if self.way == "c":
            return [(options + ["-r1"], text) for text in program.inputs]
        chosen = options + random_sizes(self.executable, options, program.seed, self.tiled)
        return [(options + ["-r1"], program.inputs[-1])] + [(chosen, t) for t in program.inputs]

    def difference(self, program):
        expected = {text: self.interpret(REFERENCE, program, text) for text in program.inputs}
        for options, text in self.runs(program):
            if expected[text].startswith("fault"):
                return "the reference", options, text, "", expected[text]
            if self.way in INTERPRETED:
                found = self.interpret(options, program, text)
            else:
                found = call([self.executable, *options], text)
            if found != expected[text]:
                return (
                    "fault" if found.startswith("fault") else "result",
                    options,
                    text,
                    expected[text],
                    found,
                )
        return None

    def difference_alone(self, program):
        if refusal := self.build([program]):
            rejected = self.interpret(REFERENCE, program, program.inputs[0]).startswith("fault")
            return "the reference" if rejected else "build", [], program.inputs[0], "", refusal
        return self.difference(program)

    def report(self, program, difference, options):
        if options.shrink and difference[0] != "the reference":
            kind = difference[0]
            shrink(program, lambda smaller: (self.difference_alone(smaller) or [""])[0] == kind)
            difference = self.difference_alone(program) or difference
        kind, flags, text, expected, found = difference
        kept = options.keep / f"{self.way}-{program.seed}.arr"
        options.keep.mkdir(parents=True, exist_ok=True)
        kept.write_text(f"-- {' '.join(flags)}\n{program.text(f'seed{program.seed}')}")
        kept.with_suffix(".in").write_text(text)
        print(
            f"seed {program.seed}: {kind} differs; kept as {kept}\n{program.text()[:2000]}", end=""
        )
        print(f"expected: {expected[:300].strip()}\nfound: {found[:1500].strip()}\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arrc")
    parser.add_argument("way", choices=[*INTERPRETED, *COMPILED])
    parser.add_argument("first", type=int, help="seed")
    parser.add_argument("count", type=int)
    parser.add_argument("--keep", type=Path, default=Path("random-faults"), help="for what differs")
    parser.add_argument("--no-shrink", dest="shrink", action="store_false")
    parser.add_argument("--tiled", action="store_true", help="only shapes that have tiled kernels")
    options = parser.parse_args()
    os.environ.setdefault("CFLAGS", "-O1" if options.way == "c" else "-O0")
    os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")

    seeds, batch, faults = range(options.first, options.first + options.count), 1, 0
    if options.way == "c":
        batch = 10
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(options.arrc, options.way, Path(folder), options.tiled)
        if options.way in COMPILED and not has_device(trial):
            print(f"skipped: nothing runs on {options.way} here")
            return 77
        for start in range(0, len(seeds), batch):
            programs = [generate(seed, options.tiled) for seed in seeds[start : start + batch]]
            check = trial.difference_alone if trial.build(programs) else trial.difference
            for program, difference in [(each, check(each)) for each in programs]:
                if difference:
                    faults += 1
                    trial.report(program, difference, options)
    print(f"{len(seeds) - faults} of {len(seeds)} programs agree")
    return faults > 0


def has_device(trial):
    backend, options = COMPILED[trial.way]
    trial.source.write_text("-- ==\n-- input { 2i64 } output { [0i64, 1] }\ndef main n = iota n\n")
    command = [trial.arrc, "test", f"--backend={backend}", *options, "--skip-without-device"]
    return subprocess.run([*command, trial.source], capture_output=True).returncode != 77


if __name__ == "__main__":
    sys.exit(main())
