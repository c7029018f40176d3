#!/usr/bin/env python3
"""Compares random programs on a backend, under random sizes and in each of their versions, with the
unoptimised interpreter. What differs is shrunk, and kept as a test that `arrc test` can run."""

import argparse
import re
import shutil
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.dont_write_bytecode = True
from programs import FAMILIES, generate, source_of  # noqa: E402
from shrink import shrink  # noqa: E402
from trial import WAYS, Trial  # noqa: E402

SKIPPED, INTERRUPTED = 77, 130
KERNEL = re.compile(r"(seed\d+|copy\d+_[n1]+_[n1]+)_(\w+)_kernel")
# A fault that shows in one of these too is shrunk there, where a try costs no C compiler.
QUICKER = {"c": ["optimised"], "cuda": ["optimised", "planned"]}
QUICKER["opencl"] = ["optimised", "planned-opencl"]


class Search:
    def __init__(self, options, folder):
        self.options, self.folder, self.can_hurry = options, folder, False
        self.way, self.kernels = WAYS[options.way], Counter()
        self.programs = self.faults = self.calls = self.failing = 0
        folder.mkdir()

    def has_device(self):
        if self.way.backend not in ("cuda", "opencl"):
            return True
        trial = self.trial(self.options.way, 0)
        # NVRTC can be hurried from version 12.9.
        self.can_hurry = trial.probe(f"--pass-option=--build-option={self.way.hurry}") == 0
        return self.can_hurry or trial.probe() != SKIPPED

    def generate(self, seed):
        return generate(seed, self.options.family, self.way.longest)

    def run(self):
        seeds = range(self.options.first, self.options.first + self.options.count)
        while (batch := seeds[self.programs :][: self.way.batch]) and not self.is_done():
            self.check([self.generate(seed) for seed in batch], batch[0])
            self.programs += len(batch)
            shutil.rmtree(self.folder)
            self.folder.mkdir()

    def summarise(self):
        print(f"{self.faults} of {self.programs} programs differ; ", end="")
        print(f"{self.calls} calls agree, {self.failing} of them in a failed check")
        if self.kernels:
            counts = (f"{kind} {count}" for kind, count in self.kernels.most_common())
            print("programs that launched:", ", ".join(counts))

    def trial(self, way, seed):
        return Trial(self.options.arrc, WAYS[way], self.folder, seed, self.can_hurry)

    def check(self, programs, seed):
        """Halves a batch until the program with the fault is alone."""
        trial = self.trial(self.options.way, seed)
        fault = trial.first_fault(programs)
        if not fault:
            self.count(trial)
        elif len(programs) == 1:
            self.report(fault, seed)
        else:
            known, culprit = self.faults, fault.call.program
            parts = [[culprit], [each for each in programs if each is not culprit]]
            if culprit is programs[0]:
                parts = [programs[: len(programs) // 2], programs[len(programs) // 2 :]]
            for part in parts:
                if not self.is_done():
                    self.check(part, seed)
            if self.faults == known:
                self.keep(fault, programs, self.options.way, seed)

    def is_done(self):
        return self.faults >= self.options.most_faults

    def count(self, trial):
        self.calls += trial.compared
        self.failing += trial.failing
        named = (KERNEL.fullmatch(name) for name in trial.launched)
        kinds = {(each[1], re.sub(r"_\d+", "", each[2])) for each in named if each}
        self.kernels.update(kind for _, kind in kinds)

    def report(self, fault, seed):
        way, program = self.options.way, fault.call.program
        for quicker in QUICKER.get(WAYS[way].backend, []) if fault.kind != "reference" else []:
            if found := self.trial(quicker, seed).first_fault([program]):
                way, fault = quicker, found
                break
        trial = self.trial(way, seed)
        tries = self.options.tries * (10 if WAYS[way].backend in ("interpreter", "none") else 1)

        def shows_fault(smaller):
            nonlocal fault, tries
            tries -= 1
            found = trial.first_fault([smaller]) if tries >= 0 else None
            is_alike = found and (found.kind, gist(found)) == (fault.kind, gist(fault))
            fault = found if is_alike else fault
            return is_alike

        if fault.kind != "reference":
            shrink(program, fault.call.given, shows_fault)
        self.keep(fault, [fault.call.program], way, seed)

    def keep(self, fault, programs, way, seed):
        self.faults += 1
        program, given = fault.call.program, fault.call.given
        kept = self.options.keep / f"{way}-{program.seed}.arr"
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.with_suffix(".in").write_bytes(program.arguments(given))
        case = f"input @ {kept.stem}.in"
        if fault.expected and fault.expected.failure:
            case += " error: ."
        elif fault.expected:
            kept.with_suffix(".out").write_bytes(fault.expected.results)
            case += f" output @ {kept.stem}.out"
        sizes = {**fault.sizes, **fault.call.thresholds}.items()
        tuning = "".join(f"{name}={value}\n" for name, value in sizes)
        kept.with_suffix(".arr.tuning").write_text(tuning)
        how = self.trial(way, seed).test_command(kept)
        kept.write_text(
            f"-- {how}\n-- ==\n-- entry: {program.entry}\n-- {case}\n{source_of(programs)}"
        )
        where = f"s = {given.s}, t = {given.t} and sizes {given.extents}"
        whole = self.generate(program.seed)
        before = len(whole.text()) + len(whole.arguments(whole.inputs[0]))
        after = len(program.text()) + len(program.arguments(given))
        state = f"shrunk from {before} to {after} bytes of text and input"
        state = state if len(programs) == 1 else "only in its batch"
        print(f"seed {program.seed}: {fault.kind} at {where}, {state}\n{fault.message.strip()}")
        print(f"{program.text()[:3000]}{how}\n", flush=True)


def gist(fault):
    """The first words of a crash, so that shrinking does not slip to another."""
    words = re.findall(r"(?<!\S)[a-z]+(?!\S)", fault.message)
    return words[:14] if fault.kind in ("fault", "build") else []


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arrc")
    parser.add_argument("way", choices=WAYS)
    parser.add_argument("first", type=int, help="seed")
    parser.add_argument("count", type=int)
    parser.add_argument("--family", choices=FAMILIES, help="only programs of this kind")
    parser.add_argument("--keep", type=Path, default=Path("random-faults"), help="for what differs")
    parser.add_argument("--tries", type=int, default=80, help="compilations to shrink a program")
    parser.add_argument("--most-faults", type=int, default=10, help="after which it stops")
    parser.add_argument("--expect", default="", help="kernels that must be launched, with commas")
    return parser.parse_args()


def main():
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder:
        search = Search(options, Path(folder) / "batch")
        if not search.has_device():
            print(f"skipped: nothing runs on {options.way} here")
            return SKIPPED
        try:
            search.run()
        except KeyboardInterrupt:
            search.summarise()
            return INTERRUPTED
    search.summarise()
    missing = [each for each in options.expect.split(",") if each and each not in search.kernels]
    if missing:
        print("none launched:", ", ".join(missing))
    return bool(search.faults or missing)


if __name__ == "__main__":
    sys.exit(main())
