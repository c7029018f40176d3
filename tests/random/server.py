"""Makes many calls in one process, through the server protocol."""

import re
import resource
import subprocess
from dataclasses import dataclass, field
from typing import NamedTuple

from programs import CONSUMED, Input, Program

CPU_SECONDS, WAIT_SECONDS = 120, 1500
VERSION = "plan.version"  # The interpreter has this size if the plan has versions.
LOGGED = re.compile(r"^(launch|size|compare|device|build|kernels): .*\n", re.M)
LAUNCHED = re.compile(r"^launch: (\S+),", re.M)
# This version's kernels are a map's, so only its choice shows it, unless another overrules that.
THREAD_ROWS = re.compile(
    r"^compare: (\w+)\S*\.thread_rows\d+\.rows.* is true\n"
    r"(?!(?:(?:compare|size): .*\n)*launch: \S*core_rows|compare: \S*tiled_work.* is true)",
    re.M,
)


class Call(NamedTuple):
    program: Program
    given: Input
    thresholds: dict
    is_repeat: bool = False  # So the pool may still hold the right results.


@dataclass
class Answer:
    results: bytes = b""
    arguments: str = ""  # A digest of those that the call must leave as they were.
    failure: str = ""  # The message of a failed check.
    fault: str = ""  # Anything else that went wrong.


@dataclass
class Session:
    answers: list = field(default_factory=list)  # None are given after a fault.
    launched: set = field(default_factory=set)
    fault: str = ""  # Of the process as a whole.


def limit_time():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS + 5))


def run(command, environment, text=""):
    """Gives the status, the output and the errors. The limit is on processor time."""
    try:
        done = subprocess.run(
            command,
            input=text,
            text=True,
            errors="replace",
            capture_output=True,
            env=environment,
            preexec_fn=limit_time,
            timeout=WAIT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return 1, "", f"error: no answer in {WAIT_SECONDS} s"
    return done.returncode, done.stdout, done.stderr


def complaint(status, errors):
    """What a process said, without its log or the warnings about unused names."""
    errors = re.sub(r"^.*: warning: .*\n( .*\n)*", "", LOGGED.sub("", errors), flags=re.M)
    return f"status {status}: {errors.strip()[:1500]}"


def input_path(folder, program, given):
    return folder / f"{program.entry}-{program.inputs.index(given)}.in"


def commands_for(call, folder, output):
    program, names = call.program, " ".join(call.program.parameters)
    types = (f"{v} {re.sub(r'[0-9nmk]+]', ']', str(its))}" for v, its in program.parameters.items())
    return [
        *["wipe"] * call.is_repeat,
        *(f"set_tuning_param {name} {value}" for name, value in call.thresholds.items()),
        f'restore "{input_path(folder, program, call.given)}" {" ".join(types)}',
        f"call {program.entry} out {names}",
        f'store "{output}" out',
        "free out",
        f"digest {' '.join(name for name in program.parameters if name not in CONSUMED)}",
        f"free {names}",
    ]


def answer_of(replies, output):
    *before, called, stored, freed, digest, cleared = replies
    before = [reply for reply in before if f"no size {VERSION}" not in reply]
    has_failed = "cause: program" in called
    needed = [*before, digest, cleared] + ([] if has_failed else [called, stored, freed])
    if refused := [reply for reply in needed if "%%% FAILURE" in reply]:
        return Answer(fault=refused[0].replace("%%% FAILURE\n", ""))
    if has_failed:
        return Answer(arguments=digest, failure=called.split("%%% FAILURE\n")[1])
    return Answer(output.read_bytes(), digest)


def serve(command, environment, calls, folder):
    outputs = [folder / f"{number}.out" for number in range(len(calls))]
    for output in outputs:
        output.write_bytes(b"")  # The server then fills it in place, which is quicker.
    scripts = [commands_for(call, folder, out) for call, out in zip(calls, outputs, strict=True)]
    text = "".join(f"{line}\n" for script in scripts for line in script)
    status, said, errors = run(command, environment, text)
    by_threads = (f"{entry}_thread_rows_kernel" for entry in THREAD_ROWS.findall(errors))
    session = Session(launched={*LAUNCHED.findall(errors), *by_threads})
    replies = said.split("%%% OK\n")[1:-1]
    for script, output in zip(scripts, outputs, strict=True):
        own, replies = replies[: len(script)], replies[len(script) :]
        answer = answer_of(own, output) if len(own) == len(script) else Answer(fault="it stopped")
        session.answers.append(answer)
        if answer.fault:
            answer.fault = f"{answer.fault.strip()[:1500]}; {complaint(status, errors)}"
            return session
    if status:
        session.fault = complaint(status, errors)
    return session
