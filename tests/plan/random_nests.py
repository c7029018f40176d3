#!/usr/bin/env python3
"""Planning must not change a result: interprets random nested programs before and after it.

Usage: random_nests.py ARRC FIRST_SEED COUNT [RUN_OPTIONS]...
Each RUN_OPTIONS is another way to run the programs, such as '--backend=cuda -d sim'.
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

REFERENCE = "--backend=interpreter --stop-after=elaborate"
PLANNED = ["--backend=interpreter --plan=cuda", "--backend=interpreter --plan=opencl"]
SECOND_VERSIONS = "--param=plan.version=2"
INPUTS = {"a": ("n", "m"), "b": ("n", "m", "k"), "c": ("n",), "d": ("m",), "e": ("k", "k")}
LAST_NONZERO = "(\\x y -> if y != 0 then y else x)"
COUNTED_MAXIMUM = (
    "(\\(x, i) (y, j) -> if x > y then (x, i) else if y > x then (y, j) else (x, i + j))"
)


def type_of(shape):
    return "".join(f"[{size}]" for size in shape) + "i64"


def zeros(shape):
    return f"(replicate {shape[0]} {zeros(shape[1:])})" if shape else "0i64"


def adder(shape):
    return f"(map2 {adder(shape[1:])})" if shape else "(+)"


def total(array, shape):
    return total(f"(flatten {array})", shape[1:]) if shape[1:] else f"(i64.sum {array})"


class Generator:
    """Expressions of a given shape. A scope maps names to shapes; `sizes` are those in scope."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0
        self.sizes = ["n", "m", "k", "n", "m", "3"]

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def size(self):
        return self.random.choice(self.sizes)

    def shape(self, least=0):
        return tuple(self.size() for _ in range(self.random.randint(least, 2)))

    def expression(self, scope, shape, fuel):
        if fuel <= 0:
            return self.leaf(scope, shape)
        forms = [self.binding, self.binding, self.branch, self.loop, self.reduction, self.row]
        forms += [self.convergence]
        if shape:
            forms += [self.slice_update, self.recurrence, self.concatenation]
            forms += [self.tabulation] * 5 + [self.shuffle]
            forms += [self.scan, self.update, self.scatter, self.histogram, self.rearrangement]
        else:
            forms += [self.arithmetic, self.reduction, self.irregular, self.filtered, self.growth]
        return "(" + self.random.choice(forms)(scope, shape, fuel - 1) + ")"

    def leaf(self, scope, shape):
        fitting = [name for name, its in scope.items() if its == shape]
        if fitting and self.random.random() < 0.7:
            return self.random.choice(fitting[-3:])
        if shape:
            return f"({self.tabulation(scope, shape, 0)})"
        name = self.random.choice(list(scope)[-6:])
        if not scope[name]:
            return f"({name} + {self.random.randint(0, 3)})"
        scalars = [v for v, its in scope.items() if not its][-3:]
        indices = ", ".join(f"{self.random.choice(scalars)} % {size}" for size in scope[name])
        empty = " || ".join(f"{size} == 0" for size in scope[name])
        return f"(if {empty} then 7 else {name}[{indices}])"

    def scalar(self, scope, fuel):
        return self.expression(scope, (), fuel // 3)

    def tabulation(self, scope, shape, fuel):
        index = self.name()
        body = self.expression({**scope, index: ()}, shape[1:], fuel)
        return f"tabulate {shape[0]} (\\{index} -> {body})"

    def binding(self, scope, shape, fuel):
        name, its = self.name(), self.shape()
        bound = self.expression(scope, its, fuel)
        return f"let {name} = {bound} in {self.expression({**scope, name: its}, shape, fuel)}"

    def branch(self, scope, shape, fuel):
        tested = self.random.choice(["s", self.scalar(scope, fuel)])
        arms = [self.expression(scope, shape, fuel) for _ in range(2)]
        return f"if {tested} % 2 == 0 then {arms[0]} else {arms[1]}"

    def loop(self, scope, shape, fuel):
        state, index = self.name(), self.name()
        first = self.expression(scope, shape, fuel // 2)
        count = self.random.choice(["s", "s", f"{self.scalar(scope, fuel)} % 3"])
        inner = {**scope, index: (), state: shape}
        if shape and self.random.random() < 0.5:
            body = self.update_of(state, inner, shape, fuel)
            return f"loop {state} = copy {first} for {index} < {count} do {body}"
        body = f"{adder(shape)} {state} {self.expression(inner, shape, fuel)}"
        return f"loop ({state}: {type_of(shape)}) = {first} for {index} < {count} do {body}"

    def convergence(self, scope, shape, fuel):
        """A while loop whose condition comes from a reduction."""
        state, count, clock = self.name(), self.name(), self.name()
        first = self.expression(scope, shape, fuel // 2)
        inner = {**scope, count: (), state: shape}
        if shape and self.random.random() < 0.3:
            step, unique = self.update_of(state, inner, shape, fuel), "*"
        else:
            step, unique = f"{adder(shape)} {state} {self.expression(inner, shape, fuel)}", ""
        params = f"({state}: {unique}{type_of(shape)}, {count}, {clock})"
        start = f"(copy {first}, 0, replicate (n + 1) 0)"
        test = f"i64.maximum {clock} < s * {self.random.randint(1, 3)}"
        ticked = f"map (+ 1) (reverse {clock})"
        return f"(loop {params} = {start} while {test} do ({step}, {count} + 1, {ticked})).0"

    def recurrence(self, scope, shape, fuel):
        """A loop that maps its array element by element."""
        state, index, element = self.name(), self.name(), self.name()
        first = self.expression(scope, shape, fuel)
        value = self.scalar({**scope, index: (), element: ()}, fuel)
        step = "(map " * len(shape) + f"(\\{element} -> {element} * 3 + {value})" + ")" * len(shape)
        return f"loop ({state}: {type_of(shape)}) = {first} for {index} < s do {step} {state}"

    def slice_update(self, scope, shape, fuel):
        """New rows from their own places, from the row before them, and from anywhere."""
        name, index, rest = self.name(), self.name(), shape[1:]
        array = self.expression(scope, shape, fuel // 2)
        others = {**scope, name: shape} if self.random.random() < 0.3 else scope
        row = self.expression({**others, index: ()}, rest, fuel)
        for place in self.random.sample([f"{index} + 1", f"{index} + 1", "0", index], 2):
            row = f"({adder(rest)} {name}[{place}] {row})"
        rows = f"tabulate ({shape[0]} - 1) (\\{index} -> {row})"
        updated = f"if {shape[0]} == 0 then {name} else {name} with [1:] = {rows}"
        return f"let {name} = copy {array} in {updated}"

    def concatenation(self, scope, shape, fuel):
        parts = [self.scan(scope, shape, fuel // 2), self.expression(scope, shape, fuel // 2)]
        self.random.shuffle(parts)
        joined = f"opaque (({parts[0]}) ++ ({parts[1]}))"
        return f"take {shape[0]} (rotate 1 ({joined}))"

    def operator(self, shape):
        if not shape:
            return self.random.choice(["(+)", LAST_NONZERO])
        if self.random.random() < 0.6:
            return adder(shape)
        kind = type_of(shape)
        nonzero = f"y != {zeros(shape)}"
        return f"(\\(x: {kind}) (y: {kind}) -> if {nonzero} then y else x)"

    def reduction(self, scope, shape, fuel):
        operands = self.expression(scope, (self.size(), *shape), fuel)
        return f"reduce {self.operator(shape)} {zeros(shape)} {operands}"

    def scan(self, scope, shape, fuel):
        operands = self.expression(scope, shape, fuel)
        return f"scan {self.operator(shape[1:])} {zeros(shape[1:])} {operands}"

    def row(self, scope, shape, fuel):
        size = self.size()
        array, index = self.expression(scope, (size, *shape), fuel), self.scalar(scope, fuel)
        return f"if {size} == 0 then {zeros(shape)} else ({array})[{index} % {size}]"

    def update_of(self, array, scope, shape, fuel):
        value = self.expression(scope, shape[1:], fuel)
        place = f"{self.scalar(scope, fuel)} % {shape[0]}"
        return f"if {shape[0]} == 0 then {array} else {array} with [{place}] = copy {value}"

    def update(self, scope, shape, fuel):
        name, array = self.name(), self.expression(scope, shape, fuel)
        return f"let {name} = copy {array} in {self.update_of(name, scope, shape, fuel)}"

    def shuffle(self, scope, shape, fuel):
        name, array = self.name(), self.expression(scope, shape, fuel)
        steps, inner = "", dict(scope)
        for _ in range(self.random.randint(1, 4)):
            read, places = self.name(), []
            for _ in range(2):
                places.append(", ".join(f"{self.scalar(inner, fuel)} % {size}" for size in shape))
            value = self.scalar({**inner, read: ()}, fuel)
            steps += f"let {read} = {name}[{places[0]}] let {name}[{places[1]}] = {value} "
            inner[read] = ()
        empty = " || ".join(f"{size} == 0" for size in shape)
        return f"let {name} = copy {array} in if {empty} then {name} else {steps}in {name}"

    def scatter(self, scope, shape, fuel):
        size, first, second = self.random.choice([shape[0], self.size()]), self.name(), self.name()
        places = f"(tabulate {size} (\\i -> {self.scalar(scope, fuel)} % 4 - i))"
        target = self.expression(scope, shape, fuel // 2)
        values = self.expression(scope, (size, *shape[1:]), fuel)
        pairs = f"(let t = {target} in zip t t) {places} (let t = {values} in zip t (reverse t))"
        both = f"{adder(shape)} {first} {second}"
        return f"let ({first}, {second}) = unzip (scatter {pairs}) in {both}"

    def histogram(self, scope, shape, fuel):
        size, row = self.size(), shape[1:]
        places = f"(map (% 5) {self.expression(scope, (size,), fuel // 2)})"
        values = self.expression(scope, (size, *row), fuel)
        if row and self.random.random() < 0.5:
            kind = type_of(row)
            operator = f"(\\(x: {kind}) (y: {kind}) -> rotate 1 (rotate (-1) ({adder(row)} x y)))"
        elif not row and self.random.random() < 0.5:
            bins = f"hist {COUNTED_MAXIMUM} (i64.lowest, 0) {shape[0]} {places}"
            return f"map (\\(x, i) -> x % 9 + i) ({bins} (map (\\x -> (x, 1)) {values}))"
        else:
            operator = adder(row)
        return f"hist {operator} {zeros(row)} {shape[0]} {places} {values}"

    def rearrangement(self, scope, shape, fuel):
        if shape[1:] and self.random.random() < 0.6:
            swapped = (shape[1], shape[0], *shape[2:])
            return f"transpose {self.expression(scope, swapped, fuel)}"
        function = self.random.choice(["reverse", "copy", "opaque", "rotate 1"])
        return f"{function} {self.expression(scope, shape, fuel)}"

    def arithmetic(self, scope, shape, fuel):
        left, right = (self.expression(scope, shape, fuel) for _ in range(2))
        return f"{left} {self.random.choice('+-*^')} {right}"

    def irregular(self, scope, shape, fuel):
        size = self.name()
        length = self.random.choice(["{} % 4", "i64.min 4 (i64.max 0 {})", "{} & 3"])
        length = length.format(self.scalar(scope, fuel))
        self.sizes += [size, size]
        inner = (size, *self.shape()[:1])
        array = self.expression({**scope, size: ()}, inner, fuel)
        del self.sizes[-2:]
        return f"let {size} = {length} in {total(f'(opaque {array})', inner)}"

    def filtered(self, scope, shape, fuel):
        array = self.expression(scope, (self.size(),), fuel)
        return f"i64.sum (scan (+) 0 (filter (\\x -> x % 3 != 0) {array}))"

    def growth(self, scope, shape, fuel):
        array = self.expression(scope, (self.size(),), fuel)
        step = self.random.choice(["xs ++ [i]", "filter (> i) xs", "iota (i64.sum xs % 6)"])
        return f"i64.sum (loop (xs: []i64) = {array} for i < s do {step})"

    def program(self):
        scope = {"s": (), **INPUTS}
        shape = self.shape(least=self.random.randint(0, 1))
        params = " ".join(f"({name}: {type_of(its)})" for name, its in scope.items())
        body = self.expression(scope, shape, self.random.randint(3, 5))
        return f"def main [n] [m] [k] {params} : {type_of(shape)} =\n  {body}\n"

    def value(self, extents):
        if 0 in extents:
            return f"empty({type_of(extents)})"
        if not extents:
            return f"{self.random.randint(-5, 9)}i64"
        return "[" + ",".join(self.value(extents[1:]) for _ in range(extents[0])) + "]"

    def arguments(self):
        extents = {size: self.random.choice([0, 1, 2, 3, 3, 4, 4, 5]) for size in "nmk"}
        arrays = [self.value([extents[size] for size in shape]) for shape in INPUTS.values()]
        return " ".join([f"{self.random.randint(0, 3)}i64", *arrays])


def run(arrc, options, path, arguments):
    command = [arrc, "run", "--quiet", "--verify-passes", *options.split(), str(path)]
    done = subprocess.run(command, input=arguments, text=True, capture_output=True, check=False)
    return done.stdout if done.returncode == 0 else f"status {done.returncode}: {done.stderr}"


def has_versions(arrc, path):
    command = [arrc, "--backend=cuda", "--emit=core", str(path)]
    return "#[versions]" in subprocess.run(command, text=True, capture_output=True).stdout


def check(arrc, seed, ways, path):
    generator = Generator(seed)
    program, arguments = generator.program(), generator.arguments()
    path.write_text(program)
    expected = run(arrc, REFERENCE, path, arguments)
    if ways is PLANNED and has_versions(arrc, path):
        ways = [*ways, f"{ways[0]} {SECOND_VERSIONS}"]
    for options in ways:
        found = run(arrc, options, path, arguments)
        if found != expected or expected.startswith("status"):
            print(f"seed {seed}, {options}\n{program}-- input {{ {arguments} }}")
            print(f"expected: {expected[-1500:]}\nfound: {found[-1500:]}")
            return False
    return True


def main():
    arrc, first, count = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "nest.arr"
        seeds = range(first, first + count)
        passed = sum(check(arrc, seed, sys.argv[4:] or PLANNED, path) for seed in seeds)
    print(f"{passed} of {count} programs agree")
    return passed != count


if __name__ == "__main__":
    sys.exit(main())
