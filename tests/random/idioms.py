"""Shapes that the optimiser or a kernel recognises, and near misses of them, as templates.

`$N` is the size of the array to make and `$M` another size. The rest is drawn anew at each use:

    $V $W      arrays of N and of M rows      $F $G   the same, which may be consumed
    $I $J      arrays of N and of M i64s      $R $S   a row; an i64
    $X         an [N][M] matrix of rows       $Y      an [M][N] one
    $f $g      functions to a row, from a row and from an i64
    $p         a test of a row                $mix    a function of two rows
    $op $cop   an operator with its neutral element, and one that commutes
    $in $cin   what makes an array fit to be their operands
    $T $C      the type of a row; an integer type to count in
"""

import re

from generator import anything, arrays, form, matrices, scalars
from model import I64, Array, array_of, shape_of
from operators import mixer
from updates import owned

PREFIXES = [
    "let xs = scan $op ($in $V) in tabulate $N (\\i -> if i == 0 then $R else xs[i - 1])",
    "let xs = scan $op ($in $V) in tabulate $N (\\i -> if i < 2 then $R else xs[i - 2])",
    "map2 $mix $V (rotate (-1) (scan $op ($in $V)))",
    "map2 (\\i x -> if i == 0 then $R else x) (iota $N) (rotate (-1) (scan $op ($in $V)))",
    "map2 $mix $V (reverse (scan $op ($in $V)))",
    "reverse (scan $op ($in (reverse $V)))",
    "let xs = scan $op ($in $V) in map ($mix (if $N == 0 then $R else xs[$N - 1])) xs",
    "let xs = $in $V in map ($mix (reduce $op xs)) (scan $op xs)",
    "take $N ([$R] ++ scan $op ($in $V))",
    "take $N (rotate 1 (opaque (scan $op ($in $W) ++ $F ++ $G)))",
    "map $g (scan (+) 0 (map (\\x -> i64.bool ($p x)) $V))",
]
RANKS = [
    "let xs = $V let ts = map (\\x -> i64.bool ($p x)) xs let rs = scan (+) 0 ts "
    "let total = i64.sum ts "
    "in scatter $F (map3 (\\t r i -> if t == 1 then r - 1 else total + i - r) ts rs (iota $N)) xs",
    "let xs = $V let ts = map (\\x -> i64.bool ($p x)) xs let rs = scan (+) 0 ts "
    "in scatter $F (map2 (\\t r -> if t == 1 then r - 1 else -1) ts rs) xs",
    "let xs = $V let ts = map $p xs let rs = scan (+) 0 (map i32.bool ts) in scatter $F (map3 "
    "(\\t r i -> if t then i64.i32 (r - 1) else $N - 1 - i + i64.i32 r) ts rs (iota $N)) xs",
    "let ts = map (& 1) $I let rs = scan (+) 0 ts let total = i64.sum (map (& 1) $I) "
    "let is = map3 (\\t r i -> if t == 1 then r - 1 else total + i - r) ts rs (iota $N) "
    "in scatter $F is (map $g is)",
    "let rs = map i64.$C (scan (+) 0 (map (\\x -> $C.i64 (x & 1)) $J)) "
    "in scatter $F rs (map $g rs)",
    "let ks = map (% 3) $I let rs = scan "
    "(\\(a, b, c) (x, y, z) -> (a + x, b + y, c + z)) (0, 0, 0) "
    "(map (\\x -> (i64.bool (x == 0), i64.bool (x == 1), i64.bool (x == 2))) ks) "
    "let (na, nb, _) = if $N == 0 then (0, 0, 0) else rs[$N - 1] in scatter $F (map2 "
    "(\\x (a, b, c) "
    "-> if x == 0 then a - 1 else if x == 1 then na + b - 1 else na + nb + c - 1) ks rs) $F",
    "let ts = map (\\x -> x & 1 == 0) $I let rs = scan (+) 0 (map $C.bool ts) "
    "let total = i64.sum (map i64.bool ts) let is = map3 (\\t r i -> if t then i64.$C r - 1 else "
    "total + i - i64.$C r) ts rs (iota $N) in map (.0) (opaque (scatter (replicate $N ($R, 0)) is "
    "(zip (map $g is) is)))",
    "let (xs, ys) = partition $p $V in (xs ++ ys) :> [$N]$T",
    "let (xs, ys, zs) = partition2 $p $p $V in (zs ++ xs ++ ys) :> [$N]$T",
    "(sort.u8.pairs (map u8.i64 $I) $V).1",
    "map (.1) (sort.by_bits (i32.i64 s * 2) (\\(key, _) -> u64.i64 key) (zip $I $V))",
]
CONCATENATIONS = [
    "take $N ($V ++ $W)",
    "drop $M ($W ++ $V) :> [$N]$T",
    "take $N (filter $p $W ++ $V)",
    "let is = map (% 7) $J ++ scan (+) 0 (map (& 1) $I) in scatter $F is (map $g is)",
    "let (is, xs, js, ys) = unzip4 (map2 (\\i x -> (2 * i, $f x, 2 * i + 1, $f x)) (iota $M) $W) "
    "in scatter $F (is ++ js) (xs ++ ys)",
    "let xs = $W let is = iota $M in "
    "scatter $F (sized (2 * $M) (map (* 2) is ++ map (\\i -> 2 * i + 1) is)) "
    "(sized (2 * $M) (xs ++ map $f xs))",
    "take $N (flatten (map (\\x -> [x, $f x]) $V))",
    "let xs = $V in map2 $mix (xs[i64.min 1 $N:] ++ xs[:i64.min 1 $N] :> [$N]$T) xs",
]
GATHERS = [
    "let xs = $W in map (\\i -> if $M == 0 then $R else xs[i % $M]) $I",
    "let xs = $W let (first, stride) = ($S % 3, $S % 3 - 1) let last = ($N - 1) * stride + first "
    "in if $N > 0 && last >= 0 && last < $M && first < $M "
    "then tabulate $N (\\i -> xs[i * stride + first]) else $V",
    "let xs = $V in take $N (map (\\i -> xs[i]) (filter (\\i -> $p xs[i]) (iota $N)) ++ xs)",
    "let is = opaque (map (% 200) $I) in map2 $mix (map $g is) (map $g (reverse is))",
    "let is = scan (+) 0 (map (% 3) $I) in map2 $mix (map $g is) (map $g (rotate 2 is))",
    "map $g (s..s + 3..<s + 3 * $N + 3)[:$N] :> [$N]$T",
    "replicate $N $R",
    "let xs = $W ++ [$R] let counts = map (& 7) $I in map2 (\\end count -> loop x = xs[0] "
    "for j < count do $mix x xs[(end - count + j) % ($M + 1)]) (scan (+) 0 counts) counts",
    "map (\\i -> $g [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3, 2, 3, 8, 4][i % 20]) $I",
    "map (\\x -> let xs = [x, $R, $R] with [1] = copy ($f x) in xs[$S % 3]) $V",
]
ACCUMULATORS = [
    "let is = map (% ($N + 1)) $J in spread $N $R is (map $g is)",
    "let xs = filter $p $W in hist $cop $N (map (% 5) (indices xs)) ($cin xs)",
    "map (\\(x, i) -> $g (i64.$C x + i64.i16 i)) (hist (\\(x, i) (y, j) -> "
    "if x > y then (x, i) else "
    "if y > x then (y, j) else (x, i + j)) ($C.lowest, 0) $N (map (% ($N + 1)) $J) "
    "(map (\\x -> ($C.i64 x % 5, i16.i64 x)) $J))",
    "let is = filter (> 2) $J in hist $cop $N is ($cin (map $g is))",
    "let is = $J let xs = $cin $W "
    "in map2 $mix (hist $cop $N is xs) (hist $cop $N (map (/ 2) is) xs)",
    "hist $cop $N (flatten (map (\\i -> map (+ i % 3) $J) $I)) ($cin (flatten $X))",
    "intrinsics.hist_stream ($cin $F) $cop "
    "(\\(acc: *intrinsics.acc ([$N]$T)) (i, x) -> loop acc for j < i % 3 do "
    "intrinsics.acc_write acc (i + j) x) (zip $J ($cin $W))",
    "let item = $g in intrinsics.scatter_stream $F "
    "(\\(acc: *intrinsics.acc ([$N]$T)) i -> if i % 3 == 0 then acc else "
    "intrinsics.acc_write (intrinsics.acc_write acc i (item i)) (i + 1) (item (i + 1))) $J",
]
# Any writer may win, but all of a value must be one writer's.
CLASHES = [
    "map (\\(i, j) -> $g (j - 3 * i)) "
    "(scatter (replicate $N (1, 0)) (map (% ($N + 1)) $J) (tabulate $M (\\i -> (i, 3 * i))))",
    "map (\\row -> $g (row[0] + row[1] - row[2])) (scatter (replicate $N [1, 2, 0]) "
    "(map (% ($N + 1)) $J) (tabulate $M (\\i -> [i, i * i, i + i * i])))",
    "map (\\(hit, _) -> $g (i64.bool hit)) "
    "(opaque (scatter (replicate $N (false, 0)) $J (tabulate $M (\\i -> (true, i)))))",
]
ROWS = [
    "map (\\xs -> reduce $op ($in xs)) $X",
    "map (\\xs -> reduce $op ($in xs)) (transpose $Y)",
    "map (\\xs -> reduce_comm $cop ($cin xs[i64.min 1 $M:])) $X",
    "map (\\xs -> reduce $op ($in (filter $p xs))) $X",
    "map (\\xs -> foldl $mix $R xs) $X",
    "let xs = opaque (copy (take ($N / 2) $X)) in tabulate $N (\\i -> loop x = $R for j < $M do "
    "if i < $N / 2 then $mix x xs[i, j] else x)",
    "map (\\xs -> reduce $op ($in "
    "(opaque (flatten (map (\\x -> scan $op ($in [x, $f x])) xs))))) $X",
    "let ys = $W in map (\\xs -> foldl $mix $R (reverse xs)) "
    "(map2 (\\i xs -> if i % 2 == 0 then map $f xs else map2 $mix ys xs) $I $X)",
    "map (\\xs -> foldr $mix $R (scan $op ($in xs))) $X",
    "map2 (\\i xs -> loop x = $R for j < $M do $mix x xs[(i + j * 3) % $M]) $I $X",
    "let ys = $W in map (\\x -> reduce $op ($in (map ($mix x) ys))) $V",
    "let ys = $W in map (\\x -> loop x for y in ys do $mix x y) $V",
    "let xs = $V in map ($mix (reduce $op ($in xs))) xs",
]
LOOPS = [
    "loop (xs: [$N]$T) = $F for _ < 9 do map2 $mix xs $V",
    "loop (xs: [$N]$T) = $V for i < s do map (\\x -> $mix x ($g i)) xs",
    "(loop (xs: [$N]$T, ys: [$N]$T) = ($V, $V) for _ < 8 do "
    "(map ($mix (reduce $op ($in ys))) xs, map2 $mix $V ys)).0",
    "map $g (loop (is: [$N]i64) = $I for _ < s do if $N == 0 then is else "
    "let top = reduce i64.max is[0] is in map (\\i -> (top - i) % 100 - 50) is)",
    "map $g (loop (is: [$N]i64) = $I for _ < s do let c = 2 * i64.sum is in "
    "scan (\\x y -> x + y + c * x * y) 0 is)",
    "let ys = $V in loop (xs: [$N]$T) = ys for _ < s * 2 do map2 $mix xs (reverse ys)",
    "(loop (xs: [$N]$T, clock) = ($V, replicate ($M + 1) 0) while i64.maximum clock < s * 2 do "
    "(map $f (rotate 1 xs), map (+ 1) (reverse clock))).0",
    "loop (xs: [$N]$T) = $V for bit < s do let (ys, zs) = partition "
    "(\\(i, _) -> i >> bit & 1 == 0) "
    "(zip $I xs) in map (.1) (ys ++ zs) :> [$N]$T",
]
# These give a row.
FOLDS = [
    "reduce $op ($in ($W ++ $V))",
    "reduce $op ($in (map $f (filter $p $W)))",
    "reduce $op ($in (scan $op ($in (filter $p $W))))",
    "reduce $op ($in (flatten $X))",
    "reduce $op ($in (flatten (transpose $X)))",
    "let xs = $W in $mix (reduce $op ($in xs)) (reduce_comm $cop ($cin (map $f xs)))",
    "$g (length (filter $p $W))",
    "$g (i64.bool (any $p $W) + 2 * i64.bool (all $p $W))",
    "let xs = $W in loop (x: $T) = $R for i < $M do $mix x xs[i]",
    "let xs = $W in loop (x: $T) = $R for _ < $M do $mix x xs[0]",
    "(loop (x: [2]$T) = [$R, $R] for i < s do [x[1], $mix x[0] ($g i)])[$S & 1]",
    "foldl $mix $R (loop (xs: []$T) = $W for i < s do xs ++ [$g i])",
    "foldl $mix $R (loop (xs: []$T) = $W for _ < s do filter $p (map $f xs))",
    "foldl $mix $R (loop (xs: []$T) = $W while length xs > 1 do "
    "map2 $mix (take (length xs / 2) xs) (take (length xs / 2) (reverse xs)))",
    "$g (i64.sum (loop xs = $J :> []i64 for _ < s do iota (i64.sum xs % 6)))",
    "foldl $mix $R (if $S % 2 == 0 then $W else filter $p $V)",
    "reduce $op ($in (flatmap' (\\(i, x) -> replicate (i % 3) x) (zip $J $W)).3)",
]
# Here `$M` is the second size of a matrix, and a row is what is within both.
MATRICES = [
    "map (\\xs -> scan $op ($in xs)) $X",
    "transpose (map (\\xs -> scan $op ($in xs)) (transpose $X))",
    "map (\\xs -> scan $op ($in xs)) (transpose $Y)",
    "map2 (\\i xs -> rotate i xs) $I $X",
    "map (\\xs -> let (ys, zs) = partition $p xs in (ys ++ zs) :> [$M]$T) $X",
    "map (\\xs -> hist $cop $M $J ($cin xs)) $X",
    "map (\\xs -> loop ys = copy xs for j < $M - 1 "
    "do ys with [j + 1] = copy ($mix ys[j] ys[j + 1])) $X",
    "let xs = flatten $X in tabulate_2d $N $M (\\i j -> "
    "$mix xs[i64.max 0 (i - 1) * $M + j] xs[i * $M + j])",
    "let xs = $X in unflatten (tabulate ($N * $M) (\\i -> $f xs[i / $M, i % $M]))",
    "let xs = flatten $Y in tabulate_2d $N $M (\\i j -> xs[j * $N + i])",
    "if $N * $M == 0 then $X else intrinsics.flat_index_2d (flatten $Y) 0 $N 1 $M $N",
    "if $N * $M == 0 then $X else unflatten "
    "(intrinsics.flat_update_2d (flatten (copy $X)) 0 1 $M $Y)",
    "let is = zip $J (map (% ($M + 1)) $J) in scatter_2d (copy $X) is (map "
    "(\\(i, j) -> $g (i - j)) is)",
    "reduce_by_index_2d (map (\\xs -> $cin xs) $X) $cop (zip $I (map (% 4) $I)) ($cin $V)",
    "loop xs = copy $X for i < $N - 1 do xs with [i + 1] = map2 $mix xs[i + 1] (reverse xs[i])",
    "loop xs = copy $X for j < $M do xs with [:, j] = map2 $mix xs[:, j] xs[:, (j + s) % $M]",
    "loop xs = copy $X for l < i64.min 4 (i64.min $N $M) do xs with [l + 1:, l + 1:] = "
    "tabulate_2d ($N - l - 1) ($M - l - 1) (\\i j -> "
    "$mix xs[l + 1 + i, l + 1 + j] ($mix xs[l, l + 1 + j] xs[l + 1 + i, l]))",
]
VECTORS = PREFIXES + RANKS + CONCATENATIONS + GATHERS + ACCUMULATORS + CLASHES + ROWS + LOOPS


