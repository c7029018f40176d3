#!/usr/bin/env python3
"""Every version of a nest must give the interpreter's result: forces each in turn on a device.

Usage: random_versions.py ARRC cuda|opencl FIRST_SEED COUNT
The programs are random_nests.py's, as maps whose rows go through several steps.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from random_nests import INPUTS, REFERENCE, Generator, run, type_of

VERSIONS = ["core_rows", "register_rows", "shared_rows", "thread_rows"]
NEVER = 2**63 - 1
SKIPPED = 77
PROGRAMS_PER_BUILD = 4


class RowGenerator(Generator):
    def items(self, scope, rows):
        """A map over earlier rows at its own index, as a row in registers needs."""
        index = self.name()
        scalars = [name for name, its in scope.items() if not its]
        terms = [f"{self.random.choice(rows)}[{index}]" for _ in range(2)]
        terms += [self.random.choice([*scalars, index])]
        left, right = self.random.choices("+-*^", k=2)
        return f"tabulate m (\\{index} -> {terms[0]} {left} ({terms[1]} {right} {terms[2]}) / 3)"

    def step(self, scope, rows, plain):
        if plain or self.random.random() < 0.3:
            items = f"({self.items(scope, rows)})"
            if self.random.random() < 0.4:
                return ("m",), items
            return (), f"{self.random.choice(['i64.sum', 'i64.maximum'])} {items}"
        shape = self.random.choice([(), (), ("m",), ("m",), ("m",), ("k",), ("m", "k")])
        return shape, self.expression(scope, shape, self.random.randint(1, 2))

    def entry(self, name):
        scope = {"s": (), **INPUTS, "r": (), "own": ("m",), "plane": ("m", "k")}
        plain, rows, lets, checks = self.random.random() < 0.25, ["own", "d"], "", "0"
        for _ in range(self.random.randint(2, 4)):
            bound = self.name()
            shape, value = self.step(scope, rows, plain)
            lets += f"    let {bound} = {value}\n"
            scope[bound] = shape
            if shape == ("m",):
                rows.append(bound)
            elif not shape:
                checks += f" + {bound}"
        params = " ".join(f"({v}: {type_of(its)})" for v, its in {"s": (), **INPUTS}.items())
        last = f"map (+ ({checks})) {rows[-1]}"
        return (
            f"entry {name} [n] [m] [k] {params} = unzip (tabulate n (\\r ->\n"
            f"    let own = a[r] let plane = b[r]\n{lets}    in ({last}, {checks})))\n"
        )

    def arguments(self):
        lengths = {"n": [1, 3, 9], "m": [0, 1, 4, 7, 33, 68], "k": [0, 1, 2, 3, 5]}
        extents = {size: self.random.choice(choices) for size, choices in lengths.items()}
        arrays = [self.value([extents[size] for size in shape]) for shape in INPUTS.values()]
        return " ".join([f"{self.random.randint(0, 3)}i64", *arrays])


def output_of(command, given=""):
    done = subprocess.run(command, input=given, text=True, capture_output=True, check=False)
    found = done.stdout if done.returncode == 0 else f"status {done.returncode}: {done.stderr}"
    return found, done.stderr


def forcing(thresholds, entry, version):
    """The options under which an entry point takes this version wherever it can, or none."""
    options = []
    for name in thresholds:
        kind = next((kind for kind in VERSIONS if f".{kind}" in name), None)
        if kind and name.startswith(f"{entry}."):
            options.append(f"--param={name}={1 if kind == version else NEVER}")
    return options


def check_entry(arrc, path, command, thresholds, entry, generator, taken):
    for _ in range(2):
        arguments = generator.arguments()
        expected = run(arrc, f"{REFERENCE} -e {entry}", path, arguments)
        for version in [*VERSIONS, "distributed"]:
            options = forcing(thresholds, entry, version)
            if version in VERSIONS and not any(option.endswith("=1") for option in options):
                continue
            found, log = output_of([*command, "-e", entry, "-L", *options], arguments)
            launched = re.findall(r"^launch.*", log, re.MULTILINE)
            kinds = {kind for kind in VERSIONS for line in launched if kind in line}
            taken.update(kinds if kinds else [version])
            if found != expected or expected.startswith("status"):
                print(f"{entry}, {version}: {' '.join(options)}\n{path.read_text()}")
                print(f"-- input {{ {arguments[:3000]} }}")
                print(f"expected: {expected[:600]}\nfound: {found[-1500:]}")
                return False
    return True


def check_batch(arrc, backend, seeds, folder, taken):
    generators = {f"seed{seed}": RowGenerator(seed) for seed in seeds}
    path, program = folder / "rows.arr", str(folder / "rows")
    path.write_text("".join(generator.entry(name) for name, generator in generators.items()))
    build = [arrc, f"--backend={backend}", "--verify-passes", str(path), "-o", program]
    built, _ = output_of(build)
    if built.startswith("status"):
        print(f"{path.read_text()}\n{built}")
        return 0
    command = [program, "--default-thread-block-size=64", f"--cache-dir={folder / 'cache'}"]
    command += ["-d", "sim"] if backend == "cuda" else []
    listing, _ = output_of([*command, "--print-params"])
    thresholds = [line.split()[0] for line in listing.splitlines() if "(threshold)" in line]
    return sum(
        check_entry(arrc, path, command, thresholds, name, generator, taken)
        for name, generator in generators.items()
    )


def has_device(arrc, backend, folder):
    path = folder / "probe.arr"
    path.write_text("def main (n: i64) = iota n\n")
    device = "--device=sim" if backend == "cuda" else ""
    found = run(arrc, f"--backend={backend} {device}", path, "2i64")
    if re.search("NVRTC|no OpenCL device", found):
        print(f"skipped: {found}")
        return False
    return True


def main():
    arrc, backend, first, count = sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
    os.environ |= {"CFLAGS": "-O0", "POCL_WORK_GROUP_SPECIALIZATION": "0"}
    taken, passed = Counter(), 0
    with tempfile.TemporaryDirectory() as folder:
        if not has_device(arrc, backend, Path(folder)):
            return SKIPPED
        for start in range(first, first + count, PROGRAMS_PER_BUILD):
            seeds = range(start, min(start + PROGRAMS_PER_BUILD, first + count))
            passed += check_batch(arrc, backend, seeds, Path(folder), taken)
    print(f"{passed} of {count} programs agree; runs of each version: {dict(taken)}")
    return passed != count or not taken["shared_rows"] or not taken["distributed"]


if __name__ == "__main__":
    sys.exit(main())
