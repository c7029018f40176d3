#!/usr/bin/env python3
"""Checks the derivatives of random functions: reverse mode against forward mode, and that against
central differences. Each also has to compile for CUDA."""

import argparse
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# Operators and their neutral elements. Those of the first list commute.
COMMUTING = [
    "(+) 0",
    "(*) 1",
    "f64.max f64.lowest",
    "f64.min f64.highest",
    "(\\p q -> p + q + p * q) 0",
    "(\\p q -> if p < q then q else p) (-1e9)",
]
ORDERED = [*COMMUTING, "(\\p q -> if q == 1e9 then p else q) 1e9"]
# Reads in a nest over i, j and k, whose adjoints the `sum-emits` pass may turn into reductions.
FACTORS = [
    *["left[i, j]", "left[k, j]", "right[j, k]", "right[j, i]", "right[0, k]", "w[k]", "w[i]"],
    *["w[0]", "w[(i + k) % n]", "w[n - 1 - k]", "w[j % n]", "(reverse w)[k]", "f64.i64 (j - k)"],
    *["(flatten left)[k * m + j]", "(transpose left)[j, k]", "f64.sum left[k]", "left[k, k % m]"],
]
WORDS = {"ordered": ORDERED, "commuting": COMMUTING, "factor": FACTORS}

HELPERS = """
def at [n] (xs: [n]f64) (i: i64) = if n == 0 then 0.5 else xs[i % n]
def affine (a: f64, b: f64) (c, d) = (a * c, b * c + d)
def triangular (a: f64, b: f64, c: f64) (d, e, f) = (a * d, a * e + b * f, c * f)
def restart (f, x: f64) (g, y) = (f || g, if g then y else x * y)
def complex (a: [2]f64) (b: [2]f64) = [a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]]
def deepen (k: i64) (x: f64) (y: f64) : f64 =
  if k <= 0 then x else f64.sin (deepen (k - 1) y x) * y + x
def halves [n] (xs: [n]f64) : f64 =
  if n <= 1 then at xs 0 else f64.sin (halves xs[:n / 2]) * halves xs[n / 2:] + xs[0]
def thinned [n] (k: i64) (xs: [n]f64) : []f64 =
  if k <= 0 then xs else map (* at xs k) (thinned (k - 1) (xs[::2] ++ [f64.cos (at xs 1)]))
def bumped [n] (k: i64) (xs: *[n]f64) : *[n]f64 =
  if k <= 0 || n == 0 then xs else bumped (k - 1) (xs with [k % n] = f64.sin (at xs (k + 1)))
def repeated [n] (f: [n]f64 -> [n]f64) (k: i64) (xs: [n]f64) : [n]f64 =
  if k <= 0 then xs else f (repeated f (k - 1) xs)
def fanned (k: i64) (xs: []f64) : f64 =
  if k <= 0 then at xs 2 else f64.sum (tabulate 2 (\\i -> at xs i * fanned (k - 1 - i) xs))
"""

