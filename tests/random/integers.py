"""Index arithmetic that tempts a range analysis: it wraps, changes width, and is guarded by tests
that are right or nearly right."""

from generator import arrays, converted, form, scalars
from model import BOOL, I64, INTEGERS

EDGES = [127, 128, 255, 256, 32767, 65535, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**62, 2**63 - 1]
# `@` is a term, `#` a small positive constant, `N` a size and `T` an integer type.
SIMPLE = ["@ + @", "@ - @", "@ + #", "@ - #", "@ * #", "@ * N + @", "N - 1 - @", "@ * @"]
BOUNDING = ["i64.min @ @", "i64.max @ @", "i64.abs @", "-@", "@ & (# - 1)", "@ & @", "@ | #"]
BOUNDING += ["@ >> #", "@ << #", "@ i64.>>> (64 - #)", "@ ^ #"]
DIVIDING = [
    f"@ {sign} {divisor}"
    for sign in ["/", "%", "//", "%%"]
    for divisor in ["#", "#", "(-#)", "i64.max 1 N", "(N + 1)", "(@ | 1)"]
]
NARROW = ["T.i64 @", "T.i64 @ + T.i64 @", "T.i64 @ - #", "T.i64 @ * T.i64 @", "T.i64 @ / #"]
NARROW += ["T.i64 @ % #", "T.abs (T.i64 @)", "T.max (T.i64 @ - 1) 0", "T.i64 @ >> 1", "-(T.i64 @)"]
NARROW += ["T.i64 @ * T.i64 N + T.i64 @", "T.i8 (i8.i64 @)", "T.u16 (u16.i64 @)", "T.i64 @ << #"]
NARROW += ["T.i64 @ // (T.i64 N | 1)", "T.min (T.i64 @) (T.i64 N - 1)"]
TERMS = [SIMPLE, SIMPLE, BOUNDING, DIVIDING, [f"i64.T ({each})" for each in NARROW]]
TESTS = ["@ < @", "@ <= @", "@ == @", "@ != @", "@ >= 0", "@ < N", "@ > #", "T.i64 @ < T.i64 @"]

# Whether `P` is an index below `N`.
GUARDS = ["0 <= P && P < N", "!(P < 0 || P >= N)", "u64.i64 P < u64.i64 N", "P > -1 && P <= N - 1"]
NEAR_GUARDS = ["true", "P < N", "P >= 0", "0 <= P && P <= N", "P >= -1 && P < N", "P != N"]
NEAR_GUARDS += ["P + 1 > 0 && P + 1 <= N + 1", "P >= 0 && P + 1 <= N", "i64.abs P < N"]
NEAR_GUARDS += ["T.i64 P >= 0 && T.i64 P < T.i64 N", "P * 2 >= 0 && P * 2 < N", "P >= 0 || P < N"]
NEAR_GUARDS += ["P - N < 0 && P / 2 >= 0", "P // 2 >= 0 && P < N", "P >= 0 && P / 2 <= N / 2"]


def filled(g, scope, pattern, fuel):
    sizes = [size for size in scope.extents if not size.isdigit()] or ["s"]
    pattern = pattern.replace("T", g.pick(INTEGERS[1:])).replace("N", g.pick(sizes))
    first, *rest = pattern.replace("#", str(g.pick([1, 1, 2, 2, 3, 4, 7, 8]))).split("@")
    return first + "".join(term(g, scope, fuel - g.pick([0, 1])) + text for text in rest)


def term(g, scope, fuel):
    if fuel > 0 and g.chance(0.1):
        arms = f"then {term(g, scope, fuel - 1)} else {term(g, scope, fuel - 1)}"
        return g.marked(I64, f"if {test(g, scope, fuel - 1)} {arms}")
    if fuel > 0:
        return g.marked(I64, filled(g, scope, g.pick(g.pick(TERMS)), fuel - 1))
    draw = g.random.random()
    if draw < 0.08:
        return g.marked(I64, f"{g.pick(['', '', '-'])}{g.pick(EDGES)}i64")
    if draw < 0.16:
        return g.leaf(scope, I64)
    numbers = [name for name, kind in scope.values if kind == I64]
    indices = [name for name, _ in scope.indices[-2:]]
    return g.marked(I64, g.pick(g.pick([numbers, numbers[-2:], indices or numbers])))


def test(g, scope, fuel):
    if g.chance(0.3):
        both = f"{test(g, scope, fuel - 1)} {g.pick(['&&', '&&', '||'])} {test(g, scope, fuel - 1)}"
        return g.marked(BOOL, both)
    return g.marked(BOOL, filled(g, scope, g.pick(TESTS), fuel))


def guard(g, choices, place, size):
    return g.pick(choices).replace("T", g.pick(INTEGERS[1:])).replace("P", place).replace("N", size)


@form(scalars, 2)
def arithmetic(g, scope, kind, fuel):
    return test(g, scope, 1) if kind == BOOL else converted(term(g, scope, 2), I64, kind)


@form(scalars, 1.5)
def known_range(g, scope, kind, fuel):
    """Arithmetic on a value, under a test of it."""
    name = g.name()
    inner = scope.with_value(name, I64)
    bound = g.pick([term(g, scope, 0), str(g.pick([0, 0, 1, 100, *EDGES[:7]]))])
    tested = (
        f"{g.pick([name, name, f'{name} + 1', f'{name} * 2'])} {g.pick(['<', '>', '>='])} {bound}"
    )
    arms = [g.depending(inner, I64, term(g, inner, 2), inner.values[-1:]) for _ in range(2)]
    chosen = f"(let {name} = {term(g, scope, 1)} in if {tested} then {arms[0]} else {arms[1]})"
    return converted(chosen, I64, kind)


@form(scalars, 2)
def guarded_read(g, scope, kind, fuel):
    candidates = [each for each in scope.values if arrays(each[1])]
    if not candidates:
        return arithmetic(g, scope, kind, fuel)
    (array, its), place = g.read(candidates), g.name()
    tested = guard(g, NEAR_GUARDS if g.may_fail else GUARDS, place, its.size)
    index = place
    if g.chance(0.3):
        tested = f"{its.size} > 0"
        index = g.pick([f"{place} % {its.size}", f"i64.max 0 (i64.min {place} ({its.size} - 1))"])
    read = g.scalar_from(scope, f"({array}[{index}])", its.row, kind)
    return (
        f"let {place} = {term(g, scope, 2)} in if {tested} then {read} else {g.leaf(scope, kind)}"
    )
