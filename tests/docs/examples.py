#!/usr/bin/env python3
"""Runs the manual's examples with an installed arrc: examples.py MESON BUILD [PAGE]...

The blocks of a page run in order, in one folder, with the simulator as the device.
docs/testing.md says what each kind of block means.
"""

import contextlib
import importlib.util
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

from pages import ROOT, all_pages

SKIPPED = 77
EXTENSIONS = {"futhark": ".arr", "imp": ".imp"}


class Mismatch(Exception):
    pass


def shell(command):
    done = subprocess.run(
        ["timeout", "120", "sh", "-ec", command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    return done.returncode, done.stdout


def require_success(command):
    status, output = shell(command)
    if status != 0:
        raise Mismatch(f"{command.strip()}\nexited with {status}:\n{output}")


def require_output(what, shown, output):
    """An ellipsis stands for any text, and on a line of its own for any lines."""
    pattern = "".join(
        r"(?:.*\n)*?" if line.strip() == "…" else ".*".join(map(re.escape, line.split("…"))) + "\n"
        for line in shown.splitlines()
    )
    if not re.fullmatch(pattern, output):
        raise Mismatch(f"{what}\nis shown to print:\n{shown}but prints:\n{output}")


class Session:
    """What the blocks of one page share."""

    def __init__(self):
        self.python_names = {}
        self.printed = None

    def run(self, block):
        if block.file:
            Path(block.file).write_text(block.text)
        if block.language in EXTENSIONS:
            self.test_program(block)
        elif block.language == "sh":
            require_success(block.text)
        elif block.language == "console":
            self.replay(block.text)
        elif block.language == "python":
            self.run_python(block)
        elif block.language == "output":
            require_output("The Python above", block.text, self.printed)
        elif not block.file:
            raise Mismatch(f'nothing runs a block of "{block.language}" that names no file')

    def test_program(self, block):
        file = block.file or "example" + EXTENSIONS[block.language]
        Path(file).write_text(block.text)
        require_success(f"arrc test --backend=cuda {file}")

    def replay(self, transcript):
        before, *exchanges = re.split(r"^\$ ", transcript, flags=re.M)
        if before or not exchanges:
            raise Mismatch("a console block starts with a command")
        for exchange in exchanges:
            command, _, shown = exchange.partition("\n")
            if shown:
                require_output(command, shown, shell(command)[1])
            else:
                require_success(command)

    def run_python(self, block):
        try:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(block.text, block.place, "exec"), self.python_names)
        except Exception:
            raise Mismatch(traceback.format_exc()) from None
        self.printed = printed.getvalue()


def furnish(folder, build):
    """The examples are written for the project's root, with a few files of the reader's."""
    shutil.copytree(Path(__file__).with_name("stand_ins"), folder)
    for name in ["examples", "bench"]:
        shutil.copytree(ROOT / name, folder / name)
    (folder / "build").symlink_to(build)
    (folder / "tests").symlink_to(ROOT / "tests")


def run_page(page, folder, build):
    """Returns the number of blocks that ran, and of those that failed."""
    furnish(folder, build)
    os.chdir(folder)
    session, ran, failed, started = Session(), 0, 0, time.monotonic()
    for block in page.blocks:
        if block.excuse:
            print(f"{block.place}: not run: {block.excuse}")
        elif block.language != "text" or block.file:
            ran += 1
            try:
                session.run(block)
            except Mismatch as mismatch:
                failed += 1
                print(f"FAIL {block.place}: {mismatch}")
    print(f"{page.name}: {ran} blocks in {time.monotonic() - started:.1f} s", flush=True)
    return ran, failed


def install(meson, build, destination):
    command = [meson, "install", "-C", build, "--no-rebuild", "--quiet", "--destdir", destination]
    subprocess.run(command, check=True)
    prefix = next(destination.glob("**/bin/arrc")).parents[1]
    libraries = next(prefix.glob("**/libarrc.so")).parent
    for name, folder in {
        "PATH": prefix / "bin",
        "CMAKE_PREFIX_PATH": prefix,
        "LD_LIBRARY_PATH": libraries,
        "PKG_CONFIG_PATH": libraries / "pkgconfig",
    }.items():
        os.environ[name] = os.pathsep.join(filter(None, [str(folder), os.environ.get(name)]))


def what_is_missing():
    devices = shell("arrc devices")[1]
    libraries = shell('ldd "$(command -v arrc)"')[1]
    needs = {
        "NVRTC": "\n  sim " in devices,
        "an OpenCL device": "\nopencl\n  #0" in devices,
        "an arrc without a sanitizer": not re.search("lib[at]san", libraries),
        **{name: shutil.which(name) for name in ["cmake", "pkg-config"]},
        **{name: importlib.util.find_spec(name) for name in ["numpy", "arrc"]},
    }
    return [name for name, is_there in needs.items() if not is_there]


def main():
    meson, build, *chosen = sys.argv[1:]
    build = Path(build).resolve()
    sys.path.insert(0, str(build / "python"))
    os.environ.update(ARR_DEVICE="sim", CFLAGS="-O0", POCL_WORK_GROUP_SPECIALIZATION="0")
    with tempfile.TemporaryDirectory() as scratch:
        install(meson, build, Path(scratch, "installed"))
        if missing := what_is_missing():
            print(f"skipped: the examples need {', '.join(missing)}")
            return SKIPPED
        pages = [page for page in all_pages() if not chosen or page.name in chosen]
        counts = [run_page(page, Path(scratch, str(i)), build) for i, page in enumerate(pages)]
    ran, failed = map(sum, zip(*counts, strict=True))
    print(f"{ran - failed} of {ran} blocks held")
    return 1 if failed or not ran else 0


sys.exit(main())