def expand(g, scope, template, sizes, row, fuel):
    n, m = sizes
    # Any part may stand within a function or a loop of the template.
    outer = scope.repeated(1)
    inner = scope.repeated(scope.extents[n] + scope.extents[m])
    ordered, commuting = g.monoid(row), g.monoid(row, commutes=True)
    fuel -= template.count("$") // 8
    parts = {
        "N": lambda: n,
        "M": lambda: m,
        "V": lambda: g.expression(outer, Array(n, row), fuel),
        "W": lambda: g.expression(outer, Array(m, row), fuel),
        "F": lambda: owned(g, outer, Array(n, row), fuel // 2),
        "G": lambda: owned(g, outer, Array(m, row), fuel // 2),
        "I": lambda: g.small(outer, Array(n, I64), fuel),
        "J": lambda: g.small(outer, Array(m, I64), fuel),
        "X": lambda: g.expression(outer, array_of([n, m], row), fuel),
        "Y": lambda: g.expression(outer, array_of([m, n], row), fuel),
        "R": lambda: g.small(inner, row, fuel),
        "S": lambda: g.leaf(inner, I64),
        "f": lambda: g.function(inner, row, row, fuel // 2),
        "g": lambda: g.function(inner, I64, row, fuel // 3),
        "p": lambda: g.predicate(inner, row),
        "mix": lambda: mixer(row),
        "op": lambda: str(ordered),
        "cop": lambda: str(commuting),
        "in": lambda: f"map {ordered.prepare}",
        "cin": lambda: f"map {commuting.prepare}",
        "T": lambda: str(row),
    }
    template = template.replace("$C", g.pick(["i8", "u8", "i16", "i32", "i64"]))
    return re.sub(r"\$(\w+)", lambda found: parts[found[1]](), template)


def is_quadratic(template):
    return any(sign in template for sign in ["$X", "$Y", "let ys = $W"])


@form(arrays, 8)
def array_idiom(g, scope, kind, fuel):
    template = g.pick(VECTORS)
    other = g.size(scope, kind if is_quadratic(template) else kind.row)
    return expand(g, scope, template, (kind.size, other), kind.row, fuel)


@form(matrices, 4)
def matrix_idiom(g, scope, kind, fuel):
    return expand(g, scope, g.pick(MATRICES), shape_of(kind)[0][:2], kind.row.row, fuel)


@form(anything, 0.5)
def fold_idiom(g, scope, kind, fuel):
    template, size = g.pick(FOLDS), g.size(scope, kind)
    other = g.size(scope, Array(size, kind) if is_quadratic(template) else kind)
    return expand(g, scope, template, (other, size), kind, fuel)


@form(scalars, 2)
def scalar_idiom(g, scope, kind, fuel):
    return fold_idiom(g, scope, kind, fuel)
