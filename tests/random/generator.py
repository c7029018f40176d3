"""The state of one random program, and what forms share: types, leaves and the choice of a form.

An expression is text. Each place where any value of a type would do is marked with that type, so
the shrinker can put something simpler there. A form is a function of the generator, a scope, the
type to make and the fuel for its parts.
"""

import re

from model import (
    BOOL,
    FLOATS,
    I64,
    INTEGERS,
    Array,
    Record,
    Scalar,
    Sum,
    array_of,
    holds_array,
    pair,
    shape_of,
)
from operators import mixer, monoid

OPEN, CLOSE = "⟦", "⟧"
LARGEST_ARGUMENT = 40_000


def form(applies, weight=1):
    def note(function):
        function.applies, function.weight = applies, weight
        return function

    return note


def anything(kind):
    return True


def scalars(kind):
    return isinstance(kind, Scalar)


def arrays(kind):
    return isinstance(kind, Array)


def matrices(kind):
    return arrays(kind) and arrays(kind.row)


def mentions(text, name):
    return re.search(rf"\b{name}\b", text) is not None


def tabulated(indices, sizes, body):
    opening = (f"tabulate {size} (\\{i} -> " for i, size in zip(indices, sizes, strict=True))
    return "".join(opening) + body + ")" * len(sizes)


def converted(text, source, kind):
    if source == kind:
        return text
    return f"(i32.{source} {text} % 3 == 1)" if kind == BOOL else f"({kind}.{source} {text})"


