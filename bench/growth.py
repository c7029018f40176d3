#!/usr/bin/env python3
"""Measures how arrc's time and memory grow when a program or a data file is ten times as large.

Programs are compiled with `--backend=cuda --library`, which runs no C compiler. Data is read by an
executable that does next to nothing with it. Times are CPU times, so other work matters little.
The exit status is 1 if anything fails, or grows more than 25 times.
"""

import argparse
import multiprocessing
import random
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from compile_time import Measure, chained_lets, chained_stencils, long_literal, measure, positive

FACTOR = 10
MOST_GROWTH = 25
LIMIT_SECONDS = 600
SHORTEST_SECONDS = 0.02  # Less is within the noise of starting a process.


def each(count: int, template: str, separator: str = "") -> str:
    """The template for each i from 1, with h for the one before."""
    return separator.join(template.format(i=i + 1, h=i) for i in range(count))


def chain(first: str, step: str) -> Callable[[int], str]:
    """Programs that apply a step to x0, and then to each result."""
    return lambda n: f"def main {first} =\n{each(n, '  let x{i} = ' + step + chr(10))}  in x{n}\n"


def definitions(n: int) -> str:
    steps = each(n, "def f{i} (x: i32) = f{h} x * 3 ^ {i}\n")
    return f"def f0 (x: i32) = x\n{steps}def main x = f{n} x\n"


def constants(n: int) -> str:
    steps = each(n, "def c{i} = map (^ {i}) c{h}\n")
    return f"def c0 = iota 100\n{steps}def main (i: i64) = c{n}[i]\n"


def modules(n: int) -> str:
    steps = each(n, "module m{i} = step m{h}\n")
    return (
        "module step (p: {val f : i32 -> i32}) = {def f x = p.f x * 3 + 1}\n"
        f"module m0 = {{def f (x: i32) = x}}\n{steps}def main x = m{n}.f x\n"
    )


def wide_record(n: int) -> str:
    fields, terms = each(n, "f{i} = x * {i}", ", "), each(n, "r.f{i}", " ^ ")
    return f"def main (x: i32) = let r = {{{fields}}} in {terms}\n"


def entry_points(n: int) -> str:
    return each(n, "entry e{i} (xs: []i32) = i32.sum (map (* {i}) xs)\n")


def long_match(n: int) -> str:
    return f"def main (x: i32) = match x\n{each(n, 'case {i} -> x * {h} ')}case _ -> 0\n"


def branches(n: int) -> str:
    return f"def main (x: i32) =\n{each(n, 'if x == {i} then 7 / (x - {h}) else ')}0\n"


def literal_branches(n: int) -> str:
    return f"def main (x: i32) =\n{each(n, 'if x == {i} then {h} else ')}0\n"


def kernel_branches(n: int) -> str:
    tests = each(n, "if x == {i} then xs[{h}] else ")
    return f"def main (xs: []i32) = map (\\x -> {tests}0) xs\n"


def conjunction(n: int) -> str:
    return f"def main (xs: []i32) = {each(n, 'xs[{i}] > 0 && (')}true{')' * n}\n"


def record_of_arrays(n: int) -> str:
    fields, terms = each(n, "f{i} = xs[{i}:]", ", "), each(n, "r.f{i}[0]", " ^ ")
    return f"def main (xs: []i32) = let r = {{{fields}}} in {terms}\n"


def table_of_pairs(n: int) -> str:
    return f"def main (i: i64) = [{each(n, '({i}, {h}.5)', ', ')}][i]\n"


def table_of_rows(n: int) -> str:
    return f"def main (i: i64) = [{each(n, '[{i}, -{h}, 7]', ', ')}][i]\n"


# For each, the usual size: a large program of its kind.
PROGRAMS: dict[str, tuple[int, Callable[[int], str]]] = {
    "lets": (5000, chained_lets),
    "definitions": (1000, definitions),
    "constants": (200, constants),
    "modules": (200, modules),
    "entry points": (50, entry_points),
    "fields": (500, wide_record),
    "array fields": (500, record_of_arrays),
    "cases": (500, long_match),
    "else ifs": (500, branches),
    "else ifs of literals": (3000, literal_branches),
    "else ifs in a map": (500, kernel_branches),
    "conjunctions": (500, conjunction),
    "parentheses": (1000, lambda n: f"def main (x: i32) = {'(x * 3 ^ ' * n}x{')' * n}\n"),
    "compositions": (500, lambda n: f"def main (x: i32) = (id{each(n, ' >-> (^ {i})')}) x\n"),
    "indexings": (500, chain("(xs: []i64) (x0: i64)", "xs[x{h} + {i}]")),
    "updates": (2000, chain("(x0: *[]i32)", "x{h} with [{i}] = x{h}[{h}] + 1")),
    "maps": (200, chain("(x0: []i32)", "map (\\x -> x * 3 ^ {i}) x{h}")),
    "scans": (30, chain("(x0: []i32)", "scan (+) 0 x{h}")),
    "filters": (30, chain("(x0: []i32)", "filter (!= {i}) x{h}")),
    "stencils": (30, chained_stencils),
    "loops": (200, chain("(x0: i32)", "loop s = x{h} for j < {i} do s * 3 + j")),
    "literal elements": (100_000, long_literal),
    "literal pairs": (10_000, table_of_pairs),
    "literal rows": (10_000, table_of_rows),
    "string bytes": (100_000, lambda n: f'def main (i: i64) = "{"arr, " * (n // 5)}"[i]\n'),
}