# $a is an array of n, $x a scalar, $i an index, $k a count and $p an array of m places. A capital
# may also use the names that are bound before it: the array w, the scalar v, the indices i and j.
ARRAYS = [
    "tabulate n (\\i -> $X)",
    "map (\\v -> f64.sin (v + $X)) $a",
    "let w = $a in $A",
    "let v = $x in $A",
    "rotate $i $a",
    "reverse $a",
    "if $i % 2 == 0 then $a else $a",
    "scan $ordered (map f64.sin $a)",
    "map (.1) (scan affine (1, 0) (zip (map f64.sin $a) $a))",
    "map (.1) (scan triangular (1, 0, 1) (zip3 (map f64.cos $a) $a (map f64.sin $a)))",
    "map (.1) (scan restart (false, 1) (zip (map (\\k -> k % 3 == 1) (iota n)) (map f64.cos $a)))",
    "map (.[1]) (scan complex [1, 0] (map (\\v -> [f64.cos v, f64.sin $X]) $a))",
    "map (.[0]) (scan (map2 (*)) [1, 1] (map (\\v -> [f64.cos v, v]) $a))",
    "scatter (copy $a) $p (tabulate m (\\i -> $X))",
    "reduce_by_index (copy $a) $commuting $p (tabulate m (\\i -> f64.sin $X))",
    "reduce_by_index (map f64.cos $a) $commuting $p (tabulate m (\\i -> f64.sin $X))",
    "map (.[0]) (reduce_by_index (map (\\e -> [e, 1]) $a) complex [1, 0] $p"
    " (tabulate m (\\i -> [f64.sin $X, 0.5])))",
    "map (.0) (reduce_by_index (copy (zip $a $a))"
    " (\\(p, q) (r, s) -> (p * r - q * s, p * s + q * r)) (1, 0) $p"
    " (tabulate m (\\i -> (f64.sin $X, 0.25))))",
    "intrinsics.hist_stream (copy $a) $commuting (\\(acc: *intrinsics.acc ([n]f64)) i ->"
    " loop acc for j < $k do"
    " if $I % 3 == 0 then acc else intrinsics.acc_write acc $I (f64.sin $X)) (iota m)",
    "loop w = $a for i < $k do map f64.sin $A",
    "(loop (w: [n]f64, i) = ($a, 0i64) while i < $k do (map f64.sin $A, i + 1)).0",
    "loop u = copy $a for i < n do u with [i] = f64.sin (at u $I * $X)",
    "loop u = copy $a for i < $k do scatter u $P (tabulate m (\\k -> f64.sin (at u k) * $X))",
    "loop u = copy $a for i < $k do"
    " reduce_by_index u $commuting $P (tabulate m (\\k -> f64.sin (at u k + f64.i64 k)))",
    "map f64.sum (transpose (tabulate_2d $k n (\\i j -> $X)))",
    "let w = $a in tabulate n (\\i -> f64.sum (tabulate n (\\j -> w[j] * w[i] * $X)))",
    "let w = $a in let grid = tabulate_2d n m (\\i j -> $X)"
    " in map (\\r -> f64.sum (map2 (\\s e -> e * f64.sin (f64.sum (map2 (*) r s))) grid w)) grid",
    *[
        "let left = opaque (tabulate_2d n m (\\i j -> $X)) let right = opaque (tabulate_2d m n"
        " (\\i j -> $X)) let w = $a in tabulate n (\\i -> f64.sin (f64.sum (tabulate m (\\j ->"
        f" {outer} (f64.sum (tabulate n (\\k -> $factor * $factor * $factor)))))))"
        for outer in ["id", "f64.sin", "(* left[i, j])", "(\\s -> if i < j then s else s * s)"]
    ],
    "bumped $k (copy $a)",
    "repeated (\\w -> map f64.sin $A) $k $a",
    "vjp (\\w -> f64.sin $X) $a 1",
    "jvp (\\w -> $A) $a $a",
]
SCALARS = [
    "at $a $i",
    "f64.sin ($x * $x)",
    "$x + $x / 3",
    "if $i % 3 == 0 then $x else $x",
    "f64.sin (reduce $ordered ($a ++ [0.1]))",
    "f64.sin (f64.sum (tabulate $k (\\j -> $X)))",
    "f64.sin (f64.sum (filter (> 0.1) $a))",
    "(reduce affine (1, 0) (zip (map f64.sin $a) $a)).1",
    "loop v = $x for j < $k do f64.sin (v * $X)",
    "deepen $k $x $x",
    "halves $a",
    "f64.sum (thinned $k $a)",
    "fanned $k $a",
]
BINDERS = ["\\{} ", " {} ->", "let {} =", "loop {} =", "for {} <", "({}: [n]f64, i)", "f64, {}) ="]

