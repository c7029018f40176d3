"""Makes a program that shows a fault smaller, for as long as it still does."""

import re
from dataclasses import replace
from typing import NamedTuple

from generator import CLOSE, OPEN, mentions

MARK = re.compile(rf"{OPEN}(\d+):|{CLOSE}")
NAME = re.compile(r"\bv\d+\b")
SIMPLE_STEP = re.compile(rf"let (\(?v\d+: [^=\n]*) = ({OPEN}\d+:[^{OPEN}{CLOSE}]*{CLOSE})\n")
SEPARATOR = "\0"


class Place(NamedTuple):
    start: int
    end: int
    kind: int


def places(text):
    """Outer ones first."""
    found, opened = [], []
    for mark in MARK.finditer(text):
        if mark[1]:
            opened.append(mark)
        else:
            first = opened.pop()
            found.append(Place(first.start(), mark.end(), int(first[1])))
    return sorted(found)


def joined(program):
    return SEPARATOR.join([*program.definitions, program.steps, *program.results])


def with_text(program, text):
    parts, count = text.split(SEPARATOR), len(program.definitions)
    return replace(
        program, definitions=(*parts[:count],), steps=parts[count], results=(*parts[count + 1 :],)
    )


def without_unused(program):
    """Drops the definitions, arguments and shrunken steps that nothing uses."""
    text = joined(program)
    for step in reversed(list(SIMPLE_STEP.finditer(program.steps))):
        rest = text.replace(step[0], "", 1)
        is_last = not rest[text.index(step[0]) :].startswith(("let", SEPARATOR))
        if not is_last and not any(mentions(rest, v) for v in re.findall(r"(v\d+):", step[1])):
            text = rest
    program = with_text(program, text)
    for definition in reversed(program.definitions):
        if not mentions(
            joined(program).replace(definition, ""), definition.split("def ")[1].split()[0]
        ):
            kept = tuple(each for each in program.definitions if each != definition)
            program = replace(program, definitions=kept)
    text = joined(program)
    used = {v: its for v, its in program.parameters.items() if len(v) == 1 or mentions(text, v)}
    return replace(program, parameters=used)


def replacements(text, place, kind):
    """A constant, a plain value, and the parts of the same type that name nothing bound here."""
    own, before = text[place.start : place.end], set(NAME.findall(text[: place.start]))
    simple = [f"{OPEN}{place.kind}:{each}{CLOSE}" for each in (kind.zero(), kind.ramp("s"))]
    alike = {
        own[inner.start : inner.end]
        for inner in places(own)[1:]
        if inner.kind == place.kind
        and not (set(NAME.findall(own[: inner.start])) - before)
        & set(NAME.findall(own[inner.start : inner.end]))
    }
    ordered = sorted(alike, key=lambda each: (len(each), each))
    choices = dict.fromkeys([simple[0], *ordered[:2], simple[1], *ordered[2:][-2:]])
    return [each for each in choices if len(each) < len(own)]


def shrink_expressions(program, shows_fault):
    """The longest first, so that a budget of tries is well spent."""
    text, hopeless = joined(program), set()
    while open_places := [p for p in places(text) if text[p.start : p.end] not in hopeless]:
        place = max(open_places, key=lambda each: each.end - each.start)
        for smaller in replacements(text, place, program.kinds[place.kind]):
            tried = text[: place.start] + smaller + text[place.end :]
            if shows_fault(with_text(program, tried)):
                text = tried
                break
        else:
            hopeless.add(text[place.start : place.end])
    return with_text(program, text)


def shrink_input(program, shows_fault):
    for axis in range(3):
        while (extent := program.inputs[0].extents[axis]) > 1:
            given = program.inputs[0]
            for smaller in dict.fromkeys([1, extent // 2]):
                extents = (*given.extents[:axis], smaller, *given.extents[axis + 1 :])
                tried = replace(program, inputs=(replace(given, extents=extents),))
                if shows_fault(tried):
                    program = tried
                    break
            else:
                break
    return program


def shrink(program, given, shows_fault):
    """`given` is the input on which it was seen. A candidate that is ill typed shows no fault."""

    def better(tried):
        return tried if shows_fault(tried) else program

    program = better(replace(program, inputs=(given,)))
    for result in program.results:
        if len(program.results) > 1:
            program = better(replace(program, results=(result,)))
    program = shrink_expressions(program, shows_fault)
    program = better(without_unused(program))
    return shrink_input(program, shows_fault) if len(program.inputs) == 1 else program
