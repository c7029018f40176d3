"""Arguments and results, in the binary format that executables read and write."""

import functools
import math
import random
import struct

from model import BOOL, FLOATS, shape_of

CODES = dict(
    zip("i8 u8 i16 u16 i32 u32 i64 u64 f16 f32 f64 bool".split(), "bBhHiIqQefd?", strict=True)
)
PERIOD = 2053  # A prime, so that no tile's data is that of another.
STYLES = ["mixed"] * 4 + ["ties", "runs"]


def draw_scalar(draw, kind, style):
    if kind == BOOL:
        return draw.random() < (0.9 if style == "ties" else 0.5)
    if style == "ties":
        return draw.randrange(4)
    if kind.name in FLOATS:
        return draw.randint(-40, 80) / 4
    bits, is_signed = int(kind.name[1:]), kind.name[0] == "i"
    lowest = -(is_signed << (bits - 1))
    if draw.random() < 0.12:
        return lowest + draw.choice([draw.getrandbits(bits)] * 4 + [0, (1 << bits) - 1])
    return draw.randint(-5 * is_signed, 20)


@functools.cache
def stock(kind, style):
    """Every array is cut from one of these, since drawing its elements costs more than a run."""
    draw, items = random.Random(f"{kind} {style}"), []
    while len(items) < PERIOD:
        items += [draw_scalar(draw, kind, style)] * (draw.randint(1, 70) if style == "runs" else 1)
    return struct.pack(f"<{PERIOD}{CODES[kind.name]}", *items[:PERIOD])


def header(element, shape):
    return struct.pack(
        f"<cBB4s{len(shape)}q", b"b", 2, len(shape), b"%4s" % element.encode(), *shape
    )


def number(value):
    return header("i64", []) + struct.pack("<q", value)


def random_array(draw, kind, extents):
    sizes, element = shape_of(kind)
    shape, items = (
        [int(extents.get(size, size)) for size in sizes],
        stock(element, draw.choice(STYLES)),
    )
    width = len(items) // PERIOD
    start, length = draw.randrange(PERIOD) * width, math.prod(shape) * width
    return (
        header(element.name, shape) + (items * (length // len(items) + 2))[start : start + length]
    )


def decoded(data):
    """The type, shape and elements of each value. Zeros have no sign, which `min` and `max` leave
    open, and NaNs no payload."""
    values, at = [], 0
    while at < len(data):
        rank, element = data[at + 2], data[at + 3 : at + 7].decode().strip()
        shape = struct.unpack_from(f"<{rank}q", data, at + 7)
        layout = f"<{math.prod(shape)}{CODES[element].replace('?', 'B')}"
        items = struct.unpack_from(layout, data, at + 7 + 8 * rank)
        values.append((element, shape, [x if x == x else "nan" for x in items]))
        at += 7 + 8 * rank + struct.calcsize(layout)
    return values


def difference(expected, found):
    """Says where two lists of values first differ, if they do."""
    if expected == found:
        return None
    for place, (left, right) in enumerate(zip(decoded(expected), decoded(found), strict=True)):
        if left[:2] != right[:2]:
            return f"result {place} is {right[0]} {right[1]}, not {left[0]} {left[1]}"
        wrong = [i for i, (x, y) in enumerate(zip(left[2], right[2], strict=True)) if x != y]
        if wrong:
            shown = slice(wrong[0], wrong[0] + 6)
            where = f"result {place} of shape {left[1]} has {len(wrong)} wrong"
            return f"{where}; from {wrong[0]} it is {right[2][shown]}, not {left[2][shown]}"
    return None