class Generator:
    def __init__(self, seed, draw, forms):
        self.seed, self.random = seed, draw
        self.pick = self.random.choice
        self.count = 0
        self.kinds = {}  # The number by which a mark names each type.
        self.definitions = []  # At the top level, before the entry point.
        self.parameters = {}  # The entry point's.
        self.consumable = {}  # Parameters with a star that nothing has taken yet.
        self.unread = set()
        self.may_fail = False
        self.is_plain = False  # Prefers named sizes and stored operands, as kernels do.
        self.cost = 0  # Roughly, the elements that a run reads.
        # No size is chosen where it would make an expression run more often than this.
        self.work = self.pick([600] * 3 + [2500] * 4 + [10_000] * 2 + [40_000])
        # Each program has few types and favours a few forms, so that these meet each other.
        names = INTEGERS + FLOATS + ["bool", "i32", "i32", "i64", "i64", "f32", "f32"]
        self.scalars = [Scalar(self.pick(names)) for _ in range(3)]
        self.scalars += self.scalars[:1] * 4
        self.compounds = self.pick([0, 0, 0.15, 0.3, 0.6])
        self.weights = {each: each.weight * self.pick([0.05, 0.05, 1, 1, 4]) for each in forms}

    def chance(self, share):
        return self.random.random() < share

    def name(self):
        self.count += 1
        self.unread.add(f"v{self.count}")
        return f"v{self.count}"

    def names(self, count):
        return [self.name() for _ in range(count)]

    def global_name(self):
        """Programs are compiled together, so it holds the seed."""
        return f"{self.name()}_{self.seed}"

    def marked(self, kind, text):
        return f"{OPEN}{self.kinds.setdefault(kind, len(self.kinds))}:{text}{CLOSE}"

    def monoid(self, kind, commutes=False):
        return monoid(self.random, kind, commutes)

    def affords(self, scope, count):
        return scope.repeats * count <= self.work

    def size(self, scope, row=I64):
        room = self.work / scope.repeats / scope.elements(row)
        fitting = [size for size, most in scope.extents.items() if most <= room]
        named = [size for size in fitting if not size.isdigit()]
        return self.pick(
            named + named[3:]
            if named and (self.is_plain or self.chance(0.85))
            else fitting or ["1"]
        )

    def element_type(self, scope):
        if not self.chance(self.compounds):
            return self.pick(self.scalars)
        fields = [self.pick(self.scalars) for _ in range(self.pick([2, 2, 2, 3]))]
        if not self.is_plain and self.chance(0.15):
            fields[1] = Array(self.size(scope.repeated(100)), fields[1])
        if self.chance(0.2):
            return Sum(*fields[:2])
        if len(fields) == 2 and self.chance(0.7):
            return pair(self.pick([fields[0], fields[1], BOOL]), fields[1])
        return Record(tuple("pqr"[: len(fields)]), tuple(fields))

    def new_type(self, scope, rank):
        kind = self.element_type(scope)
        for _ in range(rank):
            kind = Array(self.size(scope, kind), kind)
        return kind

    def any_type(self, scope, least_rank=0):
        """Often that of a recent array, or one like it, so that steps can follow each other."""
        recent = [kind for _, kind in scope.values if arrays(kind)]
        if recent and self.chance(0.7):
            sizes, element = shape_of(self.pick(recent[-1:] * 3 + recent[-3:] + recent))
            sizes = self.pick([sizes] * 5 + [sizes[1:], sizes[:-1], sizes[::-1]])
            kind = array_of(sizes, self.pick([element, element, self.element_type(scope)]))
            if len(sizes) >= least_rank and self.affords(scope, scope.elements(kind)):
                return kind
        return self.new_type(scope, max(least_rank, self.pick([0, 1, 1, 1, 2, 2, 3])))

    def expression(self, scope, kind, fuel, among=None):
        if among:
            return self.marked(kind, self.pick(among)(self, scope, kind, fuel - 1))
        if fuel <= 0 or not self.affords(scope, scope.elements(kind) // 3):
            return self.leaf(scope, kind)
        forms = [each for each in self.weights if each.applies(kind)]
        chosen = self.random.choices(forms, [self.weights[each] for each in forms])[0]
        return self.marked(kind, chosen(self, scope, kind, fuel - 1))

    def small(self, scope, kind, fuel):
        return self.expression(scope, kind, fuel // 3)

    def using(self, scope, kind, fuel, count=1, among=None):
        """An expression that depends on the newest values: the optimiser deletes unused ones."""
        text = self.expression(scope, kind, fuel, among)
        return self.depending(scope, kind, text, scope.values[-count:])

    def depending(self, scope, kind, text, values):
        for name, its in values:
            if name not in scope.extents and not mentions(text, name):
                text = self.marked(kind, self.blend(scope, kind, text, name, its))
        return text

    def blend(self, scope, kind, text, name, its):
        if its == kind:
            return f"{mixer(kind)} {text} {name}"
        part, index = self.names(2)
        if arrays(kind):
            sizes, shared = shape_of(kind)[0], shape_of(its)[0]
            if holds_array(its) and not (shared and set(shared) <= set(sizes)):
                rest = self.blend(scope, kind, text, part, I64)
                return f"let {part} = {self.digest(scope, name, its)} in {rest}"
            row = self.blend(scope.with_index(index, kind.size), kind.row, part, name, its)
            return f"map2 (\\{index} ({part}: {kind.row}) -> {row}) (iota {kind.size}) {text}"
        if isinstance(kind, Record):
            label, field = self.pick(kind.labelled())
            changed = self.blend(scope, field, f"{part}.{label}", name, its)
            return f"let {part}: {kind} = {text} in {part} with {label} = ({changed})"
        number = self.digest(scope, name, its)
        if isinstance(kind, Sum):
            return f"if {number} % 3 == 0 then {kind.zero()} else {text}"
        if kind.name in FLOATS:
            number = f"({number} % 61)"
        return f"{mixer(kind)} {text} {converted(number, I64, kind)}"

    def digest(self, scope, text, kind):
        """An i64 that depends on all of a value, or on the part that an index in scope selects."""
        if scalars(kind):
            return converted(text, kind, I64)
        if isinstance(kind, Record):
            fields = [self.digest(scope, f"{text}.{at}", its) for at, its in kind.labelled()]
            return f"({' + 3 * '.join(fields)})"
        part, other = self.names(2)
        if isinstance(kind, Sum):
            one, two = self.digest(scope, part, kind.first), self.digest(scope, other, kind.second)
            cases = f"case #one {part} -> {one} case #two {other} {part} -> {two} - {one}"
            return f"(match {text} case #none -> 5 {cases})"
        if indices := scope.indices_below(kind.size):
            return self.digest(scope, f"({text}[{indices[-1]}])", kind.row)
        weighted = f"\\{other} ({part}: {kind.row}) -> ({other} | 1) * "
        weighted += self.digest(scope, part, kind.row)
        return f"(i64.sum (map2 ({weighted}) (iota {kind.size}) {text}))"

    def read(self, candidates):
        """One of these values: the newest and those that nothing has read are the likeliest."""
        unread = [each for each in candidates if each[0] in self.unread]
        chosen = self.pick(unread[-1:] * 10 + unread * 3 + candidates[-3:] * 2 + candidates)
        self.unread.discard(chosen[0])
        return chosen

    def leaf(self, scope, kind):
        self.cost += scope.repeats * scope.elements(kind)
        fitting = [each for each in scope.values if each[1] == kind]
        if fitting and self.chance(0.3 if scalars(kind) else 0.85):
            return self.marked(kind, self.read(fitting)[0])
        if self.can_be_argument(scope, kind) and (self.is_plain or self.chance(0.6)):
            return self.marked(kind, self.argument(kind))
        if not scalars(kind):
            return self.marked(kind, self.construction(scope, kind, 0))
        data = [each for each in scope.values if each[0] not in scope.extents]
        if not data or self.chance(0.08):
            return self.marked(kind, self.literal(kind))
        bounds = {below for _, below in scope.indices}
        varying = data[-2:] + [each for each in data if set(shape_of(each[1])[0]) <= bounds]
        name, its = self.read(varying if self.chance(0.75) else data)
        return self.marked(kind, self.scalar_from(scope, name, its, kind))

    def can_be_argument(self, scope, kind):
        sizes, element = shape_of(kind)
        fields = element.fields if isinstance(element, Record) else [element]
        is_known = all(size in "nmk" or size.isdigit() for size in sizes)
        is_flat = sizes and is_known and all(map(scalars, fields))
        return is_flat and scope.is_in_entry and scope.elements(kind) <= LARGEST_ARGUMENT

    def argument(self, kind):
        """Stored data, which a kernel can stream or stage. An array that is computed would fuse."""
        sizes, element = shape_of(kind)
        if isinstance(element, Record):
            names = "xyz"[: len(element.fields)]
            joining = f"(\\{' '.join(names)} -> {element.joined(list(names), ' =')})"
            for _ in sizes:
                joining = f"(map{len(names)} {joining})"
            return " ".join([joining, *(self.argument(array_of(sizes, f)) for f in element.fields)])
        name = f"p{len(self.parameters)}"
        self.parameters[name] = kind
        return name

    def literal(self, kind):
        if kind == BOOL:
            return self.pick(["true", "false"])
        if self.chance(0.03 if kind.name in FLOATS else 0.15):
            return f"{kind}.{self.pick(['highest', 'lowest'])}"
        return f"{self.pick([0, 1, 1, 2, 3, 7, 100] + [0.5] * (kind.name in FLOATS))}{kind}"

    def index(self, scope, size):
        """An index, and whether it needs no guard against an empty array."""
        fitting = scope.indices_below(size)
        if self.may_fail and self.chance(0.1):
            return self.pick([f"{i} + s / 4" for i in fitting] + ["s", f"{size} - 1 - s"]), True
        if fitting and self.chance(0.92):
            i, step = self.pick(fitting[-1:] + fitting), self.pick([1, 1, 2])
            moved = [f"{size} - 1 - {i}", f"({i} + {step}) % {size}", f"i64.max 0 ({i} - {step})"]
            moved += [f"i64.min ({size} - 1) ({i} + {step})", f"{i} / 2"]
            return self.pick([i] * 14 + moved), True
        number = self.pick([name for name, kind in scope.values if kind == I64][-4:])
        return self.pick([f"{number} % {size}"] * 4 + ["0", f"{size} - 1"]), False

    def scalar_from(self, scope, text, source, kind):
        if scalars(source):
            return converted(text, source, kind)
        if isinstance(source, Record):
            label, its = self.pick(source.labelled())
            return self.scalar_from(scope, f"{text}.{label}", its, kind)
        if isinstance(source, Sum):
            name = self.name()
            one = self.scalar_from(scope, name, source.first, kind)
            two = self.scalar_from(scope, name, source.second, kind)
            cases = f"case #one {name} -> {one} case #two {name} _ -> {two}"
            return f"(match {text} case #none -> {self.literal(kind)} {cases})"
        index, is_safe = self.index(scope, source.size)
        read = self.scalar_from(scope, f"({text}[{index}])", source.row, kind)
        return read if is_safe else f"(if {source.size} == 0 then {kind.zero()} else {read})"

    def construction(self, scope, kind, fuel):
        if arrays(kind):
            index = self.name()
            self.unread.discard(index)  # The arguments make better data.
            body = self.using(scope.with_index(index, kind.size), kind.row, fuel)
            return tabulated([index], [kind.size], body)
        if isinstance(kind, Record):
            return kind.joined([self.expression(scope, each, fuel) for each in kind.fields], " =")
        tag, one, two = (self.small(scope, each, fuel) for each in (I64, kind.first, kind.second))
        cases = f"case 1 -> #one {one} case _ -> #two {two} {self.leaf(scope, kind.first)}"
        return f"(match {tag} % 3 case 0 -> #none {cases}) : {kind}"

    def function(self, scope, source, kind, fuel):
        name = self.name()
        body = self.using(scope.repeated(1).with_value(name, source), kind, fuel)
        return f"(\\({name}: {source}) -> {body})"

    def predicate(self, scope, source):
        """It holds for a fair share of most values."""
        if self.chance(0.3):
            return self.function(scope, source, BOOL, 1)
        name, test = self.name(), self.pick(["% 2 == 0", "% 3 != 0", "> 2", "% 8 == s", "< 18"])
        return f"(\\({name}: {source}) -> {self.digest(scope, name, source)} {test})"

    def folded(self, kind, operands):
        commutes = self.chance(0.4)
        operator = self.monoid(kind, commutes)
        return f"{'reduce_comm' if commutes else 'reduce'} {operator} {operator.items(operands)}"

    def define(self, scope, parameters, kind, make_body, attribute=""):
        """A top-level function, which sees only sizes and `s`. Gives it, applied to those."""
        name = self.global_name()
        passed = ["s", *(size for size in scope.extents if not size.isdigit())]
        values = [(each, I64) for each in passed]
        inner = scope.repeated(1)._replace(values=tuple(values), indices=(), is_in_entry=False)
        applied = " ".join([name, *passed])
        body = make_body(inner, applied)
        declared = " ".join(f"({each}: {its})" for each, its in values + parameters)
        self.definitions.append(f"{attribute}def {name} {declared} : {kind} =\n{body}")
        return applied
