"""The nests that have kernels of their own: stencils, products, and rows of several steps."""

from arrays import scan
from expressions import counted_loop, loop_header
from generator import arrays, converted, form, matrices, scalars, tabulated
from idioms import array_idiom
from model import BOOL, I64, Array, array_of, shape_of
from operators import mixer
from statements import STEPS, bind, chain
from updates import histogram, scattered, update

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
GUARDED = "a constant outside"


def neighbour(array, sizes, rule, places, element):
    if rule == GUARDED:
        inside = " && ".join(f"{p} >= 0 && {p} < {n}" for p, n in zip(places, sizes, strict=True))
        return f"(if {inside} then {array(places)} else {element.ramp('s')})"
    return array([rule.format(place, size) for place, size in zip(places, sizes, strict=True)])


def window(g, indices, radius, read, element):
    """Folds the neighbours along some axes, each with a weight. The radius need not be constant."""
    moved = g.random.sample(indices, g.pick([1, 2, 2][: 2 * len(indices) - 1]))
    steps = dict(zip(moved, g.names(len(moved)), strict=True))
    term = read([f"({i} + {steps[i]} - {radius})" if i in steps else i for i in indices])
    term = f"{mixer(element)} {term} {element.ramp(' - '.join(steps.values()))}"
    width, operator = f"(2 * {radius} + 1)", g.monoid(element)
    if len(steps) == 2 and g.chance(0.3):
        terms = f"(flatten ({tabulated(list(steps.values()), [width] * 2, term)}))"
        return f"reduce {operator} {operator.items(terms)}"
    for step in steps.values():
        term = fold(g, step, width, element, term)
    return term


@form(arrays, 2)
def stencil(g, scope, kind, fuel, source=None):
    sizes, element = shape_of(kind)
    array, indices = g.name(), g.names(len(sizes))
    radius, rule = g.pick([1, 1, 1, 2, 3]), g.pick([*BOUNDARY_RULES, "{}", "{}", GUARDED])
    source, is_flat = source or g.expression(scope, kind, fuel), len(sizes) == 2 and g.chance(0.25)
    inner = scope.with_indices(indices, sizes)

    def at(places):
        if is_flat:
            return f"(flatten {array})[({places[0]}) * {sizes[1]} + ({places[1]})]"
        return f"{array}[{', '.join(places)}]"

    def read(places):
        return neighbour(at, sizes, rule, places, element)

    if g.chance(0.3) and g.affords(inner, 2):
        radius = g.pick([radius, "(s % 3)", "(s / 3 + 1)"])
        body = window(g, indices, radius, read, element)
    else:
        reads, body = g.names(g.pick([2, 3, 5])), ""
        for name in reads:
            places = [
                f"({i} + ({g.pick([0, g.random.randint(-radius, radius)])}))" for i in indices
            ]
            body += f"let {name} = {read(places)} "
            inner = inner.with_value(name, element)
        body += f"in {g.using(inner, element, g.pick([0, 0, 2]), len(reads))}"
    if rule == "{}":
        edges = (
            f"{i} < {radius} || {i} >= {n} - {radius}" for i, n in zip(indices, sizes, strict=True)
        )
        body = f"if {' || '.join(edges)} then {at(indices)} else {body}"
    if is_flat:
        if g.chance(0.3):  # Like a remainder or a quotient, but only for some widths.
            near = g.pick([f"(at & ({sizes[1]} - 1))", "(at >> 5)", f"at % ({sizes[1]} + 1)"])
            body = f"{mixer(element)} ({body}) {element.ramp(near)}"
        body = f"let {indices[0]} = at / {sizes[1]} let {indices[1]} = at % {sizes[1]} in {body}"
        return (
            f"let {array} = {source} in unflatten (tabulate ({' * '.join(sizes)}) (\\at -> {body}))"
        )
    return f"let {array} = {source} in {tabulated(indices, sizes, body)}"


