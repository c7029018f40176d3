"""Runs a batch of programs in one way and on the unoptimised interpreter, and compares them."""

import math
import os
import random
import re
import shlex
from typing import NamedTuple

from programs import source_of
from server import VERSION, Call, complaint, input_path, run, serve
from sizes import read_sizes
from values import difference


class Way(NamedTuple):
    backend: str
    options: tuple = ()
    batch: int = 40  # Programs that are compiled together.
    longest: float = math.inf  # Characters in a program, since its kernels take long to build.
    hurry: str = ""  # Makes the kernel compiler several times quicker. Most batches get it.
    schedule: str = ""


REFERENCE = Way("interpreter", ("--stop-after=elaborate",))
WAYS = {
    "optimised": Way("interpreter"),
    "planned": Way("interpreter", ("--plan=cuda",)),
    "planned-opencl": Way("interpreter", ("--plan=opencl",)),
    "lowered": Way("none"),  # Only compiles for both devices, which costs little.
    "c": Way("c", batch=25),
    "sim": Way("cuda", ("-d", "sim"), 5, 2200, "-Ofc=max"),
    "opencl": Way("opencl", (), 5, 1200, "-cl-opt-disable", "cpu"),
    "opencl-gpu": Way("opencl", (), 5, 1200, "-cl-opt-disable", "gpu"),
}
# The C compiler takes most of the time, so only some batches get its optimiser or its checks.
C_FLAGS = ["-O0"] * 30 + ["-O3", "-O0 -fsanitize=undefined -fno-sanitize-recover=all"]
HURRIED_SHARE = 0.85
OPENCL_SETTINGS = 3  # PoCL builds each kernel that is launched by itself.


class Fault(NamedTuple):
    kind: str  # Shrinking keeps it.
    message: str
    call: Call
    expected: object = None
    sizes: dict = {}


def judge(call, expected, found):
    """The kind of fault and a message, if there is one."""
    if found.fault:
        return "fault", found.fault
    if found.arguments != expected.arguments:
        return "overwritten argument", "an argument that is not consumed has changed"
    if expected.failure:
        is_missed = call.program.must_fail_alike and not found.failure
        return ("missed failure", expected.failure) if is_missed else None
    if found.failure:
        return "false failure", found.failure
    message = difference(expected.results, found.results)
    return ("wrong result", message) if message else None


