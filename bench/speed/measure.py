"""Measures every contender on one dataset, and checks the results of the runs that were timed."""

import contextlib
import functools
import math
import time
from dataclasses import dataclass
from pathlib import Path

from .contender import Contender, Outcome, attempt, interleave
from .datasets import Dataset, values_of
from .field import Entry, Field
from .native import Job, plain_copy
from .programs import PROGRAMS
from .values import Value, error_of, write_values

FLOAT_TOLERANCE = 1e-4
ESSENTIAL = ("arrc", "copy")


@dataclass
class Effort:
    runs: int
    seconds: float  # For each contender's timed runs on a dataset.
    divisor: int


@dataclass
class Row:
    name: str
    group: str
    least_bytes: int
    least_flops: int
    outcomes: dict[str, Outcome]


def results_of(contender: Contender) -> list[Value]:
    with contextlib.closing(contender):
        contender.run()
        assert contender.results
        return contender.results()


def make_arguments(field: Field, dataset: Dataset, divisor: int, file: Path) -> list[Value]:
    arguments = values_of(dataset, divisor)
    if dataset.generator:
        write_values(file, arguments)
        arguments = results_of(field.serve("arrc", dataset, dataset.generator, file))
    write_values(file, arguments)
    return arguments


def judge(contender: Contender, outcome: Outcome, expected: list[Value], tolerance: float) -> None:
    if contender.results:
        outcome.error = error_of(contender.results(), expected)
        outcome.is_wrong = not outcome.error <= tolerance


def contest(
    entries: dict[str, Entry], expected: list[Value], tolerance: float, effort: Effort, end: float
) -> dict[str, Outcome]:
    outcomes = {name: Outcome() for name in entries}
    entrants: list[tuple[Contender, Outcome]] = []
    with contextlib.ExitStack() as started:

        def warm_up(entry: Entry, outcome: Outcome) -> None:
            contender = started.enter_context(contextlib.closing(entry()))
            contender.run()
            entrants.append((contender, outcome))

        for name, outcome in outcomes.items():
            if name in ESSENTIAL or time.monotonic() < end:
                attempt(outcome, functools.partial(warm_up, entries[name], outcome))
            else:
                outcome.failure = "left out for lack of time"
        interleave(entrants, effort.runs, effort.seconds)
        for contender, outcome in entrants:
            if not outcome.failure:
                attempt(outcome, functools.partial(judge, contender, outcome, expected, tolerance))
    return outcomes


def measure(field: Field, dataset: Dataset, effort: Effort, end: float = math.inf) -> Row:
    """No rival is started after the time `end`."""
    program = PROGRAMS[dataset.program]
    file = field.folder / "arguments.data"
    arguments = make_arguments(field, dataset, effort.divisor, file)
    expected = results_of(field.reference.contender(program.formula, arguments))
    has_floats = any(value.dtype.kind == "f" for value in expected)
    tolerance = program.tolerance or (FLOAT_TOLERANCE if has_floats else 0)

    # The reference's results are wider than the program's, whose elements all take four bytes.
    results = [value.astype(f"{value.dtype.kind}4", copy=False) for value in expected]
    traffic, passes = program.traffic(arguments, results), program.passes(arguments, results)
    entries = field.entries(dataset, arguments, file)
    if field.device:
        copy = functools.partial(plain_copy, Job(field.device), traffic, passes)
        entries = {"arrc": entries["arrc"], "copy": copy, **entries}
    outcomes = contest(entries, expected, tolerance, effort, end)
    flops = program.flops(arguments, results)
    return Row(dataset.name, dataset.group, traffic * passes, flops, outcomes)
