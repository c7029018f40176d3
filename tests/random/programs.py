"""A random program with its inputs, from a seed."""

import math
import random
import re
from dataclasses import dataclass

import arrays
import expressions
import idioms
import integers
import nests
import statements
import updates
from checks import checked_result
from generator import CLOSE, LARGEST_ARGUMENT, OPEN, Generator
from kernels import TARGETS
from model import I64, Record, Scalar, Scope, array_of, shape_of
from values import number, random_array

MODULES = [expressions, integers, arrays, updates, statements, idioms, nests]
FORMS = list({f: None for m in MODULES for f in vars(m).values() if hasattr(f, "applies")})
EXTENTS = [1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 20, 31, 32, 33, 36, 63, 64, 65, 68, 100, 128, 129, 132]
EXTENTS += [255, 257, 260, 512, 600, 1024, 1025, 2052, 4096, 4099, 8200, 10_000, 20_001, 33_000]
# Each parameter's sizes. The last two may be consumed.
SHAPES = {"a": "nm", "b": "nmk", "c": "n", "d": "m", "e": "mk", "f": "k", "u": "n", "w": "nm"}
CONSUMED = ("u", "w")
MOST_COST = 200_000  # About 70 ms in the interpreter.
IMPORTS = 'import "std/sort"\n'


@dataclass(frozen=True)
class Input:
    extents: tuple  # n, m and k.
    s: int  # From 0 to 5.
    t: int  # Any i64.
    seed: int


@dataclass(frozen=True)
class Program:
    seed: int
    parameters: dict
    definitions: tuple  # These and the two below hold marks.
    steps: str
    results: tuple
    kinds: list  # What the marks name.
    inputs: tuple
    must_fail_alike: bool  # Otherwise a failure may be optimised away.

    @property
    def entry(self):
        return f"seed{self.seed}"

    def text(self):
        declared = (f"({v}: {'*' * (v in CONSUMED)}{its})" for v, its in self.parameters.items())
        body = f"{self.steps}{'in ' * bool(self.steps)}({', '.join(self.results)})"
        entry = f"entry {self.entry} [n] [m] [k] {' '.join(declared)} =\n{body}"
        text = "".join(each.replace("\n", "\n  ") + "\n" for each in (*self.definitions, entry))
        text = re.sub(rf"{OPEN}\d+:(\w+){CLOSE}", r"\1", text)
        return re.sub(rf"{OPEN}\d+:", "(", text).replace(CLOSE, ")")

    def arguments(self, given):
        extents, kinds = dict(zip("nmk", given.extents, strict=True)), [*self.parameters.items()]
        data = (
            random_array(random.Random(f"{given.seed}{v}"), its, extents) for v, its in kinds[2:]
        )
        return number(given.s) + number(given.t) + b"".join(data)


def source_of(programs):
    text = "".join(each.text() for each in programs)
    return IMPORTS * ("sort." in text) + text


def special(among, ranks):
    """A step that is one of these forms, on little more than the arguments."""

    def step(g, scope, fuel):
        sizes = g.pick(["nmk", "nmk", g.random.sample("nmk", 3)])[: g.pick(ranks)]
        channels = [g.pick([size for size in scope.extents if size in "234"])] * g.chance(0.1)
        kind = array_of([*sizes, *channels], g.element_type(scope))
        fitting = [each for each in among if each.applies(kind)] or None
        return statements.bind(g, scope, kind, g.expression(scope, kind, fuel, fitting))

    return step


TILED = (
    [nests.reduced_stencil]
    + [nests.stencil] * 4
    + [nests.product] * 6
    + [nests.time_steps, nests.nested_folds]
    + [nests.reduced_rows, arrays.transposition]
)
ROWS = [nests.by_rows] * 6 + [nests.walked_rows, nests.ragged] * 2
ROWS += [nests.reduced_rows, arrays.scan, idioms.matrix_idiom, idioms.array_idiom]
LOOPS = [statements.iteration, statements.mutation] * 2
LOOPS += [
    special([nests.stepping_loop], [1]),
    special([nests.stepping_loop, nests.time_steps], [1, 2]),
]
IDIOMS = [idioms.array_idiom] * 4 + [idioms.matrix_idiom] * 4 + [idioms.fold_idiom]
# For each family: the steps to choose from, how many there may be, and the fuel of each.
FAMILIES = {
    "deep": ([statements.binding], [1], [3, 3, 4]),
    "chains": (statements.STEPS, [2, 3, 4, 5], [1, 1, 2]),
    "idioms": ([special(IDIOMS, [0, 1, 1, 1, 1, 2, 2])], [1, 2, 3], [1, 1, 2]),
    "loops": (LOOPS, [1, 1, 2], [1, 2, 2]),
    "rows": ([special(ROWS, [1, 2, 2, 2, 3])], [1], [1, 2, 3]),
    "tiled": ([special(TILED, [0, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3])], [1], [1, 1, 2]),
    "kernels": None,
    "checks": None,
}


