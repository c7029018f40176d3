"""Consumption: arrays that may be overwritten, and the ways to overwrite them.

An update takes the name of an array that the scope owns, consumes it, and gives its successor. The
new elements may be computed from the old ones.
"""

from arrays import mapping, scan, slice_of
from expressions import condition, construction
from generator import arrays, form, matrices, tabulated
from model import I64, Array, array_of, holds_array, shape_of
from operators import mixer


def owned(g, scope, kind, fuel):
    """An expression that shares no memory with any variable. It may be a view, or an argument."""
    if not holds_array(kind):
        return g.expression(scope, kind, fuel)
    arguments = [name for name, its in g.consumable.items() if its == kind]
    if arguments and scope.is_outermost and g.chance(0.7):
        del g.consumable[arguments[0]]
        return g.marked(kind, arguments[0])
    if not arrays(kind) or g.chance(0.4):
        return g.marked(kind, f"copy {g.expression(scope, kind, fuel)}")
    if fuel <= 0 or g.chance(0.65):
        return g.expression(scope, kind, fuel, [construction, mapping, mapping, scan])
    return g.marked(kind, owned_view(g, scope, kind, fuel - 1))


def owned_view(g, scope, kind, fuel):
    draw, size = g.random.random(), g.name()
    if draw < 0.3:
        arms = f"then {owned(g, scope, kind, fuel)} else {owned(g, scope, kind, fuel)}"
        return f"if {condition(g, scope, fuel)} {arms}"
    if draw < 0.6 and matrices(kind):
        swapped = Array(kind.row.size, Array(kind.size, kind.row.row))
        return f"transpose {owned(g, scope, swapped, fuel)}"
    if draw < 0.8:
        return f"reverse {owned(g, scope, kind, fuel)}"
    subscripts, length = slice_of(g, kind.size, size)
    inner = scope.with_size(size, 5 + 3 * scope.extents[kind.size])
    whole = owned(g, inner, Array(size, kind.row), fuel)
    return f"let {size}: i64 = {length} in {whole}[{subscripts}] :> {kind}"


def unless_empty(name, sizes, text):
    return f"if {' || '.join(f'{size} == 0' for size in sizes)} then {name} else {text}"


def set_part(g, scope, name, kind, fuel):
    """An element, a row or a column."""
    sizes, element = shape_of(kind)
    fixed = [g.chance(0.75) for _ in sizes]
    fixed[g.random.randrange(len(sizes))] = True
    axes = list(zip(sizes, fixed, strict=True))
    subscripts = ", ".join(g.index(scope, size)[0] if is_fixed else ":" for size, is_fixed in axes)
    part = array_of([size for size, is_fixed in axes if not is_fixed], element)
    value = owned(g, scope, part, fuel)
    return unless_empty(name, sizes, f"{name} with [{subscripts}] = {value}")


def swap_rows(g, scope, name, kind, fuel):
    first, second, kept = g.names(3)
    places = (f"let {each} = {g.leaf(scope, I64)} % {kind.size} " for each in (first, second))
    steps = f"let {kept} = copy {name}[{first}] let {name}[{first}] = copy {name}[{second}]"
    return unless_empty(
        name, [kind.size], f"{''.join(places)}{steps} in {name} with [{second}] = {kept}"
    )


