"""What is timed, and the timing of several contenders by turns."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from .values import Value

ROUNDS = 5


class ContenderError(Exception):
    """A contender could not be built or run."""


@dataclass
class Contender:
    """One implementation, with its arguments on the device."""

    run: Callable[[], float]  # Seconds, through to completion.
    results: Callable[[], list[Value]] | None  # Of the last run; None for the copy.
    close: Callable[[], None]


@dataclass
class Outcome:
    seconds: list[float] = field(default_factory=list)
    error: float | None = None
    is_wrong: bool = False
    failure: str | None = None

    @property
    def median(self) -> float | None:
        return statistics.median(self.seconds) if self.seconds and not self.failure else None

    @property
    def spread(self) -> float:
        """The interquartile range over the median."""
        if len(self.seconds) < 2:
            return 0.0
        low, middle, high = statistics.quantiles(self.seconds, method="inclusive")
        return (high - low) / middle if middle else 0.0


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def attempt(outcome: Outcome, work: Callable[[], object]) -> None:
    # A rival is somebody else's code, and may raise anything.
    try:
        work()
    except Exception as failure:
        outcome.failure = (str(failure).strip() or type(failure).__name__)[-500:]


def take_turn(contender: Contender, outcome: Outcome, runs: int, seconds: float) -> None:
    """The first run only brings the caches back, unless it is so long that they cannot matter."""
    first = contender.run()
    if first > seconds:
        outcome.seconds.append(first)
        return
    taken = [contender.run()]
    while len(taken) < runs and sum(taken) < seconds:
        taken.append(contender.run())
    outcome.seconds += taken


def interleave(entrants: list[tuple[Contender, Outcome]], runs: int, seconds: float) -> None:
    """Gives each contender up to `runs` runs in about `seconds`, and at least three."""
    rounds = min(ROUNDS, runs)

    def turn(contender: Contender, outcome: Outcome) -> None:
        if not outcome.failure and (len(outcome.seconds) < 3 or sum(outcome.seconds) < seconds):
            share = -(-runs // rounds)
            attempt(outcome, lambda: take_turn(contender, outcome, share, seconds / rounds))

    for _ in range(rounds):
        for entrant in entrants:
            turn(*entrant)