class Trial:
    def __init__(self, arrc, way, folder, seed, can_hurry=False):
        self.arrc, self.way, self.folder = arrc, way, folder
        self.source, self.executable = folder / "random.arr", folder / "random"
        self.launched, self.compared, self.failing = set(), 0, 0
        is_hurried = can_hurry and bool(way.hurry) and random.Random(seed).random() < HURRIED_SHARE
        self.build_options = [f"--build-option={way.hurry}"] * is_hurried
        self.environment = {
            "CFLAGS": random.Random(seed).choice(C_FLAGS) if way.backend == "c" else "-O0",
            "POCL_WORK_GROUP_SPECIALIZATION": "0",
            "POCL_CACHE_DIR": str(folder / "cache"),
            **os.environ,
            "ARR_CACHE_DIR": "",
            "ARR_SIM_SEED": str(seed),
            "ARR_SCHEDULE": way.schedule,
        }

    def interpreter(self, way):
        command = [self.arrc, "run", "--backend=interpreter", "--server", "--verify-passes"]
        return [*command, *way.options, self.source]

    def test_command(self, path):
        """How to run a program that was kept."""
        if self.way.backend == "none":
            return shlex.join(["arrc", "--backend=cuda", "--emit=c", "--verify-passes", str(path)])
        settings = {"c": "CFLAGS", "cuda": "ARR_SIM_SEED", "opencl": "ARR_SCHEDULE"}
        name = settings.get(self.way.backend)
        words = ["arrc", "test", f"--backend={self.way.backend}", *self.way.options]
        words += [f"--pass-option={option}" for option in self.build_options]
        command = shlex.join([*words, "--fp=strict", "--tolerance=0", "--runs=2", str(path)])
        return f"{name}={shlex.quote(self.environment[name])} {command}" if name else command

    def probe(self, *options):
        """The status of a trivial test."""
        self.source.write_text(
            "-- ==\n-- input { 2i64 } output { [0i64, 1] }\ndef main n = iota n\n"
        )
        command = [self.arrc, "test", f"--backend={self.way.backend}", *self.way.options, *options]
        return run([*command, "--skip-without-device", self.source], self.environment)[0]

    def prepare(self, programs):
        """Gives the server's command and each program's sizes; or why it could not be built."""
        if self.way.backend == "interpreter":
            return self.interpreter(self.way), {}, ""
        command = [self.arrc, f"--backend={self.way.backend}", "--server", "--fp=strict"]
        command += ["--verify-passes", self.source, "-o", self.executable]
        self.executable.unlink(missing_ok=True)
        status, _, errors = run(command, self.environment)
        if status:
            return [], {}, complaint(status, errors)
        if self.way.backend == "c":
            return [self.executable], {}, ""
        command = [self.executable, *self.way.options, *self.build_options]
        listed = read_sizes(run([*command, "--print-params"], self.environment)[1])
        sizes = {each.entry: listed[each.entry] for each in programs}
        fixed = (item for each in sizes.values() for item in each.fixed.items())
        return [*command, "-L", *(f"--param={name}={value}" for name, value in fixed)], sizes, ""

    def settings(self, program, sizes):
        if program.entry in sizes:
            settings = sizes[program.entry].settings()
            if self.way.backend == "opencl" and len(settings) > OPENCL_SETTINGS:
                return random.Random(program.seed).sample(settings, OPENCL_SETTINGS)
            return settings
        if not any("--plan" in option for option in self.way.options):
            return [{}]
        return [{VERSION: 1}, {VERSION: 2}]

    def calls(self, program, sizes):
        settings = list(enumerate(self.settings(program, sizes)))
        return [Call(program, x, each, at > 0) for x in program.inputs for at, each in settings]

    def expectations(self, programs):
        self.source.write_text(source_of(programs))
        calls = [Call(each, given, {}) for each in programs for given in each.inputs]
        for call in calls:
            path = input_path(self.folder, call.program, call.given)
            path.write_bytes(call.program.arguments(call.given))
        answers = serve(self.interpreter(REFERENCE), self.environment, calls, self.folder).answers
        return {(c.program.seed, c.given): a for c, a in zip(calls, answers, strict=False)}

    def lowering_fault(self, programs):
        self.source.write_text(source_of(programs))
        for backend in ["cuda", "opencl"]:
            command = [self.arrc, f"--backend={backend}", "--emit=c", "--verify-passes"]
            status, _, errors = run([*command, self.source], self.environment)
            if status:
                return f"for {backend}, {complaint(status, errors)}"
        return ""

    def first_fault(self, programs):
        fault = self.compare(programs)
        # A hurried NVRTC leaves arrays in local memory, and reads them ahead of their conditions.
        if fault and self.build_options and re.search("uninitialised.*local memory", fault.message):
            self.build_options = []
            return self.compare(programs)
        return fault

    def compare(self, programs):
        """In a batch, the fault of a build or of the process's end is laid on its first program."""
        start = Call(programs[0], programs[0].inputs[0], {})
        if self.way.backend == "none":
            refusal = self.lowering_fault(programs)
            return Fault("build", refusal, start) if refusal else None
        expected = self.expectations(programs)
        if broken := [each.fault for each in expected.values() if each.fault]:
            return Fault("reference", broken[0], start)
        command, sizes, refusal = self.prepare(programs)
        if refusal:
            return Fault("build", refusal, start)
        calls = [call for each in programs for call in self.calls(each, sizes)]
        session = serve(command, self.environment, calls, self.folder)
        self.launched = session.launched
        self.compared = len(calls)
        self.failing = sum(bool(each.failure) for each in session.answers)
        for call, found in zip(calls, session.answers, strict=False):
            wanted = expected[call.program.seed, call.given]
            if verdict := judge(call, wanted, found):
                fixed = sizes[call.program.entry].fixed if sizes else {}
                return Fault(*verdict, call, wanted, fixed)
        return Fault("exit", session.fault, start) if session.fault else None