def set_slice(g, scope, name, kind, fuel):
    """A block, from elements at the same places, beside them, or anywhere."""
    sizes, element = shape_of(kind)
    sizes = sizes[: g.pick([1, 2, 3])]
    part = array_of(shape_of(kind)[0][len(sizes) :], element)
    text, counts, indices, subscripts, places = "", [], g.names(len(sizes)), [], []
    for size, index in zip(sizes, indices, strict=True):
        first, count, stride = g.name(), g.name(), g.pick([1, 1, 1, 2])
        starts = [
            "0",
            "1",
            "1",
            "s",
            f"{size} / 2",
            *(f"{i} + 1" for i in scope.indices_below(size)),
        ]
        left = f"({size} - {first} + {stride - 1}) / {stride}"
        text += f"let {first}: i64 = i64.min {size} ({g.pick(starts)}) "
        text += f"let {count} = {g.pick([left, left, f'i64.max 0 ({left} - 1)', f'{left} / 2'])} "
        scope = scope.with_size(count, scope.extents[size])
        counts.append(count)
        subscripts.append(f"{first}:i64.min {size} ({first} + {count} * {stride}):{stride}")
        own = f"{first} + {index} * {stride}"
        near = [index, "0", f"{size} - 1", f"i64.max 0 ({first} - 1)", f"i64.max 0 ({own} - 1)"]
        places.append([own] * 6 + near + [f"{size} - 1 - {index}"])
    value = g.expression(scope.with_indices(indices, counts), part, fuel // 2)
    for _ in range(g.pick([1, 1, 2])):
        value = f"({mixer(part)} {name}[{', '.join(map(g.pick, places))}] {value})"
    block = tabulated(indices, counts, value)
    if g.chance(0.35):
        block = f"copy {g.expression(scope, array_of(counts, part), fuel)}"
    elif g.chance(0.3):
        operator = g.monoid(array_of(counts[1:], part))
        block = g.pick([f"reverse ({block})", f"scan {operator} {operator.items(f'({block})')}"])
    return f"{text}in {name} with [{', '.join(subscripts)}] = ({block})"


def places(g, scope, size, bins, fuel):
    """Some are out of range, and some clash."""
    spread = g.pick([f"x % ({bins} + 2) - 1"] * 3 + ["x % 3", "x", f"x * 37 % ({bins} + 1)"])
    return f"(map (\\x -> {spread}) {g.expression(scope, Array(size, I64), fuel // 2)})"


def scatter(g, scope, name, kind, fuel):
    """Indices are distinct, or else those that clash carry equal values."""
    size, (indices, values) = g.pick([kind.size, g.size(scope, kind.row)]), g.names(2)
    if g.chance(0.6):
        offset = g.pick(["0", f"{g.leaf(scope, I64)} % ({kind.size} + 3) - 2"])
        place = g.pick(["i", "i", "2 * i", f"{size} - 1 - i", f"(i + s) % {size}", "i ^ 1"])
        where = f"tabulate {size} (\\i -> ({place}) + {offset})"
        what = owned(g, scope, Array(size, kind.row), fuel)
    else:
        where = places(g, scope, size, kind.size, fuel)
        what = f"map {g.function(scope.over(size), I64, kind.row, fuel // 2)} {indices}"
    return f"let {indices} = {where} let {values} = {what} in scatter {name} {indices} {values}"


def accumulate(g, scope, name, kind, fuel):
    size, (indices, values) = g.size(scope, kind.row), g.names(2)
    operator = g.monoid(kind.row, commutes=True)
    what = operator.items(owned(g, scope, Array(size, kind.row), fuel))
    bound = f"let {indices} = {places(g, scope, size, kind.size, fuel)} let {values} = {what}"
    return f"{bound} in reduce_by_index {operator.items(name)} {operator} {indices} {values}"


def sweep(g, scope, name, kind, fuel):
    """A loop over the rows that updates the array."""
    index, state = g.names(2)
    inner = scope.without(name).with_index(index, kind.size).with_value(state, kind)
    if not g.affords(inner, inner.elements(kind) // 4) or g.chance(0.6):
        before = (
            f"{state}[{g.pick([f'i64.max 0 ({index} - 1)', index, g.index(inner, kind.size)[0]])}]"
        )
        row = f"{mixer(kind.row)} {before} {g.expression(inner, kind.row, fuel)}"
        step = f"{state} with [{index}] = {'copy ' * (not arrays(kind.row))}({row})"
    else:
        step = updated(g, inner, state, kind, fuel)
    return f"loop ({state}: *{kind}) = {name} for {index} < {kind.size} do {step}"


def remap(g, scope, name, kind, fuel):
    """A map that could overwrite its input, unless it also reads that elsewhere."""
    inner = (scope if g.chance(0.5) else scope.without(name)).over(kind.size)
    return f"map {g.function(inner, kind.row, kind.row, fuel)} {name}"


def maybe_update(g, scope, name, kind, fuel):
    test, other = condition(g, scope, fuel), g.pick([name, name, owned(g, scope, kind, fuel // 2)])
    return f"if {test} then {updated(g, scope, name, kind, fuel - 1)} else {other}"


def update_in_call(g, scope, name, kind, fuel):
    state = g.name()

    def body(inner, _):
        return updated(g, inner.with_value(state, kind), state, kind, fuel - 1)

    return f"{g.define(scope, [(state, f'*{kind}')], f'*{kind}', body, '#[noinline] ')} {name}"


UPDATES = [set_part] * 4 + [set_slice] * 4 + [scatter, accumulate, sweep, remap] * 2
UPDATES += [swap_rows, maybe_update, maybe_update, update_in_call]


def updated(g, scope, name, kind, fuel, among=UPDATES):
    g.unread.add(name)
    return g.marked(kind, g.pick(among)(g, scope, name, kind, max(fuel, 0)))


def fresh_then(g, scope, kind, fuel, among):
    name, first = g.name(), owned(g, scope, kind, fuel // 2)
    inner = scope.with_value(name, kind) if g.chance(0.6) else scope
    return f"let {name}: {kind} = {first} in {updated(g, inner, name, kind, fuel, among)}"


@form(arrays, 3)
def update(g, scope, kind, fuel):
    return fresh_then(g, scope, kind, fuel, UPDATES)


@form(arrays)
def scattered(g, scope, kind, fuel):
    return fresh_then(g, scope, kind, fuel, [scatter])


@form(arrays, 1.5)
def histogram(g, scope, kind, fuel):
    size, operator = g.size(scope, kind.row), g.monoid(kind.row, commutes=True)
    values = operator.items(g.expression(scope, Array(size, kind.row), fuel))
    return f"hist {operator} {kind.size} {places(g, scope, size, kind.size, fuel)} {values}"
