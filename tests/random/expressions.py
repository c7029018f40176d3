"""Forms for scalars, and for control flow at any type."""

from generator import anything, converted, form, scalars
from model import BOOL, FLOATS, I64, Array, Scope, Sum, pair
from operators import mixer

# `@` is an operand and `T` the type. Every backend rounds these alike.
NUMERIC = ["@ + @", "@ - @", "@ * @"] * 5 + ["T.min @ @", "T.max @ @", "T.abs @", "-@"]
# No divisor is zero, whose sign `min` and `max` leave open.
FLOATING = ["@ / (T.abs @ + 1)", "T.floor @", "T.round @", "T.sqrt (T.abs @)", "@ % 3"]
FLOATING += ["T.round (T.exp (T.i32 (i32.T @ % 4)))"] * 2
DIVISORS = ["(@ | 1)", "(T.max 1 @)", "(T.i64 s * 2 - 3)", "3", "8"]
INTEGRAL = ["@ ^ @", "@ & @", "@ | @", "@ << @", "@ >> (@ & 7)", "@ T.>>> (@ & 3)", "!@"]
INTEGRAL += ["@ ** (@ & 3)", "T.i32 (T.popc @ + T.clz @ - T.ctz @)", "T.mul_hi @ @ + T.sgn @"]


@form(scalars, 14)
def operation(g, scope, kind, fuel):
    operands = g.pick(g.scalars + [BOOL]) if kind == BOOL else kind
    if operands == BOOL:
        choices = ["@ && @", "@ || @", "@ != @", "!@"]
    elif kind == BOOL:
        choices = ["@ < @", "@ <= @", "@ != @", "@ > @"]
    elif kind.name in FLOATS:
        choices = NUMERIC + FLOATING
    else:
        divisor = "@" if g.may_fail and g.chance(0.3) else g.pick(DIVISORS)
        choices = NUMERIC + INTEGRAL + [f"@ {sign} {divisor}" for sign in ["/", "%", "//", "%%"]]
    first, *rest = g.pick(choices).replace("T", operands.name).split("@")
    parts = (g.expression(scope, operands, fuel - g.pick([0, 1])) + text for text in rest)
    return first + "".join(parts)


@form(scalars)
def conversion(g, scope, kind, fuel):
    source = g.pick(g.scalars + [I64])
    return converted(g.expression(scope, source, fuel), source, kind)


@form(lambda kind: kind == BOOL)
def equality(g, scope, kind, fuel):
    its = g.any_type(scope)
    return f"{g.expression(scope, its, fuel)} == {g.leaf(scope, its)}"


@form(lambda kind: not scalars(kind), 8)
def construction(g, scope, kind, fuel):
    return g.construction(scope, kind, fuel)


@form(anything, 2)
def reduction(g, scope, kind, fuel):
    return g.folded(kind, g.expression(scope, Array(g.size(scope, kind), kind), fuel))


@form(scalars, 4)
def scalar_reduction(g, scope, kind, fuel):
    return reduction(g, scope, kind, fuel)