# A step of the differences may cross a kink, so one of two sizes has to agree.
CHECK = """
def near (within: f64) (x: f64) (y: f64) = f64.abs (x - y) <= within * (1 + f64.abs x + f64.abs y)
def dot xs ys = f64.sum (map2 (*) xs ys)
def check (n: i64) (m: i64) =
  let xs = tabulate n (\\i -> f64.sin (f64.i64 (i * i + 1) * 1.37))
  let direction = tabulate n (\\i -> f64.cos (f64.i64 i * 2.1))
  let weights = tabulate n (\\i -> 1 + f64.i64 i / 7)
  let moved by = dot weights (f m (map2 (\\x d -> x + by * d) xs direction))
  let forward = dot weights (jvp (f m) xs direction)
  let (ys, adjoint) = vjp2 (f m) xs weights
  in (near 1e-9 (dot weights ys) (moved 0),
      near 1e-9 (dot adjoint direction) forward,
      any (\\step -> near 1e-4 ((moved step - moved (-step)) / (2 * step)) forward) [1e-6, 1e-8])
entry main (ns: []i64) (ms: []i64) = unzip3 (#[sequential_outer] map2 check ns ms)
"""
SIZES = "[5, 3, 1, 0] [3, 7, 0, 2]"


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def index(self, names):
        terms = ["1", "2", "n", "m", *[name for name in "ij" if name in names] * 4]
        form = self.random.choice(["{}", "{}", "({} + {})", "({} * {} - 1)"])
        return form.format(*self.random.choices(terms, k=2))

    def leaf(self, kind, names):
        array = self.random.choice(["xs", *["w"] * 2 * ("w" in names)])
        if kind == "a":
            return array
        return self.random.choice([f"(at {array} {self.index(names)})", *["v"] * ("v" in names)])

    def hole(self, kind, names, depth):
        if kind in "ax":
            if depth <= 0 or self.random.random() < 0.25:
                return self.leaf(kind, names)
            return self.fill(self.random.choice(ARRAYS if kind == "a" else SCALARS), names, depth)
        if kind == "k":
            return self.random.choice(["2i64", "(m % 4)", f"({self.index(names)} % 3i64)"])
        if kind == "p":
            return f"(tabulate m (\\k -> (k * {self.index(names)} + k / 2) % (n + 2) - 1))"
        return f"({self.index(names)} : i64)"

    def fill(self, template, names, depth):
        template = re.sub(r"\$(\w\w+)", lambda word: self.random.choice(WORDS[word[1]]), template)
        first, *pieces = template.split("$")
        text = seen = first
        for piece in pieces:
            bound = {name for name in "wvij" if any(b.format(name) in seen for b in BINDERS)}
            visible = names | bound if piece[0].isupper() else names
            text += self.hole(piece[0].lower(), visible, depth - 1) + piece[1:]
            seen += piece[1:]
        return f"({text})"

    def program(self):
        body = self.fill(self.random.choice(ARRAYS), set(), self.random.choice([2, 2, 3]))
        return f"def f [n] (m: i64) (xs: [n]f64) : [n]f64 =\n  {body}\n"


def fault_of(arrc, source):
    def call(options, text=""):
        command = [arrc, *options, "--verify-passes", source]
        done = subprocess.run(command, input=text, text=True, capture_output=True, timeout=120)
        return done.stdout + (f"status {done.returncode}: {done.stderr}" if done.returncode else "")

    found = call(["run", "--quiet", "--backend=interpreter"], SIZES)
    if "false" in found or "status" in found or "true" not in found:
        return found
    return call(["--backend=cuda", "--library", "-o", source.with_suffix("")])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arrc")
    parser.add_argument("first", type=int, help="seed")
    parser.add_argument("count", type=int)
    parser.add_argument("--keep", type=Path, default=Path("random-faults"), help="for what differs")
    options = parser.parse_args()
    faults = 0
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "gradient.arr"
        for seed in range(options.first, options.first + options.count):
            function = Generator(seed).program()
            source.write_text(HELPERS + function + CHECK)
            if fault := fault_of(options.arrc, source):
                faults += 1
                options.keep.mkdir(parents=True, exist_ok=True)
                kept = options.keep / f"gradient-{seed}.arr"
                kept.write_text(source.read_text())
                print(f"seed {seed}: kept as {kept}\n{function}{fault[-700:]}", flush=True)
    print(f"{options.count - faults} of {options.count} programs agree")
    return faults > 0


if __name__ == "__main__":
    sys.exit(main())