READER = "entry main (xs: []f32) = xs[0]\nentry table (xs: [][]f32) = xs[0, 0]\n"
USUAL_FLOATS = 1_000_000
COLUMNS = 10


def floats(count: int) -> list[str]:
    generator = random.Random(1)
    return [f"{generator.random():.6f}" for _ in range(count)]


def as_text(count: int) -> bytes:
    return f"[{', '.join(floats(count))}]\n".encode()


def as_csv(count: int) -> bytes:
    cells = floats(count)
    return "".join(
        ",".join(cells[i : i + COLUMNS]) + "\n" for i in range(0, count, COLUMNS)
    ).encode()


def as_binary(count: int) -> bytes:
    return b"b\2\1 f32" + struct.pack("<q", count) + bytes(4 * count)


def as_fortran_npy(count: int) -> bytes:
    header = (
        f"{{'descr': '>f4', 'fortran_order': True, 'shape': ({count // COLUMNS}, {COLUMNS})}}\n"
    )
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + bytes(4 * count)


DATA: dict[str, tuple[str, Callable[[int], bytes]]] = {
    "text floats": ("main", as_text),
    "CSV floats": ("table", as_csv),
    "binary floats": ("main", as_binary),
    "Fortran .npy floats": ("table", as_fortran_npy),
}


def write_input(name: str, size: int, path: Path) -> None:
    path.write_bytes(DATA[name][1](size) if name in DATA else PROGRAMS[name][1](size).encode())


def prepare(name: str, size: int, path: Path) -> None:
    # In a process of its own: a child's peak memory is never below its parent's.
    writer = multiprocessing.Process(target=write_input, args=(name, size, path))
    writer.start()
    writer.join()


def show(result: Measure | str) -> str:
    if isinstance(result, str):
        return f"{result:>20}"
    return f"{result.cpu_seconds:10.3f} s{result.megabytes:5.0f} MB"


def report(name: str, usual: int, path: Path, command: list[str], runs: int) -> bool:
    """Prints a row, and leaves the larger input at `path`. False if it is too steep."""
    results = []
    for size in usual, usual * FACTOR:
        prepare(name, size, path)
        results.append(measure(command, runs, LIMIT_SECONDS))
    small, large = results
    print(f"{name:20}{usual:10,}{show(small)}{show(large)}", end="")
    if isinstance(small, str) or isinstance(large, str):
        print(flush=True)
        return False
    time_growth = large.cpu_seconds / max(small.cpu_seconds, SHORTEST_SECONDS)
    memory_growth = large.megabytes / small.megabytes
    print(f"{time_growth:8.1f}{memory_growth:8.1f}", flush=True)
    return max(time_growth, memory_growth) <= MOST_GROWTH


def report_peer(options: argparse.Namespace, work: Path, data: Path) -> None:
    subprocess.run([options.peer, "c", work / "reader.fut", "-o", work / "peer"], check=True)
    theirs = measure([str(work / "peer")], options.runs, LIMIT_SECONDS, data)
    print(f"{'  with the peer':50}{show(theirs)}", flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the rows to measure (all)")
    parser.add_argument("--arrc", default="build/arrc", help="the compiler (%(default)s)")
    parser.add_argument("--backend", default="cuda", help="to compile for (%(default)s)")
    parser.add_argument("--peer", metavar="FUTHARK", help="also read the text floats with this")
    parser.add_argument("--runs", type=positive, default=3, help="of each (%(default)s)")
    options = parser.parse_args()
    for name in set(options.names) - {*PROGRAMS, *DATA}:
        parser.error(f"there is no row {name}; they are: {', '.join([*PROGRAMS, *DATA])}")
    return options


def main() -> int:
    options = parse_options()
    print(f"{'':20}{'usual size':>10}{'at that':>20}{'at ten times':>20}{'time':>8}{'memory':>8}")
    is_linear = True
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        program, data, reader = work / "program.arr", work / "data", work / "reader"
        compiler = [options.arrc, f"--backend={options.backend}", "--library", str(program)]
        (work / "reader.fut").write_text(READER)
        subprocess.run([options.arrc, "--backend=c", work / "reader.fut"], check=True)
        for name in options.names or [*PROGRAMS, *DATA]:
            if name in PROGRAMS:
                is_linear &= report(name, PROGRAMS[name][0], program, compiler, options.runs)
                continue
            command = [str(reader), "-e", DATA[name][0], str(data)]
            is_linear &= report(name, USUAL_FLOATS, data, command, options.runs)
            if options.peer and name == "text floats":
                report_peer(options, work, data)
    return int(not is_linear)


if __name__ == "__main__":
    sys.exit(main())