def condition(g, scope, fuel):
    if g.chance(0.4):
        return g.marked(BOOL, g.pick(["s % 2 == 0", "s > 1"]))
    return g.expression(scope, BOOL, fuel // 2)


@form(anything, 2)
def branch(g, scope, kind, fuel):
    first, second = g.expression(scope, kind, fuel), g.expression(scope, kind, fuel - 1)
    if g.chance(0.5):
        first, second = second, first
    return f"if {condition(g, scope, fuel)} then {first} else {second}"


@form(anything, 0.4)
def assertion(g, scope, kind, fuel):
    number = g.small(scope, I64, fuel)
    test = f"{number} % 64 != 7" if g.may_fail else f"{number} % 64 != s + 64"
    return f"assert ({test}) {g.expression(scope, kind, fuel)}"


def loop_header(g, scope, kind, fuel):
    """Such as `for i < n`, and the scope within it. `kind` is as large as the loop's state."""
    index, draw = g.name(), g.random.random()
    if draw < 0.3:
        size = g.size(scope.repeated(2), kind)
        return f"for {index} < {size}", scope.with_index(index, size)
    if draw < 0.4:
        items = Array(g.size(scope.repeated(2), kind), g.element_type(scope))
        inner = scope.over(items.size).with_value(index, items.row)
        return f"for ({index}: {items.row}) in {g.small(scope, items, fuel)}", inner
    counts = [("s", 5), ("s - 1", 4), ("2i64", 2), ("3i64", 3), ("9i64", 9), ("s * 3", 15)]
    counts += [(f"{g.small(scope, I64, fuel)} % 4", 3)] * 2
    room = 3 * g.work / scope.repeats / scope.elements(kind)
    count, most = g.pick([each for each in counts if each[1] <= max(room, 3)])
    return f"for {index} < {count}", scope.repeated(most).with_value(index, I64)


@form(anything, 2)
def counted_loop(g, scope, kind, fuel):
    state, first = g.name(), g.expression(scope, kind, fuel // 2)
    header, inner = loop_header(g, scope, kind, fuel)
    body = g.using(inner.with_value(state, kind), kind, fuel)
    return f"{'#[unroll] ' * g.chance(0.05)}loop ({state}: {kind}) = {first} {header} do {body}"


@form(anything, 0.7)
def while_loop(g, scope, kind, fuel):
    count, state = g.names(2)
    first = g.expression(scope, kind, fuel // 2)
    inner = scope.repeated(4).with_value(count, I64).with_value(state, kind)
    test = f"{count} < 4 && ({count} < s - 1 || {g.small(inner, BOOL, fuel)})"
    step = f"({g.using(inner, kind, fuel)}, {count} + 1)"
    return f"(loop ({state}: {kind}, {count}) = ({first}, 0i64) while {test} do {step}).0"


@form(anything, 0.4)
def matching(g, scope, kind, fuel):
    its, (first, second) = Sum(*g.scalars[:2]), g.names(2)
    one = scope.with_value(first, its.first)
    cases = {
        f"#one {first}": one,
        f"#two {second} {first}": one.with_value(second, its.second),
        "_": scope,
    }
    arms = (f" case {p} -> {g.expression(inner, kind, fuel - 1)}" for p, inner in cases.items())
    return f"match {g.expression(scope, its, fuel // 2)}{''.join(arms)}"


@form(anything, 0.3)
def projection(g, scope, kind, fuel):
    return g.expression(scope, pair(g.any_type(scope), kind), fuel) + ".1"


@form(anything, 0.4)
def call(g, scope, kind, fuel):
    name, its = g.name(), g.any_type(scope)
    function = g.function(scope.repeated(2), its, kind, fuel)
    first, second = (f"({name} {g.small(scope, its, fuel)})" for _ in range(2))
    return f"let {name} = {function} in {mixer(kind)} {first} (#[noinline] {second})"


@form(anything, 0.3)
def recursion(g, scope, kind, fuel):
    if scope.repeats > 40:  # A map that reaches recursion runs on the host, an item at a time.
        return call(g, scope, kind, fuel)
    depth, state = g.names(2)
    parameters = [(depth, I64), (state, kind)]

    def body(inner, itself):
        inner = inner.repeated(4).with_values(parameters)
        deeper = f"{itself} ({depth} - 1) {g.using(inner, kind, fuel)}"
        if g.chance(0.5):
            deeper = f"{mixer(kind)} ({deeper}) {g.small(inner, kind, fuel)}"
        return f"if {depth} <= 0 then {state} else {deeper}"

    function = g.define(scope, parameters, kind, body)
    return f"{function} ({g.leaf(scope, I64)} % 4) {g.expression(scope, kind, fuel // 2)}"


@form(anything, 0.3)
def constant(g, scope, kind, fuel):
    """Reads a table that is made once, or a literal."""
    count = g.pick([2, 5, 20, 140])
    table, element = g.global_name(), g.pick(g.scalars)
    its, sizes = Array(str(count), element), {"1": 1, "3": 3, str(count): count}
    if g.chance(0.5):
        value = f"[{', '.join(g.literal(element) for _ in range(count))}]"
    else:  # If it failed, so would the other programs that are compiled with it.
        may_fail, g.may_fail = g.may_fail, False
        inner = Scope(sizes, values=(("s", I64),), is_outermost=False, is_in_entry=False)
        value = f"let s = 3i64 in {g.expression(inner, its, min(fuel, 2))}"
        g.may_fail = may_fail
    g.definitions.append(f"def {table} : {its} =\n{value}")
    inner = scope._replace(extents={**sizes, **scope.extents}).with_value(table, its)
    g.unread.add(table)
    return g.using(inner, kind, fuel)


@form(anything, 0.7)
def row(g, scope, kind, fuel):
    size = g.size(scope, kind)
    array, (index, _) = g.expression(scope, Array(size, kind), fuel), g.index(scope, size)
    return f"if {size} == 0 then {kind.zero()} else {array}[{index}]"


@form(anything, 0.4)
def attribute(g, scope, kind, fuel):
    names = ["sequential", "sequential_outer", "sequential_inner", "opaque"]
    return f"#[{g.pick(names)}] {g.expression(scope, kind, fuel + 1)}"
