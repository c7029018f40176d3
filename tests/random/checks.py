"""Programs whose checks may fail. Every checked value reaches a result, so the optimiser can drop
none, and exactly the same inputs must fail on every backend."""

from integers import NEAR_GUARDS, guard, term, test

# An i64 that needs a check of `P`, and the size that it should be below. `E` is c's element type.
RISKS = [
    *[("i64.E c[P]", "n")] * 3,
    ("i64.E (reverse c)[P]", "n"),
    ("i64.E (rotate 1 c)[P]", "n"),
    ("i64.E (c ++ c)[P]", "(n + n)"),
    ("i64.E c[::2][P]", "(n / 2)"),
    ("(map i64.E c)[P]", "n"),
    ("(iota m)[P]", "m"),
    ("i64.E c[i32.i64 P]", "n"),
    ("i64.A a[i, P]", "m"),
    ("i64.A a[P, j]", "n"),
    ("i64.A (transpose a)[P, i]", "m"),
    ("i64.A (flatten a)[P]", "(n * m)"),
    ("i64.sum (map i64.E c[opaque P:])", "n"),
    ("i64.sum (map i64.E c[i:opaque P])", "n"),
    ("i64.sum (map i64.A (copy a[i] with [P] = a[i, 0]))", "m"),
    ("1000 / (P - 3)", "3"),
    ("i64.u8 (200 % u8.i64 (P + 1))", "255"),
    ("assert (P != m) (j + 1)", "m"),
]
CHECKED_ROWS = "tabulate n (\\i -> let j = 0 in assert (ITEM != s + 3) (tabulate (m + 1) (+ i)))"
# Where `ITEM` stands: under every i below n and j below m.
SETTINGS = [
    *["tabulate_2d n m (\\i j -> ITEM)"] * 3,
    "tabulate_2d m n (\\j i -> ITEM)",
    "tabulate n (\\i -> i64.sum (tabulate m (\\j -> ITEM)))",
    "tabulate m (\\j -> i64.sum (tabulate n (\\i -> ITEM)))",
    "i64.sum (flatten (tabulate_2d n m (\\i j -> ITEM)))",
    "tabulate n (\\i -> scan (+) 0 (tabulate m (\\j -> ITEM)))",
    "scan (+) 0 (flatten (tabulate_2d n m (\\i j -> ITEM)))",
    "filter (> 2) (flatten (tabulate_2d n m (\\i j -> ITEM)))",
    "let xs = flatten (tabulate_2d n m (\\i j -> ITEM)) in hist (+) 0 5 (map (% 5) xs) xs",
    "tabulate n (\\i -> let xs = tabulate m (\\j -> ITEM) in map (+ i64.sum xs) xs)",
    "tabulate n (\\i -> loop x = 0 for j < m do x * 3 + ITEM)",
    "tabulate n (\\i -> (loop (x, j) = (0, 0) while j < m do (x + ITEM, j + 1)).0)",
    "tabulate n (\\i -> i64.sum (tabulate (i % (m + 1)) (\\j -> ITEM)))",
    "loop x = 0 for i < n do loop x for j < m do x * 3 + ITEM",
    "loop xs = iota m for i < n do map2 (\\j x -> x * 3 + ITEM) (iota m) xs",
    "loop xs = iota n for i < n do xs with [i] = i64.sum (tabulate m (\\j -> ITEM))",
    f"i64.sum (flatten ({CHECKED_ROWS}))",
    f"map i64.sum (transpose ({CHECKED_ROWS}))",
    "tabulate_2d n k (\\i l -> i64.sum (tabulate m (\\j -> ITEM * i64.F e[j, l])))",
]
AFFINE = ["i", "j", "s", "n", "m", "1", "2", "i * m", "j * s", "i / 2", "i64.min j 2", "i * j"]


def checked_result(g, scope):
    elements = {name: str(kind).split("]")[-1] for name, kind in scope.values}
    inner, place = scope.with_index("i", "n").with_index("j", "m"), g.name()
    risk, size = g.pick(RISKS)
    if g.chance(0.5):
        value = f"{g.pick(AFFINE)} {g.pick('++-')} {g.pick(AFFINE)}"
    else:
        value = term(g, inner, g.pick([1, 2]))
    edges = ["true", "true", "j > 0", "i < n - 1 && j < m - 1", "i > 0 && j > s"]
    tested = g.pick([g.pick(edges), test(g, inner, 0), *[guard(g, NEAR_GUARDS, place, size)] * 2])
    item = f"(let {place} = {value} in if {tested} then {risk.replace('P', place)} else 0)"
    text = g.pick(SETTINGS).replace("ITEM", item)
    for letter, name in {"A": "a", "E": "c", "F": "e"}.items():
        text = text.replace(f"i64.{letter}", f"i64.{elements[name]}")
    return text
