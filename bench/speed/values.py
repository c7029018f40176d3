"""Arguments and results as NumPy arrays: the binary data format, and comparison."""

import math
import os
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Value = NDArray[Any]

TYPES: dict[str, np.dtype[Any]] = {
    "bool": np.dtype(np.bool_),
    **{f"{kind}{8 * size}": np.dtype(f"<{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)},
    **{f"f{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
TYPE_NAMES = {dtype: name for name, dtype in TYPES.items()}
HEADER = struct.Struct("<cBB4s")
PIECE = 1 << 20


def write_values(path: Path, values: list[Value]) -> None:
    with path.open("wb") as file:
        for value in values:
            file.write(HEADER.pack(b"b", 2, value.ndim, TYPE_NAMES[value.dtype].rjust(4).encode()))
            file.write(struct.pack(f"<{value.ndim}q", *value.shape))
            value.tofile(file)


def read_values(path: Path) -> list[Value]:
    values = []
    with path.open("rb") as file:
        while header := file.read(HEADER.size):
            mark, version, rank, name = HEADER.unpack(header)
            if (mark, version) != (b"b", 2):
                raise ValueError(f"{path} does not hold binary values")
            shape = struct.unpack(f"<{rank}q", file.read(8 * rank))
            elements = np.fromfile(file, TYPES[name.decode().strip()], math.prod(shape))
            values.append(elements.reshape(shape))
    return values


def distance(found: Value, expected: Value) -> float:
    """For floats, the largest difference over the largest magnitude; else the share that differ."""
    if found.shape != expected.shape:
        return math.inf
    if not found.size:
        return 0.0
    found, expected = found.reshape(-1), expected.reshape(-1)

    def compare(start: int) -> tuple[float, float]:
        ours, theirs = found[start : start + PIECE], expected[start : start + PIECE]
        if expected.dtype.kind != "f":
            return float(np.count_nonzero(ours != theirs)), 0.0
        largest = float(np.abs(ours - theirs).max())
        return math.inf if math.isnan(largest) else largest, float(np.abs(theirs).max())

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        differences, magnitudes = zip(*pool.map(compare, range(0, found.size, PIECE)), strict=True)
    if expected.dtype.kind != "f":
        return float(sum(differences) / found.size)
    return float(max(differences) / (max(magnitudes) or 1.0))


def error_of(found: list[Value], expected: list[Value]) -> float:
    if len(found) != len(expected):
        return math.inf
    return max(distance(ours, theirs) for ours, theirs in zip(found, expected, strict=True))
