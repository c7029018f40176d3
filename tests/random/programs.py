"""A random program with its inputs, from a seed; and shrinking one that shows a fault."""

import math
from dataclasses import dataclass

from arrays import Arrays
from expressions import WORK
from model import I64, Array, Node, Record, Scope, array_of

EXTENTS = [1, 2, 3, 4, 5, 7, 8, 16, 17, 31, 32, 33, 64, 65, 100, 129, 257, 1024, 1025, 5003]
SHAPES = {"a": "nm", "b": "nmk", "c": "n", "d": "m", "e": "mk", "f": "k"}


@dataclass
class Program:
    seed: int
    parameters: str
    body: Node
    inputs: list

    def text(self, entry="main"):
        return f"entry {entry} [n] [m] [k] {self.parameters} : {self.body.kind} =\n  {self.body}\n"


def choose_extents(generator, tiled):
    while True:
        extents = [generator.pick(EXTENTS[5:-3] if tiled else EXTENTS + EXTENTS[:7]) for _ in "nmk"]
        if math.prod(extents) <= WORK:
            return dict(zip("nmk", extents, strict=True))


def result_type(generator, scope):
    kind = generator.pick(generator.scalars)
    for _ in range(generator.pick([0, 1, 1, 2, 2, 2, 3])):
        kind = Array(generator.size(scope, kind), kind)
    return kind


def risky_body(generator, scope):
    """Reads that may be out of bounds and are all results, so that exactly the same inputs fail."""
    terms = ["i", "j", "s", "n", "m", "1", "2", "i * m", "j * s", "i / 2", "i64.min j 2", "i * j"]
    first, second = (f"{generator.pick(terms)} {generator.pick('++-')} {t}" for t in "ji")
    read = generator.pick([f"(flatten a)[{first}]", f"a[{second}, j]", f"a[i, {first}]"])
    guard = generator.pick(["true", "j > 0", "i < n - 1 && j < m - 1", "i > 0 && j > s"])
    element = dict(scope.values)["a"].row.row
    body = f"tabulate_2d n m (\\i j -> if {guard} then {read} else {element.zero()})"
    return Node(array_of("nm", element), [body])


def tiled_body(generator, scope):
    """A stencil, a product or a transpose of little more than the arguments."""
    sizes = generator.random.sample("nmk", generator.pick([1, 2, 2, 2, 3]))
    kind = array_of(sizes, generator.pick(generator.scalars))
    forms = [generator.stencil] * 3
    if len(sizes) > 1:
        forms += [generator.product] * 3 + [generator.transposition]
    return Node(kind, generator.pick(forms)(scope, kind, generator.pick([0, 1, 2])))


def generate(seed, tiled=False):
    generator = Arrays(seed)
    extents = choose_extents(generator, tiled)
    scope = Scope(extents={"1": 1, "2": 2, "3": 3, "16": 16})
    for size, extent in extents.items():
        scope = scope.with_size(size, extent)
    kinds = {
        name: array_of(sizes, generator.pick(generator.scalars)) for name, sizes in SHAPES.items()
    }
    for name, kind in {"s": I64, **kinds}.items():
        scope = scope.with_value(name, kind)

    kind = result_type(generator, scope)
    if generator.chance(0.25):
        kind = Record(("0", "1"), (kind, result_type(generator, scope)))
    if tiled and generator.chance(0.9):
        body = tiled_body(generator, scope)
    elif tiled or generator.chance(0.03):
        body = risky_body(generator, scope)
    else:
        body = generator.expression(scope, kind, generator.pick([2, 3, 3, 4, 4, 5]))

    smaller = {size: min(most, generator.pick([0, 1, 2, 3, 6])) for size, most in extents.items()}
    inputs = [
        " ".join(
            [f"{generator.pick(range(4))}i64"]
            + [generator.value_text(k, each) for k in kinds.values()]
        )
        for each in (smaller, extents)
    ]
    parameters = " ".join(f"({name}: {kind})" for name, kind in {"s": I64, **kinds}.items())
    return Program(seed, parameters, body, inputs)


def simpler_forms(node):
    """A replacement that names something out of scope is rejected, and so shows no fault."""
    alike = [inner.parts for inner in node.descendants() if inner.kind == node.kind]
    forms = [[node.kind.zero()], *sorted(alike, key=lambda parts: len(str(Node(None, parts))))[:6]]
    return [parts for parts in forms if len(str(Node(None, parts))) < len(str(node))]


def shrink(program, shows_fault):
    """Replaces expressions by smaller ones, outermost first, for as long as the fault stays."""
    pending = [program.body]
    while pending:
        node = pending.pop(0)
        original = node.parts
        for parts in simpler_forms(node):
            node.parts = parts
            if shows_fault(program):
                pending.insert(0, node)
                break
        else:
            node.parts = original
            pending += node.children()
