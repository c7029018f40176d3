#!/usr/bin/env python3
"""Plants a bug in a copy of one of arrc's files, links a compiler with it, and demands that
compare.py finds the bug and shrinks its program."""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SKIPPED = 77


class Bug(NamedTuple):
    path: str
    right: str
    wrong: str
    way: str
    options: tuple = ()


BUGS = {
    "fusion past an update": Bug(
        "compiler/opt/fuse_substitute.c", "if (row->reads_killed) return", "if (false) return", "c"
    ),
    "fusion of a rotated scan": Bug(
        "compiler/opt/fuse_prefix.c", "    if (wraps)\n", "    if (false)\n", "c"
    ),
    "fusion loses a check": Bug(
        "compiler/opt/fuse_substitute.c",
        "PUSH(sub->scratch, inner, token);",
        "(void)inner;",
        "c",
        ("--family=checks",),
    ),
    "reuse of an input that is read elsewhere": Bug(
        "backend_gpu/memory/reuse.c", " || !regions_coincide(read, check->own)", "", "c"
    ),
    "reuse of a loop's first value": Bug(
        "backend_gpu/memory/reuse.c", "map_add(r->arena, &r->copied_starts, param);", "", "c"
    ),
    "an update built over what it reads": Bug(
        "backend_gpu/memory/region.c",
        "false), &most) && most < 0",
        "false), &most) && most <= 0",
        "c",
    ),
    "a scan joins tiles in the wrong order": Bug(
        "backend_gpu/lower/kernel/lookback.c",
        "operator_apply(back->op, carry, total)",
        "operator_apply(back->op, total, carry)",
        "sim",
        ("--family=kernels",),
    ),
    "a scan lacks a barrier": Bug(
        "backend_gpu/lower/kernel/lookback.c",
        "gen_barrier(b, FENCE_LOCAL);\n        tuple_set",
        "tuple_set",
        "sim",
        ("--family=kernels",),
    ),
}
MOST_PROGRAMS = {"c": 4000, "sim": 600}


def with_bug(bug):
    text = (ROOT / bug.path).read_text()
    if text.count(bug.right) != 1:
        sys.exit(f"{bug.path} should hold `{bug.right}` once; bring planted.py up to date")
    return text.replace(bug.right, bug.wrong)


def with_output(command, path):
    words = shlex.split(command)
    words[words.index("-o") + 1] = str(path)
    return words


def build_with(bug, build, folder):
    """The new object comes before the libraries, so the linker leaves their own version out."""
    source, compiled, arrc = folder / "planted.c", folder / "planted.o", folder / "arrc"
    source.write_text(with_bug(bug))
    entries = json.loads((build / "compile_commands.json").read_text())
    entry = next(each for each in entries if each["file"].endswith(f"/{bug.path}"))
    words = with_output(entry["command"], compiled)
    words[words.index("-MF") + 1] = str(folder / "planted.d")
    words[words.index(entry["file"])] = str(source)
    subprocess.run([*words, "-w"], cwd=build, check=True)
    listing = ["ninja", "-t", "commands", "arrc"]
    link = subprocess.run(listing, cwd=build, check=True, text=True, capture_output=True)
    words = with_output(link.stdout.splitlines()[-1], arrc)
    words.insert(words.index("-o") + 2, str(compiled))
    subprocess.run(words, cwd=build, check=True)
    for name in ["runtime", "simulator"]:
        (folder / name).symlink_to(build / name)
    return arrc


def replay(bug, found, report, arrc, folder):
    """The command of the kept test; or the seed's search, as a test sees only results."""
    if found[2] == "overwritten argument":
        search = [HERE / "compare.py", arrc, bug.way, found[1], "1", *bug.options]
        return [sys.executable, *search, "--tries=0", f"--keep={folder}"]
    *_, command = (line for line in report.splitlines() if "arrc test" in line)
    setting, words = command.split("arrc test")
    return ["env", *shlex.split(setting), arrc, "test", *shlex.split(words)]


def hunt(name, build, first, folder):
    """Whether it was found; None if its device is missing."""
    bug = BUGS[name]
    search = [sys.executable, HERE / "compare.py", build_with(bug, build, folder), bug.way]
    search += [str(first), str(MOST_PROGRAMS[bug.way]), "--most-faults=1", f"--keep={folder}"]
    done = subprocess.run([*search, *bug.options], text=True, capture_output=True)
    if done.returncode == SKIPPED:
        print(f"{name}: {done.stdout}", end="")
        return None
    found = re.search(r"^seed (\d+): (.*) at .*, shrunk from (\d+) to (\d+)", done.stdout, re.M)
    if not found or int(found[4]) >= int(found[3]):
        print(f"{name}: not found and shrunk\n{done.stdout}{done.stderr}", flush=True)
        return False
    # The fault must be the bug's.
    commands = (replay(bug, found, done.stdout, each / "arrc", folder) for each in (folder, build))
    statuses = [subprocess.run(each, capture_output=True).returncode for each in commands]
    count, kind, before, after = int(found[1]) - first + 1, *found.groups()[1:]
    print(f"{name}: {kind} in program {count}, shrunk from {before} to {after} bytes", flush=True)
    if statuses != [1, 0]:
        print(f"with and without the bug, its test ends with {statuses}\n{done.stdout}", flush=True)
    return statuses == [1, 0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder in which meson has built arrc")
    parser.add_argument("names", nargs="*", help="of bugs; by default all")
    parser.add_argument("--first", type=int, default=0, help="seed")
    parser.add_argument("--check", action="store_true", help="only that each can still be planted")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in BUGS]:
        parser.error(f"there is no bug `{unknown[0]}`; there are: {'; '.join(BUGS)}")
    outcomes = []
    for name in options.names or BUGS:
        with_bug(BUGS[name])
        if not options.check:
            with tempfile.TemporaryDirectory() as folder:
                outcomes.append(hunt(name, options.build.resolve(), options.first, Path(folder)))
    return 1 if False in outcomes else SKIPPED if None in outcomes else 0


if __name__ == "__main__":
    sys.exit(main())
