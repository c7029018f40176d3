"""Chains of `let`s. Each step gives its text and the scope after it."""

from expressions import condition, loop_header
from generator import anything, arrays, form, mentions
from integers import term
from model import I64, Array, Record, holds_array
from updates import owned, updated


def pattern(values, star=""):
    return "(" + ", ".join(f"{v}: {star * holds_array(its)}{its}" for v, its in values) + ")"


def bind_all(g, scope, values, text):
    kinds = tuple(kind for _, kind in values)
    whole = Record(tuple(map(str, range(len(kinds)))), kinds) if kinds[1:] else kinds[0]
    return f"let {pattern(values)} = {g.marked(whole, text)}\n", scope.with_values(values)


def bind(g, scope, kind, value):
    name = g.name()
    return f"let {name}: {kind} = {value}\n", scope.with_value(name, kind)


def binding(g, scope, fuel):
    kind = g.any_type(scope)
    return bind(g, scope, kind, g.expression(scope, kind, fuel))


def resizing(g, scope, fuel):
    """An array of a new size, which may differ in each thread."""
    size, old = g.name(), g.size(scope)
    number = g.pick([g.small(scope, I64, fuel), term(g, scope, 1)])
    counts = [f"i64.max 0 ({old} - 2)", f"{old} / 2", f"i64.max 0 (i64.min {old} {number})"]
    counts += [f"{number} % ({old} + 1)"] * 2
    counts += [f"{old} - {index}" for index in scope.indices_below(old)]
    scope = scope.with_size(size, scope.extents[old])
    kind = Array(size, g.any_type(scope.over(size)))
    text, scope = bind(g, scope, kind, g.expression(scope, kind, fuel))
    return f"let {size}: i64 = {g.pick(counts)}\n{text}", scope


def filtering(g, scope, fuel):
    whole, (size, name) = g.any_type(scope, least_rank=1), g.names(2)
    operands = (
        f"{g.predicate(scope.over(whole.size), whole.row)} {g.expression(scope, whole, fuel)}"
    )
    value = g.pick([f"filter {operands}"] * 3 + [f"(partition {operands}).1"])
    kind = Array(size, whole.row)
    scope = scope.with_size(size, scope.extents[whole.size]).with_value(name, kind)
    return f"let [{size}] {name}: {kind} = {value}\n", scope


def mutation(g, scope, fuel):
    """Updates, between which values are computed that must not see the later ones."""
    kind = g.any_type(scope, least_rank=1)
    if g.consumable and scope.is_outermost and g.chance(0.4):
        kind = g.pick(list(g.consumable.values()))
    text, scope = bind(g, scope, kind, owned(g, scope, kind, fuel - 1))
    for _ in range(g.pick([1, 1, 2, 3])):
        name = scope.values[-1][0]
        if g.chance(0.6):
            its = g.pick([kind, kind.row, g.any_type(scope)])
            more, scope = bind(g, scope, its, f"copy {g.using(scope, its, fuel - 1)}")
            text += more
        more, scope = bind(g, scope, kind, updated(g, scope, name, kind, fuel - 1))
        text, scope = text + more, scope.without(name)
    return text, scope


def state_types(g, scope):
    first = g.any_type(scope, least_rank=1)
    others = [g.pick([first, first, g.any_type(scope)]) for _ in range(g.pick([0, 1, 1, 2]))]
    return [first, *others]


def exchanged(g, values):
    """Their names, with those of one type in any order."""
    names = [name for name, _ in values]
    for at, (_, kind) in enumerate(values):
        other = g.pick([i for i, (_, its) in enumerate(values) if its == kind])
        names[at], names[other] = names[other], names[at]
    return names


def next_states(g, scope, states, is_consuming, fuel):
    """The body of a loop. Consumed states stay apart; others may come to share memory."""
    text, values = "", []
    for name, kind in states:
        if len(states) > 1 and g.chance(0.2):
            values.append((name, kind))
            continue
        if is_consuming and arrays(kind) and g.chance(0.7):
            more, scope = bind(g, scope, kind, updated(g, scope, name, kind, fuel))
            scope = scope.without(name)
        else:
            value = g.depending(scope, kind, g.expression(scope, kind, fuel), [(name, kind)])
            more, scope = bind(g, scope, kind, f"{'copy ' * is_consuming}{value}")
        text += more
        values.append(scope.values[-1])
    return text + "in " * bool(text), exchanged(g, values)


def iteration(g, scope, fuel):
    """A loop over several arrays, which it updates, replaces and swaps."""
    kinds, is_consuming = state_types(g, scope), g.chance(0.5)
    states, results = (list(zip(g.names(len(kinds)), kinds, strict=True)) for _ in range(2))
    make = owned if is_consuming else type(g).expression
    first = ", ".join(make(g, scope, kind, fuel // 2) for kind in kinds)
    all_states, star = Record((), tuple(kinds)), "*" * is_consuming
    if g.chance(0.65):
        header, inner = loop_header(g, scope, all_states, fuel)
        steps, names = next_states(g, inner.with_values(states), states, is_consuming, fuel)
        loop = f"loop {pattern(states, star)} = ({first}) {header} do\n{steps}({', '.join(names)})"
        return bind_all(g, scope, results, loop)
    # The condition comes from a kernel, so the host may queue iterations ahead of it.
    most = g.pick([3, 7, 20]) if g.affords(scope, 3 * scope.elements(all_states)) else 3
    count, total = (g.name(), I64), (g.name(), I64)
    inner = scope.repeated(most).with_values([count, *states])
    steps, names = next_states(g, inner, states, is_consuming, fuel)
    test = f"{count[0]} < {most} && {g.digest(inner, *states[0])} % {most + 2} != s"
    start = f"loop {pattern([*states, count], star)} = ({first}, 0) while {test} do"
    loop = f"{start}\n{steps}({', '.join(names)}, {count[0]} + 1)"
    return bind_all(g, scope, [*results, total], loop)


def alternatives(g, scope, fuel):
    """An `if` with several results, which may be one array in an arm."""
    kinds = state_types(g, scope)
    results = list(zip(g.names(len(kinds)), kinds, strict=True))
    arms = [", ".join(g.expression(scope, kind, fuel - cut) for kind in kinds) for cut in (0, 2)]
    g.random.shuffle(arms)
    value = f"if {condition(g, scope, fuel)} then ({arms[0]}) else ({arms[1]})"
    return bind_all(g, scope, results, value)


STEPS = [binding] * 9 + [resizing, filtering, mutation, iteration] * 2 + [alternatives]


def chain(g, scope, steps, fuel):
    """Gives the text, the scope after it, and the new values that no later step reads."""
    text, before, unread = "", len(scope.values), []
    for step in steps:
        known = len(scope.values)
        more, scope = step(g, scope, fuel)
        unread = [each for each in unread if not mentions(more, each[0])] + [*scope.values[known:]]
        text += more
    return text, scope, [each for each in scope.values[before:] if each in unread]


@form(anything, 4)
def block(g, scope, kind, fuel):
    steps = [g.pick(STEPS) for _ in range(g.pick([1, 1, 2]))]
    text, scope, unread = chain(g, scope, steps, fuel)
    return f"{text}in {g.depending(scope, kind, g.expression(scope, kind, fuel), unread)}"
