"""Random associative operators with exact results, so that any grouping gives the same bits; and
mixers, which lose little of either operand."""

from dataclasses import dataclass

from model import BOOL, FLOATS, INTEGERS, Array, Record, Scalar, Sum


@dataclass
class Monoid:
    function: str
    neutral: str
    # Makes any value a sound operand: floats become small whole numbers.
    prepare: str = "id"

    def __str__(self):
        return f"{self.function} {self.neutral}"

    def item(self, text):
        return text if self.prepare == "id" else f"({self.prepare} {text})"

    def items(self, text):
        return text if self.prepare == "id" else f"(map {self.prepare} {text})"


def scalar_monoid(random, kind, commutes):
    name = kind.name
    if kind == BOOL:
        return Monoid(
            *random.choice([("(&&)", "true"), ("(||)", "false"), *[("(!=)", "false")] * 3])
        )
    choices = [(f"{name}.max", f"{name}.lowest"), (f"{name}.min", f"{name}.highest")]
    choices += [("(\\x y -> if x < y then y else x)", f"{name}.lowest")]
    if name != "f16":
        choices += [("(+)", kind.zero())] * 6
    if name in FLOATS:
        return Monoid(*random.choice(choices), f"(\\x -> {name}.i32 (i32.{name} x % 8 - 3))")
    choices += [("(*)", "1" + name, "(| 1)"), ("(^)", kind.zero()), ("(|)", kind.zero())]
    choices += [("(&)", f"(!{kind.zero()})"), ("(\\x y -> x + y + 2 * x * y)", kind.zero())]
    if not commutes:
        choices += [("(\\x y -> if y != 0 then y else x)", kind.zero())]
        # Shifts and reflections of a line, the low bit telling which. Any two swapped items show.
        choices += [("(\\x y -> if x & 1 == 0 then x + y else x - y)", kind.zero())] * 3
    return Monoid(*random.choice(choices))


def entangled_monoid(random, kind, commutes):
    """An operator on a record of two whose fields cannot be computed apart, if there is one."""
    first, second = kind.fields
    x0, x1, y0, y1 = (f"{side}.{label}" for side in "xy" for label in kind.labels)

    def record(*parts):
        return kind.joined(parts, " =")

    def operator(body):
        return f"(\\(x: {kind}) (y: {kind}) -> {body})"

    if first == BOOL and not commutes:
        inner = monoid(random, second, commutes)
        restarted = f"if {y0} then {y1} else {inner.function} {x1} {y1}"
        prepare = f"(\\(x: {kind}) -> {record(x0, f'{inner.prepare} {x1}')})"
        return Monoid(
            operator(record(f"{x0} || {y0}", restarted)), record("false", inner.neutral), prepare
        )
    if str(first) in FLOATS and str(second) in INTEGERS:
        least = f"if {x0} < {y0} || ({x0} == {y0} && {x1} < {y1}) then x else y"
        whole = scalar_monoid(random, first, commutes).item(x0)
        neutral = record(f"{first}.inf", f"{second}.highest")
        return Monoid(operator(least), neutral, f"(\\(x: {kind}) -> {record(whole, x1)})")
    if str(first) not in INTEGERS or str(second) not in INTEGERS:
        return None
    if first == second and not commutes:
        composed = record(f"{x0} * {y0}", f"{x1} * {y0} + {y1}")
        odd = f"(\\(x: {kind}) -> {record(f'{x0} | 1', x1)})"
        return Monoid(operator(composed), record(f"1{first}", second.zero()), odd)
    best = f"if {x0} > {y0} || ({x0} == {y0} && {x1} < {y1}) then x else y"
    return Monoid(operator(best), record(f"{first}.lowest", f"{second}.highest"))


def record_monoid(random, kind, commutes):
    if len(kind.fields) == 2 and random.random() < 0.6:
        if found := entangled_monoid(random, kind, commutes):
            return found
    parts = [monoid(random, each, commutes) for each in kind.fields]
    labelled = list(zip(kind.labels, parts, strict=True))
    combined = kind.joined([f"{p.function} x.{label} y.{label}" for label, p in labelled], " =")
    prepared = kind.joined([f"{p.prepare} x.{label}" for label, p in labelled], " =")
    return Monoid(
        f"(\\(x: {kind}) (y: {kind}) -> {combined})",
        kind.joined([part.neutral for part in parts], " ="),
        f"(\\(x: {kind}) -> {prepared})",
    )


def array_monoid(random, kind, commutes):
    row = monoid(random, kind.row, commutes)
    function = f"(map2 {row.function})"
    if random.random() < 0.2:  # The same operator, in a form that is not evidently elementwise.
        function = (
            f"(\\(x: {kind}) (y: {kind}) -> "
            f"rotate (-1) (opaque ({function} (rotate 1 x) (rotate 1 y))))"
        )
    prepare = "id" if row.prepare == "id" else f"(map {row.prepare})"
    return Monoid(function, f"(replicate {kind.size} {row.neutral})", prepare)


def sum_monoid(random, kind, commutes):
    inner = monoid(random, kind.first, commutes)
    joined = f"#one ({inner.function} a b)"
    cases = f"case (#one a, #one b) -> {joined} case (#none, _) -> y case _ -> x"
    prepared = f"case #one a -> #one ({inner.prepare} a) case _ -> #none"
    return Monoid(
        f"(\\(x: {kind}) (y: {kind}) : {kind} -> match (x, y) {cases})",
        kind.zero(),
        f"(\\(x: {kind}) : {kind} -> match x {prepared})",
    )


def monoid(random, kind, commutes=False):
    make = {Scalar: scalar_monoid, Record: record_monoid, Array: array_monoid, Sum: sum_monoid}
    return make[type(kind)](random, kind, commutes)


def mixer(kind):
    """A function of two values of this type. It is not associative."""
    if isinstance(kind, Array):
        return f"(map2 {mixer(kind.row)})"
    if isinstance(kind, Record):
        body = kind.joined([f"{mixer(its)} x.{at} y.{at}" for at, its in kind.labelled()], " =")
    elif isinstance(kind, Sum):
        both = f"case (#one a, #one b) -> #one ({mixer(kind.first)} a b)"
        body = f"(match (x, y) {both} case (#none, _) -> y case _ -> x) : {kind}"
    elif kind == BOOL:
        return "(!=)"
    else:
        return f"(\\x y -> x * {'0.5' if kind.name in FLOATS else 3}{kind} + y)"
    return f"(\\(x: {kind}) (y: {kind}) -> {body})"