def choose_extents(g):
    """Together they use much of the work that the program may do."""
    choices = [extent for extent in EXTENTS if extent <= g.work]
    while True:
        extents = [g.pick(choices), g.pick(choices), g.pick(choices[:12])]
        if g.chance(0.3):
            extents = [g.pick(choices[-5:]), g.pick(choices[:3]), g.pick(choices[:3])]
            g.random.shuffle(extents)
        if g.work / 8 <= math.prod(extents) <= g.work:
            return extents


def aimed_at(g, target):
    """Extents and a step. The work allows each size wherever the nest wants it."""
    extents = [g.pick(choices) for choices in (target.n, target.m, target.k)]
    results = math.prod(extents["nmk".index(size)] for size in target.sizes)
    g.work = max(min(math.prod(extents) // 2, MOST_COST // 4), 3 * results)
    g.is_plain, g.compounds = True, g.compounds / 2

    def step(g, scope, fuel):
        kind = array_of(list(target.sizes), g.element_type(scope))
        return statements.bind(g, scope, kind, g.expression(scope, kind, fuel, [target.form]))

    return extents, step


def fitting_shapes(extents):
    """An argument that would be too large loses its last dimensions."""
    shapes = dict(SHAPES)
    for name in shapes:
        while math.prod(extents["nmk".index(size)] for size in shapes[name]) > LARGEST_ARGUMENT:
            shapes[name] = shapes[name][:-1]
    return shapes


def choose_inputs(g, extents, count):
    """The largest, and then ever smaller ones. The last is often empty."""
    extents, cost = list(extents), g.cost
    while cost > MOST_COST * (1 + g.is_plain) and max(extents) > 8:
        extents[extents.index(max(extents))] //= 2
        cost //= 2
    shapes = [extents, [g.pick([most, g.random.randint(1, most)]) for most in extents]]
    for least in [1] * (count - 3) + [0]:
        shapes.append([min(most, g.random.randint(least, 2 + 4 * least)) for most in extents])
    wild = [g.pick([1, -1]) * edge - g.pick([0, 0, 1]) for edge in integers.EDGES] + [-2, 1, 9]
    return tuple(
        Input(
            tuple(shape), g.pick([0, 1, 2, 2, 3, 3, 4, 5]), g.pick(wild), g.random.getrandbits(30)
        )
        for shape in shapes
    )


def plain_parts(g, scope, text, kind):
    """Arrays of scalars that together show the value."""
    sizes, element = shape_of(kind)
    if isinstance(element, Scalar):
        return [g.marked(kind, text)]
    name = g.name()
    if isinstance(element, Record):
        parts = [(f"{name}.{label}", its) for label, its in element.labelled()]
    else:
        parts = [(g.digest(scope, name, element), I64)]
    shown = []
    for part, its in parts:
        function = "(map " * len(sizes) + f"(\\({name}: {element}) -> {part})" + ")" * len(sizes)
        shown += plain_parts(g, scope, f"({function} {text})", array_of(sizes, its))
    return shown


def chained_results(g, scope, recipe):
    choices, counts, fuels = recipe
    steps = [g.pick(choices) for _ in range(g.pick(counts))]
    if statements.binding not in choices and g.chance(0.2):
        steps.insert(g.pick([0, len(steps)]), g.pick(statements.STEPS))
    text, after, unread = statements.chain(g, scope, steps, g.pick(fuels))
    new = [each for each in after.values[len(scope.values) :] if each[0] not in after.extents]
    shown = [each for each in new if each in unread or g.chance(0.25)]
    return text, [part for each in shown for part in plain_parts(g, after, *each)]


def generate(seed, family=None, longest=math.inf):
    draw = random.Random(seed)
    drawn = draw.choice([*FAMILIES, *["chains", "kernels"] * 3, "rows", "loops", "idioms"])
    while True:
        program = program_of(Generator(seed, draw, FORMS), family or drawn)
        if len(program.text()) <= longest:
            return program


def program_of(g, family):
    if family == "checks":
        g.work = 600
    if family == "kernels":
        extents, step = aimed_at(g, g.pick(TARGETS))
        recipe, shapes = ([step], [1], [1, 1, 1, 2]), fitting_shapes(extents)
    else:
        extents, recipe, shapes = choose_extents(g), FAMILIES[family], SHAPES
    constants = ["1", g.pick("234"), g.pick(["2", "3", "5", "8", "16", "17", "32", "130", "300"])]
    scope = Scope({size: int(size) for size in constants})
    for size, extent in zip("nmk", extents, strict=True):
        scope = scope.with_size(size, extent)
    parameters = g.parameters = {"s": I64, "t": I64}
    parameters |= {name: array_of(sizes, g.pick(g.scalars)) for name, sizes in shapes.items()}
    g.consumable = {name: parameters[name] for name in CONSUMED}
    visible = [each for each in parameters.items() if each[0] not in CONSUMED]
    scope = scope.with_values(visible[:2] + g.random.sample(visible[2:], len(visible) - 2))

    if family == "checks":
        steps, results = "", [checked_result(g, scope)]
    else:
        g.may_fail = g.chance(0.08)
        steps, results = chained_results(g, scope, recipe)
    inputs = choose_inputs(g, extents, 10 if family == "checks" else 4)
    marked = tuple(g.definitions), steps, tuple(results), list(g.kinds)
    return Program(g.seed, parameters, *marked, inputs, not g.may_fail)
