#!/usr/bin/env python3
"""Checks that leave their loops fail for exactly the inputs that have a subscript out of bounds.

Usage: moved_checks.py ARRC
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

CASES = 400
LONGEST = 12
PROGRAM = """entry {name} (n: {t}) (m: {t}) (first: {t}) (a: {t}) (b: {t}) (xs: []i32) =
  loop sum = 0 for i < n do loop sum for j < m do sum + xs[first + i * a - j * b]
"""


def number(source, bits):
    """Small, or so large that its multiples wrap round to small numbers."""
    large = source.choice([0, 0, 0, 0, 0, 1, 2, 3]) << (bits - 2)
    return wrapped(large + source.randint(-3, 3), bits)


def wrapped(value, bits):
    return (value + (1 << (bits - 1))) % (1 << bits) - (1 << (bits - 1))


def case(source, bits):
    n, m, length = source.randint(-1, 5), source.randint(-1, 5), source.randint(1, LONGEST)
    first, a, b = source.randint(-1, length), number(source, bits), number(source, bits)
    subscripts = [wrapped(first + i * a - j * b, bits) for i in range(n) for j in range(m)]
    outside = sorted({at for at in subscripts if not 0 <= at < length})
    arguments = " ".join(f"{value}i{bits}" for value in (n, m, first, a, b))
    expected = (
        f"error: index .({'|'.join(map(str, outside))}). out of bounds"
        if outside
        else f"output {{ {sum(subscripts)} }}"
    )
    return f"-- input {{ {arguments} {list(range(length))} }} {expected}\n"


def main():
    source = random.Random(1)
    text = "-- ==\n-- structure gpu { kernel_assert 0 }\n"
    for bits in (8, 32, 64):
        name = f"with_i{bits}"
        text += f"\n-- ==\n-- entry: {name}\n" + "".join(case(source, bits) for _ in range(CASES))
        text += PROGRAM.format(name=name, t=f"i{bits}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "checks.arr"
        path.write_text(text)
        return subprocess.call([sys.argv[1], "test", "--backend=interpreter", path])


if __name__ == "__main__":
    sys.exit(main())
