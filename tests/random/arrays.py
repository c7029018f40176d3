"""The forms that make arrays, among them the shapes that have kernel patterns of their own."""

from expressions import Expressions
from model import BOOL, I64, Array, Node, Scalar, array_of, pair, shape_of
from operators import monoid

# Each takes an index that may be out of range, and the size.
BOUNDARY_RULES = [
    "({0}) % {1}",
    "({0} + 3 * {1}) %% {1}",
    "i64.max 0 (i64.min ({0}) ({1} - 1))",
    "i64.min (i64.abs ({0})) ({1} - 1)",
    "(if {0} < 0 then 0 else if {0} >= {1} then {1} - 1 else {0})",
    "i64.i32 (i32.max 0 (i32.min (i32.i64 ({0})) (i32.i64 {1} - 1)))",
    "i64.u8 (u8.i64 ({0})) % {1}",
]


class Arrays(Expressions):
    def forms_for(self, kind):
        forms = super().forms_for(kind)
        if not isinstance(kind, Array):
            return forms
        forms += [self.mapping] * 3 + [self.scan, self.scan, self.normalised, self.stencil]
        forms += [self.scatter, self.histogram, self.update, self.slice_update, self.filling]
        forms += [self.rearrangement, self.pick([self.joined, self.partitioned, self.sliced])]
        if isinstance(kind.row, Array):
            forms += [self.product, self.product, self.transposition, self.stencil, self.by_rows]
            forms += [self.by_rows, self.unflattened]
        return forms

    def mapping(self, scope, kind, fuel):
        inner, parameters, inputs = scope.over(kind.size), "", []
        for _ in range(self.pick([1, 1, 2])):
            name, its = self.name(), self.pick([kind.row, self.any_type(inner, 1)])
            inputs += [" ", self.expression(scope, Array(kind.size, its), fuel - 1)]
            parameters += f"({name}: {its}) "
            inner = inner.with_value(name, its)
        body = self.using(inner, kind.row, fuel)
        return [f"{'map2' if inputs[2:] else 'map'} (\\{parameters}-> ", body, ")", *inputs]

    def by_rows(self, scope, kind, fuel):
        """Several steps on each row, each of which takes the one before."""
        name, inner = self.name(), scope.over(kind.size)
        parts = [f"map (\\({name}: {kind.row}) -> "]
        for _ in range(self.pick([1, 2, 3])):
            inner = inner.with_value(name, kind.row)
            form = self.pick([self.normalised, self.scan, self.stencil, self.counted_loop])
            name = self.name()
            parts += [f"let {name} = ", Node(kind.row, form(inner, kind.row, fuel // 3)), " "]
        return [*parts, f"in {name}) ", self.expression(scope, kind, fuel // 2)]

    def normalised(self, scope, kind, fuel):
        array, total, item = self.name(), self.name(), self.name()
        folded = self.combining("reduce", monoid(self.random, kind.row), array)
        inner = scope.over(kind.size).with_value(item, kind.row).with_value(total, kind.row)
        body = self.using(inner, kind.row, max(fuel // 2, 1))
        bound = [f"let {array} = ", self.expression(scope, kind, fuel), f" let {total} = ", *folded]
        return [*bound, f" in map (\\({item}: {kind.row}) -> ", body, f") {array}"]

    def scan(self, scope, kind, fuel):
        operands = self.expression(scope, kind, fuel)
        return self.combining("scan", monoid(self.random, kind.row), operands)

    def stencil(self, scope, kind, fuel):
        sizes, element = shape_of(kind)
        array, indices = self.name(), [self.name() for _ in sizes]
        axes = list(zip(indices, sizes, strict=True))
        radius = self.pick([1, 1, 1, 2, 3])
        rule = self.pick([*BOUNDARY_RULES, "{}", "{}"])
        inner, reads, folded = scope, "", ""
        for index, size in axes:
            inner = inner.with_index(index, size)
        operator = monoid(self.random, element)
        for _ in range(self.pick([2, 3, 5])):
            offsets = [self.pick([0, self.random.randint(-radius, radius)]) for _ in axes]
            places = [
                rule.format(f"{i} + ({d})", n) for (i, n), d in zip(axes, offsets, strict=True)
            ]
            name = self.name()
            reads += f"let {name} = {array}[{', '.join(places)}] "
            operand = f"({operator.prepare} {name})"
            folded = f"({operator.function} {folded} {operand})" if folded else operand
            inner = inner.with_value(name, element)
        body = [reads, "in ", self.pick([folded, folded, self.expression(inner, element, 2)])]
        if rule == "{}":
            outside = " || ".join(f"{i} < {radius} || {i} >= {n} - {radius}" for i, n in axes)
            body = [f"if {outside} then {array}[{', '.join(indices)}] else ", *body]
        opening = "".join(f"tabulate {size} (\\{index} -> " for index, size in axes)
        bound = self.expression(scope, kind, fuel)
        return [f"let {array} = ", bound, " in ", opening, *body, ")" * len(axes)]

    def product(self, scope, kind, fuel):
        sizes, element = shape_of(kind)
        *batch, rows, columns = sizes
        depth, operand = self.size(scope.repeated(self.elements(scope, kind) // 8)), self.scalars[0]
        indices = [self.name() for _ in sizes]
        step, total, inner, parts, reads = self.name(), self.name(), scope, [], ""
        for index, size in zip(indices, sizes, strict=True):
            inner = inner.with_index(index, size)
        within = inner.with_index(step, depth)
        for own in [(indices[-2], rows), (indices[-1], columns)]:
            shared = list(zip(indices, batch, strict=False)) if self.chance(0.7) else []
            axes = shared + self.random.sample([own, (step, depth)], 2)
            array, item, its = self.name(), self.name(), array_of([n for _, n in axes], operand)
            parts += [f"let {array} = ", self.expression(scope, its, fuel // 2), " "]
            reads += f"let {item} = {array}[{', '.join(i for i, _ in axes)}] "
            within = within.with_value(item, operand)
        left, right = (name for name, _ in within.values[-2:])
        term = self.expression(within, element, 1)
        if isinstance(element, Scalar) and self.chance(0.7):
            sign = "!=" if operand == BOOL else self.pick("**+-")
            term = self.converted(f"({left} {sign} {right})", operand, element)
        terms = Node(
            Array(depth, element), [f"tabulate {depth} (\\{step} -> {reads}in ", term, ")"]
        )
        operator = monoid(self.random, element)
        folded = self.combining("reduce", operator, terms)
        if self.chance(0.3):
            start = f"loop {total} = {operator.neutral} for {step} < {depth} do {reads}in "
            folded = [start, f"{operator.function} {total} ({operator.prepare} ", term, ")"]
        if self.chance(0.2):
            test = f"{indices[-1]} {self.pick(['<=', '>', '!='])} {indices[-2]}"
            folded = [f"if {test} then (", *folded, f") else {operator.neutral}"]
        last = self.pick([total, self.using(inner.with_value(total, element), element, 1)])
        opening = "".join(f"tabulate {n} (\\{i} -> " for i, n in zip(indices, sizes, strict=True))
        return [*parts, f"in {opening}let {total} = ", *folded, " in ", last, ")" * len(sizes)]

    def scatter(self, scope, kind, fuel):
        """Indices are distinct, or else those that clash carry equal values."""
        size = self.pick([kind.size, self.size(scope, kind.row)])
        parts = ["scatter (copy ", self.expression(scope, kind, fuel // 2), ") "]
        if self.chance(0.6):
            places = [f"(tabulate {size} (\\i -> ({self.pick([1, 1, -1, 2])}) * i + "]
            places += [self.small(scope, I64, fuel), f" % ({kind.size} + 3) - 2)) "]
            return parts + places + [self.expression(scope, Array(size, kind.row), fuel)]
        name, place = self.name(), self.name()
        value = self.expression(scope.over(size).with_value(place, I64), kind.row, fuel // 2)
        bound = [f"let {name} = ", *self.places(scope, size, kind.size, fuel), " in "]
        return [*bound, *parts, f"{name} (map (\\{place} -> ", value, f") {name})"]

    def places(self, scope, size, bins, fuel):
        wild = self.expression(scope, Array(size, I64), fuel // 2)
        return [f"(map (\\x -> x % ({bins} + 2) - 1) ", wild, ")"]

    def histogram(self, scope, kind, fuel):
        size, operator = self.size(scope, kind.row), monoid(self.random, kind.row, commutes=True)
        places = self.places(scope, size, kind.size, fuel)
        values = self.expression(scope, Array(size, kind.row), fuel)
        if self.chance(0.6):
            return self.combining("hist", operator, values, [kind.size, " ", *places])
        bins = [f"reduce_by_index (copy (map {operator.prepare} ", self.small(scope, kind, fuel)]
        return [*bins, "))", *self.combining("", operator, values, places)]

    def update(self, scope, kind, fuel):
        """Each new row may read the array that it goes into."""
        name = self.name()
        inner = scope.with_value(name, kind)
        parts = [f"let {name} = copy ", self.expression(scope, kind, fuel)]
        parts.append(f" in if {kind.size} == 0 then {name} else ")
        for _ in range(self.pick([1, 1, 2, 3])):
            index, _ = self.index_text(scope, kind.size)
            parts += [
                f"let {name}[{index}] = copy ",
                self.expression(inner, kind.row, fuel // 2),
                " ",
            ]
        return [*parts, f"in {name}"]

    def slice_update(self, scope, kind, fuel):
        name, size, first = self.name(), self.name(), self.name()
        inner = scope.with_size(size, scope.extents[kind.size]).with_value(name, kind)
        part = Array(size, kind.row)
        start = self.pick(["0", f"{kind.size} - {size}", f"({kind.size} - {size}) / 2"])
        parts = [f"let {name} = copy ", self.expression(scope, kind, fuel // 2)]
        count = self.pick([f"i64.max 0 ({kind.size} - 2)", f"{kind.size} / 2", kind.size])
        parts.append(f" let {size} = {count} let {first} = {self.pick([start, '0'])} ")
        if self.chance(0.6):
            old = self.name()
            parts.append(f"let {old} = {name}[{first}:{first} + {size}] :> {part} ")
            inner = inner.with_value(old, part)
        value = self.using(inner, part, max(fuel, 1))
        return [*parts, f"in {name} with [{start}:{start} + {size}] = copy ", value]

    def filling(self, scope, kind, fuel):
        name, index = self.name(), self.name()
        inner = scope.with_index(index, kind.size).with_value(name, kind)
        start = [f"loop ({name}: *{kind}) = copy ", self.expression(scope, kind, fuel // 2)]
        row = self.using(inner, kind.row, fuel)
        return [*start, f" for {index} < {kind.size} do {name} with [{index}] = copy ", row]

    def rearrangement(self, scope, kind, fuel):
        function = self.pick(["reverse", "copy", "opaque", "rotate 1", "rotate (-s)", "manifest"])
        return [f"{function} ", self.expression(scope, kind, fuel)]

    def transposition(self, scope, kind, fuel):
        swapped = Array(kind.row.size, Array(kind.size, kind.row.row))
        return ["transpose ", self.expression(scope, swapped, fuel)]

    def joined(self, scope, kind, fuel):
        first, second = self.name(), self.name()
        most = scope.extents[kind.size]
        inner = scope.with_size(first, most).with_size(second, most)
        count = self.pick([f"{kind.size} / 2", f"i64.min 1 {kind.size}"])
        left, right = (self.expression(inner, Array(n, kind.row), fuel) for n in (first, second))
        sizes = f"let {first} = {count} let {second} = {kind.size} - {first}"
        return [f"{sizes} in (", left, " ++ ", right, f") :> {kind}"]

    def partitioned(self, scope, kind, fuel):
        item = self.name()
        test = self.using(scope.over(kind.size).with_value(item, kind.row), BOOL, 1)
        parts = [f"let (yes, no) = partition (\\({item}: {kind.row}) -> ", test, ") "]
        return [*parts, self.expression(scope, kind, fuel), f" in (yes ++ no) :> {kind}"]

    def sliced(self, scope, kind, fuel):
        size, first, stride = self.name(), self.pick([0, 1, 3]), self.pick([1, 1, 2])
        inner = scope.with_size(size, first + stride * scope.extents[kind.size])
        whole = self.expression(inner, Array(size, kind.row), fuel)
        bound = f"let {size} = {first} + {stride} * {kind.size} in "
        return [bound, whole, f"[{first}::{stride}] :> {kind}"]

    def unflattened(self, scope, kind, fuel):
        """An operation on the flattened array, beside the flat indices."""
        size, array, flat = self.name(), self.name(), self.name()
        rows, columns, element = kind.size, kind.row.size, kind.row.row
        its, numbered = Array(size, element), Array(size, pair(element, I64))
        inner = scope.with_size(size, scope.extents[rows] * scope.extents[columns])
        inner = inner.with_value(array, numbered).with_value(flat, its)
        parts = [f"let {size} = {rows} * {columns} let {flat} = flatten "]
        parts += [self.expression(scope, kind, fuel // 2), f" :> {its} "]
        parts.append(f"let {array} = zip {flat} (iota {size}) in unflatten (")
        return [*parts, self.using(inner, its, fuel), f" :> [{rows} * {columns}]{element})"]
