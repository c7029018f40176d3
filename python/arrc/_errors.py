"""Exceptions, with their places in the source."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ._native import Place


class Diagnostic(NamedTuple):
    """A note belongs to the error or warning before it. `file` is None if it has no place."""

    severity: str
    message: str
    file: str | None
    line: int
    column: int


class Error(Exception):
    """A fault of a driver, a device or the C compiler; also the base of the next two.

    `file`, `line` and `column` are those of the first error that has a place, or None.
    """

    def __init__(self, message: str, diagnostics: Iterable[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = tuple(diagnostics)
        first = next((d for d in self.diagnostics if d.severity == "error" and d.file), None)
        self.file = first.file if first else None
        self.line = first.line if first else None
        self.column = first.column if first else None


class CompileError(Error):
    """The source was rejected."""


class ProgramError(Error):
    """A check failed as the program ran."""


def diagnostics_of(places: list[Place]) -> tuple[Diagnostic, ...]:
    severities = ("error", "warning", "note")
    return tuple(Diagnostic(severities[place[0]], *place[1:]) for place in places)


def from_native(kind: int, message: str, places: list[Place]) -> Exception:
    """The extension calls this with an ArrcErrorKind."""
    built_in = {3: MemoryError, 5: TypeError, 6: ValueError}
    if kind in built_in:
        return built_in[kind](message)
    return {2: ProgramError, 4: CompileError}.get(kind, Error)(message, diagnostics_of(places))
