"""Random expressions of a given type, which never fail. Each form returns the parts of a Node."""

import math
import random
import re

from model import (
    BOOL,
    FLOATS,
    I64,
    INTEGERS,
    Array,
    Node,
    Record,
    Scalar,
    Sum,
    pair,
    shape_of,
)
from operators import monoid

WORK = 20_000  # A size is not chosen where it would make an expression run more often than this.


class Expressions:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0
        # A few types in each program, so that its values are often of use to each other.
        names = INTEGERS + FLOATS + ["bool", "i32", "i64", "f32", "f32"]
        self.scalars = [Scalar(self.pick(names)) for _ in range(3)]
        self.scalars += self.scalars[:1] * 2

    def pick(self, choices):
        return self.random.choice(choices)

    def chance(self, share):
        return self.random.random() < share

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def elements(self, scope, kind):
        if isinstance(kind, Array):
            return max(scope.extents[kind.size], 1) * self.elements(scope, kind.row)
        if isinstance(kind, Record):
            return sum(self.elements(scope, each) for each in kind.fields)
        if isinstance(kind, Sum):
            return 2 * self.elements(scope, kind.first) + self.elements(scope, kind.second)
        return 1

    def size(self, scope, row=I64):
        room = WORK / scope.repeats / self.elements(scope, row)
        fitting = [size for size, most in scope.extents.items() if most <= room]
        named = [size for size in fitting if not size.isdigit()]
        return self.pick(named * 4 + fitting or ["1"])

    def element_type(self, scope, depth=1):
        draw = self.random.random()
        if depth and draw < 0.2:
            fields = [self.element_type(scope, depth - 1) for _ in range(self.pick([2, 2, 3]))]
            if len(fields) == 2 and self.chance(0.7):
                return pair(self.pick([fields[0], fields[1], BOOL]), fields[1])
            return Record(tuple("pqr"[: len(fields)]), tuple(fields))
        if depth and draw < 0.26:
            return Sum(self.pick(self.scalars), self.any_type(scope.repeated(50), 0))
        return self.pick(self.scalars)

    def any_type(self, scope, depth=1):
        kind = self.element_type(scope, depth)
        for _ in range(self.pick([0, 1, 1, 1, 2])):
            kind = Array(self.size(scope, kind), kind)
        return pair(kind, self.any_type(scope, 0)) if depth and self.chance(0.1) else kind

    def expression(self, scope, kind, fuel):
        if fuel <= 0:
            return self.leaf(scope, kind)
        forms = [self.binding] * 3 + [self.sized, self.branch, self.counted_loop, self.reduction]
        forms += [self.pick([self.while_loop, self.matching, self.projection, self.call, self.row])]
        forms += self.forms_for(kind)
        return Node(kind, self.pick(forms)(scope, kind, fuel - 1))

    def forms_for(self, kind):
        if isinstance(kind, Scalar):
            return [self.operation] * 6 + [self.conversion, self.reduction, self.reduction]
        return [self.construction] * 5

    def using(self, scope, kind, fuel):
        """Tries to use the newest value, since the optimiser would only delete an unused one."""
        name = scope.values[-1][0]
        for attempt in range(6):
            found = self.expression(scope, kind, fuel if attempt < 4 else min(fuel, 1))
            if re.search(rf"\b{name}\b", str(found)):
                break
        return found

    def small(self, scope, kind, fuel):
        return self.expression(scope, kind, fuel // 3)

    def leaf(self, scope, kind):
        fitting = [name for name, its in scope.values if its == kind]
        if fitting and self.chance(0.75 if isinstance(kind, Array) else 0.4):
            return Node(kind, [self.pick(fitting[-3:] + fitting)])
        if not isinstance(kind, Scalar):
            return Node(kind, self.construction(scope, kind, 0))
        if self.chance(0.1):
            return Node(kind, [self.literal(kind)])
        data = [value for value in scope.values if value[0] not in scope.extents]
        bounds = {below for _, below in scope.indices}
        indexed = [v for v in data if isinstance(v[1], Array) and set(shape_of(v[1])[0]) <= bounds]
        name, its = self.pick(data[-1:] * 6 + data[-4:] * 2 + indexed * 4 + data)
        return Node(kind, [self.scalar_from(scope, name, its, kind)])

    def literal(self, kind):
        if kind == BOOL:
            return self.pick(["true", "false"])
        if self.chance(0.15):
            return f"{kind}.{self.pick(['highest', 'lowest'])}"
        return f"{self.pick([0, 1, 2, 3, 7, 100] + [0.5] * (kind.name in FLOATS))}{kind}"

    def converted(self, text, source, kind):
        if source == kind:
            return text
        if kind == BOOL:
            return f"(i32.{source} {text} % 3 == 1)"
        return f"({kind}.{source} {text})"

    def index_text(self, scope, size):
        """An index, and whether it is in range without a guard against an empty array."""
        fitting = [name for name, below in scope.indices if below == size]
        if fitting and self.chance(0.9):
            i, step = self.pick(fitting[-1:] + fitting), self.pick([1, 1, 2])
            moved = [f"{size} - 1 - {i}", f"({i} + {step}) % {size}", f"i64.max 0 ({i} - {step})"]
            return self.pick([i] * 12 + moved + [f"i64.min ({size} - 1) ({i} + {step})"]), True
        number = self.pick([name for name, kind in scope.values if kind == I64][-4:])
        return self.pick([f"{number} % {size}"] * 3 + ["0", f"{size} - 1"]), False

    def scalar_from(self, scope, text, source, kind):
        if isinstance(source, Scalar):
            return self.converted(text, source, kind)
        if isinstance(source, Record):
            label, its = self.pick(list(zip(source.labels, source.fields, strict=True)))
            return self.scalar_from(scope, f"{text}.{label}", its, kind)
        if isinstance(source, Sum):
            name = self.name()
            one = self.scalar_from(scope, name, source.first, kind)
            two = self.scalar_from(scope, name, source.second, kind)
            none = self.literal(kind)
            cases = f"case #none -> {none} case #one {name} -> {one} case #two {name} _ -> {two}"
            return f"(match {text} {cases})"
        index, is_safe = self.index_text(scope, source.size)
        read = self.scalar_from(scope, f"({text}[{index}])", source.row, kind)
        return read if is_safe else f"(if {source.size} == 0 then {kind.zero()} else {read})"

    def construction(self, scope, kind, fuel):
        if isinstance(kind, Array):
            index = self.name()
            body = self.using(scope.with_index(index, kind.size), kind.row, fuel)
            return [f"tabulate {kind.size} (\\{index} -> ", body, ")"]
        if isinstance(kind, Record):
            texts = kind.joined(["@"] * len(kind.fields), " =").split("@")
            fields = [self.expression(scope, each, fuel) for each in kind.fields]
            return [part for both in zip(texts, [*fields, ""], strict=True) for part in both]
        first, second = (self.small(scope, each, fuel) for each in (kind.first, kind.second))
        chosen = ["match ", self.small(scope, I64, fuel), " % 3 case 0 -> #none case 1 -> #one "]
        again = self.leaf(scope, kind.first)
        return ["(", *chosen, first, " case _ -> #two ", second, " ", again, f") : {kind}"]

    def conversion(self, scope, kind, fuel):
        source = self.pick(self.scalars + [I64])
        before, after = self.converted("@", source, kind).split("@")
        return [before, self.expression(scope, source, fuel), after]

    def operation(self, scope, kind, fuel):
        operands = self.pick(self.scalars + [BOOL]) if kind == BOOL else kind
        if operands == BOOL:
            forms = ["@ && @", "@ || @", "@ != @", "!@"]
        elif kind == BOOL:
            forms = ["@ < @", "@ <= @", "@ == @", "@ > @"]
        else:
            forms = ["@ + @", "@ - @", "@ * @"] * 3 + ["T.min @ @", "T.max @ @", "T.abs @", "-@"]
            if kind.name in FLOATS:
                # No divisor is zero, whose sign `min` and `max` leave open.
                forms += ["@ / (T.abs @ + 1)", "T.floor @", "T.sqrt (T.abs @)"]
            else:
                forms += [f"@ {op} (@ | 1)" for op in ["/", "%", "//", "%%"]]
                forms += ["@ ^ @", "@ & @", "@ << (@ & 7)", "@ >> (@ & 7)", "@ / 3", "@ % 4"]
                forms += ["T.i32 (T.popc @ + T.clz @)", "T.mul_hi @ @"]
        first, *rest = self.pick(forms).replace("T", operands.name).split("@")
        parts = [first]
        for text in rest:
            parts += [self.expression(scope, operands, fuel - self.pick([0, 1])), text]
        return parts

    def binding(self, scope, kind, fuel):
        name, its = self.name(), self.pick([kind, self.any_type(scope), self.any_type(scope)])
        bound = self.expression(scope, its, fuel)
        body = self.using(scope.with_value(name, its), kind, fuel)
        return [f"let {name}: {its} = ", bound, " in ", body]

    def sized(self, scope, kind, fuel):
        """Binds a new size: uniform, different in each thread, or what a filter keeps."""
        size, old = self.name(), self.size(scope)
        inner = scope.with_size(size, scope.extents[old])
        if self.chance(0.5):
            uniform = self.pick([f"i64.max 0 ({old} - 2)", f"{old} / 2"])
            varying = [self.small(scope, I64, fuel), f" % ({old} + 1)"]
            bound = [f"let {size} = ", *self.pick([[uniform], varying, varying])]
        else:
            name, item, row = self.name(), self.name(), self.element_type(scope)
            test = self.using(scope.over(old).with_value(item, row), BOOL, 1)
            bound = [f"let [{size}] {name}: [{size}]{row} = filter (\\({item}: {row}) -> ", test]
            bound += [") ", self.expression(scope, Array(old, row), fuel)]
            inner = inner.with_value(name, Array(size, row))
        used, element = self.name(), self.pick(self.scalars)
        folded = Node(element, self.reduction(inner, element, fuel, size))
        body = self.using(inner.with_value(used, element), kind, fuel)
        return [*bound, f" let {used} = ", folded, " in ", body]

    def branch(self, scope, kind, fuel):
        test = self.pick([Node(BOOL, ["s % 2 == 0"]), self.expression(scope, BOOL, fuel // 2)])
        first, second = (self.expression(scope, kind, fuel) for _ in range(2))
        return ["if ", test, " then ", first, " else ", second]

    def counted_loop(self, scope, kind, fuel):
        state, index = self.name(), self.name()
        if self.chance(0.4):
            count = self.size(scope.repeated(10), kind)
            inner = scope.with_index(index, count)
        else:
            count = self.pick(["s", "s", Node(I64, [self.small(scope, I64, fuel), " % 4"])])
            inner = scope.repeated(3).with_value(index, I64)
        first = self.expression(scope, kind, fuel // 2)
        body = self.using(inner.with_value(state, kind), kind, fuel)
        return [f"loop ({state}: {kind}) = ", first, f" for {index} < ", count, " do ", body]

    def while_loop(self, scope, kind, fuel):
        state, count = self.name(), self.name()
        inner = scope.repeated(4).with_value(count, I64).with_value(state, kind)
        start = [f"(loop ({state}: {kind}, {count}) = (", self.expression(scope, kind, fuel // 2)]
        test = [f", 0i64) while {count} < 4 && ({count} < s - 1 || ", self.small(inner, BOOL, fuel)]
        return [*start, *test, ") do (", self.using(inner, kind, fuel), f", {count} + 1)).0"]

    def matching(self, scope, kind, fuel):
        its, first, second = Sum(*self.scalars[:2]), self.name(), self.name()
        one = scope.with_value(first, its.first)
        parts = ["match ", self.expression(scope, its, fuel // 2)]
        for pattern, inner in [
            (f"#one {first}", one),
            (f"#two {second} {first}", one.with_value(second, its.second)),
            ("_", scope),
        ]:
            parts += [f" case {pattern} -> ", self.expression(inner, kind, fuel - 1)]
        return parts

    def projection(self, scope, kind, fuel):
        return [self.expression(scope, pair(self.any_type(scope, 0), kind), fuel), ".1"]

    def call(self, scope, kind, fuel):
        function, parameter, its = self.name(), self.name(), self.any_type(scope)
        body = self.using(scope.repeated(2).with_value(parameter, its), kind, fuel)
        first, second = (self.small(scope, its, fuel) for _ in range(2))
        parts = [f"let {function} ({parameter}: {its}) : {kind} = ", body, " in if "]
        parts += [self.small(scope, BOOL, fuel), f" then {function} ", first]
        return [*parts, f" else #[noinline] {function} ", second]

    def row(self, scope, kind, fuel):
        size = self.size(scope, kind)
        array = self.expression(scope, Array(size, kind), fuel)
        index, _ = self.index_text(scope, size)
        return [f"if {size} == 0 then {kind.zero()} else ", array, f"[{index}]"]

    def combining(self, function, operator, operands, between=()):
        start = f"{function} {operator.function} {operator.neutral} "
        if operator.prepare == "id":
            return [start, *between, " ", operands]
        return [start, *between, f" (map {operator.prepare} ", operands, ")"]

    def reduction(self, scope, kind, fuel, size=None):
        commutes = self.chance(0.4)
        operands = self.expression(scope, Array(size or self.size(scope, kind), kind), fuel)
        function = "reduce_comm" if commutes else "reduce"
        return self.combining(function, monoid(self.random, kind, commutes), operands)

    def value_text(self, kind, extents):
        sizes, element = shape_of(kind)
        shape = [extents[size] for size in sizes]
        if 0 in shape:
            return "empty(" + "".join(f"[{extent}]" for extent in shape) + f"{element})"
        items = [self.scalar_text(element) for _ in range(math.prod(shape))]
        for extent in reversed(shape):
            rows = (items[first : first + extent] for first in range(0, len(items), extent))
            items = ["[" + ",".join(row) + "]" for row in rows]
        return items[0]

    def scalar_text(self, kind):
        if kind == BOOL:
            return self.pick(["true", "false"])
        if kind.name in FLOATS:
            return f"{self.random.randint(-40, 80) / 4}{kind}"
        bits, is_signed = int(kind.name[1:]), kind.name[0] == "i"
        if self.chance(0.1):
            return f"{self.random.getrandbits(bits) - (is_signed << (bits - 1))}{kind}"
        return f"{self.random.randint(-5 * is_signed, 20)}{kind}"
