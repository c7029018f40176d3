"""Forms that make an array from others: maps, scans and changes of layout."""

from generator import arrays, form, matrices
from model import I64, Array, pair


@form(arrays, 6)
def mapping(g, scope, kind, fuel):
    inner, parameters, inputs = scope.over(kind.size), [], []
    for name in g.names(g.pick([1, 1, 2, 3])):
        rows = [its.row for _, its in scope.values if arrays(its) and its.size == kind.size]
        its = g.pick([kind.row, g.any_type(inner), *rows[-2:]])
        inputs.append(g.expression(scope, Array(kind.size, its), fuel - len(inputs)))
        parameters.append((name, its))
    body = g.using(inner.with_values(parameters), kind.row, fuel, len(parameters))
    declared = " ".join(f"({name}: {its})" for name, its in parameters)
    return f"map{len(inputs)} (\\{declared} -> {body}) {' '.join(inputs)}"


@form(arrays, 3)
def scan(g, scope, kind, fuel):
    operator = g.monoid(kind.row)
    function = g.pick(["scan", "scan", "scan", "exscan"])
    return f"{function} {operator} {operator.items(g.expression(scope, kind, fuel))}"


@form(arrays, 2.5)
def rearrangement(g, scope, kind, fuel):
    choices = ["reverse", "reverse", "copy", "opaque", "manifest", "rotate 1", "rotate (-1)"]
    function = g.pick([*choices, f"rotate {g.leaf(scope, I64)}"])
    if arrays(kind.row) and g.chance(0.4):
        function = f"map ({function})"
    return f"{function} {g.expression(scope, kind, fuel + g.pick([0, 1]))}"


@form(matrices, 3)
def transposition(g, scope, kind, fuel):
    if arrays(kind.row.row) and g.chance(0.5):
        rows, columns, element = kind.row.size, kind.row.row.size, kind.row.row.row
        swapped = Array(kind.size, Array(columns, Array(rows, element)))
        return f"map transpose {g.expression(scope, swapped, fuel)}"
    swapped = Array(kind.row.size, Array(kind.size, kind.row.row))
    return f"transpose {g.expression(scope, swapped, fuel)}"


@form(arrays)
def joined(g, scope, kind, fuel):
    first, second = g.names(2)
    inner = scope.with_size(first, scope.extents[kind.size])
    inner = inner.with_size(second, scope.extents[kind.size])
    count = g.pick([f"{kind.size} / 2", f"i64.min 1 {kind.size}", f"s % ({kind.size} + 1)"])
    left, right = (g.expression(inner, Array(size, kind.row), fuel) for size in (first, second))
    sizes = f"let {first}: i64 = {count} let {second} = {kind.size} - {first}"
    return f"{sizes} in ({left} ++ {right}) :> {kind}"


def slice_of(g, count, whole):
    """Subscripts for `count` rows, and a length from which `whole` rows have them."""
    first, stride = g.pick(["0", "1", "3", "s"]), g.pick([1, 1, 2, 3])
    end = f"{first} + {stride} * {count}"
    if g.chance(0.25):
        return f"{whole} - 1:{first} - 1:-{stride}" if first != "0" else f"::-{stride}", end
    return f"{first}:{g.pick(['', end])}:{stride}", end


@form(arrays, 1.5)
def sliced(g, scope, kind, fuel):
    size, is_inner = g.name(), arrays(kind.row) and g.chance(0.5)
    cut = kind.row if is_inner else kind
    subscripts, length = slice_of(g, cut.size, size)
    whole = Array(kind.size, Array(size, cut.row)) if is_inner else Array(size, cut.row)
    array = g.expression(scope.with_size(size, 5 + 3 * scope.extents[cut.size]), whole, fuel)
    return f"let {size}: i64 = {length} in {array}[{':, ' * is_inner}{subscripts}] :> {kind}"


@form(matrices)
def unflattened(g, scope, kind, fuel):
    """An operation on the flattened array, beside the flat indices."""
    size, numbered, flat = g.names(3)
    rows, columns, element = kind.size, kind.row.size, kind.row.row
    its = Array(size, element)
    inner = scope.with_size(size, scope.extents[rows] * scope.extents[columns])
    inner = inner.with_value(numbered, Array(size, pair(element, I64))).with_value(flat, its)
    return (
        f"let {size}: i64 = {rows} * {columns} "
        f"let {flat} = flatten {g.expression(scope, kind, fuel // 2)} :> {its} "
        f"let {numbered} = zip {flat} (iota {size}) "
        f"in unflatten ({g.using(inner, its, fuel)} :> [{rows} * {columns}]{element})"
    )


@form(lambda kind: arrays(kind) and kind.size in ("1", "2", "3", "4"), 4)
def listed(g, scope, kind, fuel):
    items = (g.expression(scope, kind.row, fuel // 2) for _ in range(int(kind.size)))
    return f"[{', '.join(items)}]"