@form(arrays, 0.7)
def time_steps(g, scope, kind, fuel):
    """A loop over one stencil, perhaps with the grid before the last."""
    first, (state, before, step) = g.expression(scope, kind, fuel // 2), g.names(3)
    inner = scope.without_arrays().repeated(3).with_value(step, I64)
    if g.chance(0.7):
        body = g.marked(kind, stencil(g, inner, kind, 0, state))
        return f"loop ({state}: {kind}) = {first} for {step} < s do {body}"
    body = g.marked(kind, stencil(g, inner.with_value(before, kind), kind, 0, state))
    start = f"({state}: {kind}, {before}: {kind}) = ({first}, {g.leaf(scope, kind)})"
    return f"(loop {start} for {step} < s do ({body}, {state})).0"


def fold(g, step, depth, element, term):
    """Combines `term` for each `step` below `depth`, in parallel or in a loop."""
    if g.chance(0.7):
        return g.folded(element, f"({tabulated([step], [depth], term)})")
    total = g.name()
    start = f"loop ({total}: {element}) = {element.zero()} for {step} < {depth} do"
    return f"{start} {mixer(element)} {total} ({term})"


@form(matrices, 3)
def product(g, scope, kind, fuel):
    sizes, element = shape_of(kind)
    depth = g.size(scope.repeated(scope.elements(array_of(sizes, I64)) // 16))
    indices, (step, total), operand = g.names(len(sizes)), g.names(2), g.scalars[0]
    inner = scope.with_indices(indices, sizes)
    within, bound, reads = inner.with_index(step, depth), "", ""
    *batch, rows, columns = zip(indices, sizes, strict=True)
    for own in (rows, columns):
        axes = batch * g.chance(0.7) + g.random.sample([own, (step, depth)], 2)
        if g.chance(0.04):
            axes.remove((step, depth))
        array, item = g.names(2)
        its = array_of([size for _, size in axes], operand)
        bound += f"let {array} = {g.expression(scope, its, fuel // 2)} "
        reads += f"let {item} = {array}[{', '.join(index for index, _ in axes)}] "
        within = within.with_value(item, operand)
    if scalars(element) and g.chance(0.6):
        sign = "!=" if operand == BOOL else g.pick("**+-")
        left, right = (name for name, _ in within.values[-2:])
        term = converted(f"({left} {sign} {right})", operand, element)
    else:
        term = g.using(within, element, g.pick([0, 0, 1]), count=2)
    folded = fold(g, step, depth, element, f"{reads}in {term}")
    if g.chance(0.2):
        test = f"{columns[0]} {g.pick(['<=', '>', '!='])} {rows[0]}"
        folded = f"if {test} then ({folded}) else {element.zero()}"
    last = total if g.chance(0.5) else g.using(inner.with_value(total, element), element, 1)
    return f"{bound}in {tabulated(indices, sizes, f'let {total} = {folded} in {last}')}"


@form(arrays, 0.7)
def nested_folds(g, scope, kind, fuel, attribute=""):
    """Each item folds a common array: twice in turn, within a loop, or into a short vector."""
    sizes, element = shape_of(kind)
    indices, (common, step, item, total) = g.names(len(sizes)), g.names(4)
    depth, inner = (
        g.size(scope.repeated(scope.elements(kind) // 8)),
        scope.with_indices(indices, sizes),
    )
    source = g.expression(scope, Array(depth, element), fuel // 2)
    within = inner.with_index(step, depth).with_value(total, element).with_value(item, element)

    def term():
        value = g.using(within, element, g.pick([0, 0, 1]), count=2)
        return f"let {item} = {common}[{step}] in {value}"

    body, draw = f"let {total} = {g.leaf(inner, element)} ", g.random.random()
    if draw < 0.35:
        body += "".join(f"let {total} = {fold(g, step, depth, element, term())} " for _ in range(2))
        body += f"in {total}"
    elif draw < 0.7:
        count = g.pick(["s", "2", f"{indices[0]} % 3"])
        body += f"in loop {total} for _ < {count} do {fold(g, step, depth, element, term())}"
    else:
        count, mix = g.pick([2, 3, 4, 12]), mixer(element)
        ramp = f"(tabulate {count} (\\i -> {mix} ({term()}) {element.ramp('i')}))"
        vector = f"loop xs = replicate {count} {total} for {step} < {depth} do map2 {mix} xs {ramp}"
        body += f"in foldl {mix} {total} ({vector})"
    return f"let {common} = {source} in {tabulated(indices, sizes, f'{attribute}({body})')}"


def sequential_folds(g, scope, kind, fuel):
    """No reduction of the item's becomes a kernel of its own."""
    return nested_folds(g, scope, kind, fuel, "#[sequential] ")


@form(arrays)
def reduced_rows(g, scope, kind, fuel):
    """A product or a stencil whose rows are only reduced."""
    sizes, element = shape_of(kind)
    whole = array_of([*sizes, g.size(scope.repeated(scope.elements(kind) // 4))], element)
    operator = g.monoid(element)
    function = f"(\\xs -> reduce {operator} {operator.items('xs')})"
    for _ in sizes:
        function = f"(map {function})"
    return f"{function} {g.expression(scope, whole, fuel + 1, [product, product, stencil])}"


def nearest(g, scope, kind, fuel):
    """Each of n points folds its distances to m centres. It may look at another point too."""
    element, operand = kind.row, g.scalars[0]
    points, centres, other, point, centre, step = g.names(6)
    bound = f"let {points} = {g.leaf(scope, array_of('nk', operand))} "
    bound += f"let {centres} = {g.leaf(scope, array_of('mk', operand))}"
    term = f"{mixer(operand)} {points}[{point}, {step}] {centres}[{centre}, {step}]"
    item = g.folded(operand, f"({tabulated([step], 'k', term)})")
    view = f"{g.pick(['', 'opaque'])} {points}[n - 1 - {point}]"
    if g.chance(0.5):
        read = f"if {centre} < k then {other}[{centre}] else {operand.zero()}"
        item = f"{mixer(operand)} ({item}) ({read})"
    item = g.blend(scope, element, element.ramp(centre), f"({item})", operand)
    folded = g.folded(element, f"({tabulated([centre], 'm', item)})")
    return f"{bound} in {tabulated([point], 'n', f'let {other} = {view} in {folded}')}"


@form(lambda kind: not arrays(kind), 0.5)
def reduced_stencil(g, scope, kind, fuel):
    row = Array(g.size(scope), kind)
    whole = g.expression(scope, Array(g.size(scope, row), row), fuel + 1, [stencil])
    return g.folded(kind, f"(flatten {whole})")


def summing_loop(g, steps, kind, term):
    """A loop that is a reduction in all but name."""
    (step, count), total, operator = steps, g.name(), g.monoid(kind)
    added = f"{operator.function} {total} {operator.item(f'({term})')}"
    if g.chance(0.3):
        added = f"if {step} % 3 != s then {added} else {total}"
    first = g.pick([operator.neutral, operator.item(kind.ramp("s"))])
    if g.chance(0.6):
        return f"loop ({total}: {kind}) = {first} for {step} < {count} do {added}"
    start = f"loop ({total}: {kind}, {step}) = ({first}, 0) while {step} < {count}"
    return f"({start} do ({added}, {step} + 1)).0"


@form(arrays, 1.5)
def ragged(g, scope, kind, fuel):
    """Each row folds a run of one array, as in a sparse matrix."""
    size = g.size(scope.repeated(scope.elements(kind) // 6))
    values, index, first, count, step, item = g.names(6)
    inner, element = scope.with_index(index, kind.size), g.element_type(scope)
    source = g.expression(scope, Array(size, element), fuel // 2)
    length = g.pick(
        [
            f"({index} ^ {g.leaf(inner, I64)})",
            f"({index} * {index} * 7)",
            f"({index} % 5 * {size} / 5)",
        ]
    )
    bounds = f"let {first} = ({index} * {index} + {g.leaf(inner, I64)}) % ({size} / 4 + 1) "
    bounds += f"let {count} = {length} % ({size} - {first} + 1)"
    inner = inner.with_size(count, scope.extents[size] // 2).with_index(step, count)
    term = g.using(inner.with_value(item, element), kind.row, fuel // 2)
    term = f"let {item} = {values}[{first} + {step}] in {term}"
    folded = fold(g, step, count, kind.row, term)
    if g.chance(0.35):
        folded = summing_loop(g, (step, count), kind.row, term)
    return f"let {values} = {source} in {tabulated([index], [kind.size], f'{bounds} in {folded}')}"


def elementwise(g, scope, kind, fuel):
    """A map of the newest rows at its own index, as a row in registers needs."""
    rows = [each for each in scope.values if arrays(each[1]) and each[1].size == kind.size]
    rows = [each for each in rows if not arrays(each[1].row)]
    inputs = [rows[-1], *(g.read(rows) for _ in range(g.pick([0, 1, 1, 2])))]
    parameters = [(g.name(), its.row) for _, its in inputs]
    inner = scope.without_arrays().over(kind.size).with_values(parameters)
    body = g.using(inner, kind.row, g.pick([0, 1]), len(parameters) + 1)
    declared = " ".join(f"({name}: {its})" for name, its in parameters)
    return f"map{len(inputs)} (\\{declared} -> {body}) {' '.join(name for name, _ in inputs)}"


def row_steps(g, row, count):
    """Steps on rows of this type. Often they are only maps and reductions."""

    def mapped(g, scope, fuel):
        its = Array(row.size, g.pick([row.row, row.row, g.pick(g.scalars)]))
        return bind(g, scope, its, g.expression(scope, its, fuel, [elementwise]))

    def reduced(g, scope, fuel):
        its = g.pick([row.row, g.element_type(scope)])
        operands = g.expression(scope, Array(row.size, its), fuel, [elementwise])
        operator = g.monoid(its, commutes=True)
        return bind(g, scope, its, g.marked(its, f"reduce {operator} {operator.items(operands)}"))

    def reordered(g, scope, fuel):
        among = [scan, scan, stencil, counted_loop, array_idiom, update, scattered, histogram]
        return bind(g, scope, row, g.using(scope, row, fuel, among=among))

    choices = [mapped, reduced]
    if g.chance(0.7):
        choices = choices * 2 + [reordered] * 4 + [g.pick(STEPS)] * 2
    return [g.pick(choices) for _ in range(count)]


def through_steps(g, scope, row, kind, fuel):
    """A value of type `kind`, some steps after the row that the scope has last."""
    text, scope, unread = chain(g, scope, row_steps(g, row, g.pick([1, 2, 2, 3, 4])), fuel)
    if arrays(kind) and kind.size == row.size:
        last = g.expression(scope, kind, fuel, [elementwise])
    else:
        last = g.leaf(scope, kind)
    return f"{text}in {g.depending(scope, kind, last, unread)}"


@form(arrays, 3)
def by_rows(g, scope, kind, fuel, is_transposed=False):
    index, name = g.names(2)
    inner = scope.with_index(index, kind.size)
    width = kind.row.size if arrays(kind.row) else g.size(inner)
    row = Array(width, g.pick([shape_of(kind)[1], g.pick(g.scalars)]))
    if is_transposed:
        matrix = f"(transpose {g.leaf(scope, array_of([width, kind.size], row.row))})"
    else:
        matrix = g.expression(scope, Array(kind.size, row), fuel // 2)
    body = through_steps(g, inner.with_value(name, row), row, kind.row, max(fuel // 2, 1))
    return f"map2 (\\{index} ({name}: {row}) ->\n{body}) (iota {kind.size}) {matrix}"


def by_columns(g, scope, kind, fuel):
    """Teams leave such rows to a thread each."""
    return by_rows(g, scope, kind, fuel, is_transposed=True)


@form(lambda kind: arrays(kind) and not matrices(kind), 1.5)
def stepping_loop(g, scope, kind, fuel):
    """On the host, such a loop may run in one block."""
    state, first = g.name(), g.expression(scope, kind, fuel // 2)
    header, inner = loop_header(g, scope, kind, fuel)
    body = through_steps(g, inner.with_value(state, kind), kind, kind, max(fuel // 2, 1))
    return f"loop ({state}: {kind}) = {first} {header} do\n{body}"


def walk(g, scope, rows, kind, carried):
    """A loop along the rows that updates the last of them, and carries a value."""
    (step, counter, written, total), width = g.names(4), kind.size
    inner = scope.over(width).with_value(step, I64).without_arrays()
    places = [step, f"{step} + 1", f"{width} - 1 - {step}", f"{width} - 2 - {step}"]
    places = g.pick([places[:2], places[:2], places[2:], [*places, f"{step} / 2"]])
    reads = g.names(g.pick([1, 2, 3]))
    body = "".join(
        f"let {v} = copy {g.pick([*rows[:-1], written])}[{g.pick(places)}] " for v in reads
    )
    inner = inner.with_values([(name, kind.row) for name in [total, *reads]])
    stored = f"{written} with [{g.pick(places)}] = copy {g.using(inner, kind.row, 0, len(reads))}"
    if g.chance(0.25):
        stored = f"if {g.leaf(inner, BOOL)} then {stored} else {written}"
    counts = g.pick(["i64", "i64", "i32"])
    return (
        f"loop ({written}: *{kind}, {total}: {kind.row}) = ({rows[-1]}, {carried}) "
        f"for {counter} < {counts}.i64 ({width} - 1) do let {step} = i64.{counts} {counter} "
        f"{body}in ({stored}, {mixer(kind.row)} {total} {reads[0]})"
    )


@form(matrices, 1.5)
def walked_rows(g, scope, kind, fuel):
    """Each row is worked through in order several times, as in a tridiagonal solver."""
    (matrix, index, own), row = g.names(3), kind.row
    inner = scope.with_index(index, kind.size)
    source = g.expression(scope, kind, fuel // 2)
    text = f"let {own} = {matrix}[{g.pick([index, index, f'({index} + s) % {kind.size}'])}]\n"
    rows, carried = [own], g.leaf(inner, row.row)
    for _ in range(g.pick([1, 2, 2, 3])):
        first = g.pick([f"(copy {g.pick(rows)})", row.zero()])
        if rows[1:] and g.chance(0.3):
            first = rows.pop()
        result, total = g.names(2)
        text += f"let ({result}, {total}) = {walk(g, inner, [*rows, first], row, carried)}\n"
        rows, carried = [*rows, result], total
    last = g.pick([rows[-1], f"reverse {rows[-1]}", f"map ({mixer(row.row)} {carried}) {rows[-1]}"])
    return f"let {matrix} = {source} in {tabulated([index], [kind.size], f'{text}in {last}')}"
