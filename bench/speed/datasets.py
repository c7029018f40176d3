"""The benchmark's programs, and the datasets that their test blocks describe."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .values import TYPES, Value

BENCH = Path(__file__).resolve().parent.parent
FOLDERS = ("workloads", "polybench")
CASE = re.compile(r'^-- "(cpu|gpu)([^"]*)" [\w ]*?(script )?(?:random )?input \{(.*)\}$', re.M)
ARRAY = re.compile(r"((?:\[\d+\])+)(\w+)")
SCALAR = re.compile(r"(-?[\d.]+)([iuf]\d+)?")


@dataclass(frozen=True)
class Dataset:
    source: Path
    variant: str
    generator: str | None  # The entry point that makes the arguments from the words, if any.
    words: tuple[str, ...]

    @property
    def program(self) -> str:
        return self.source.stem

    @property
    def name(self) -> str:
        return self.program + self.variant

    @property
    def group(self) -> str:
        return self.source.parent.name


def sources() -> list[Path]:
    return [path for folder in FOLDERS for path in sorted((BENCH / folder).glob("*.arr"))]


def datasets_of(source: Path, size: str) -> list[Dataset]:
    found = []
    for tag, variant, script, text in CASE.findall(source.read_text()):
        words = text.split()
        if tag == size:
            generator = words.pop(0) if script else None
            found.append(Dataset(source, variant, generator, tuple(words)))
    if not found:
        raise ValueError(f'{source} has no "{size}" dataset')
    return found


def random_array(random: np.random.Generator, shape: list[int], element: str) -> Value:
    dtype = TYPES[element]
    if dtype.kind == "f":
        return np.asarray(random.random(shape, dtype))
    if dtype.kind == "b":
        return np.asarray(random.integers(0, 2, shape, dtype))
    limits = np.iinfo(dtype)
    return np.asarray(random.integers(limits.min, limits.max, shape, dtype, endpoint=True))


def shrunk(size: int, divisor: int) -> int:
    """Small sizes are counts of steps, rounds or clusters, and stay."""
    return size if size <= 64 else max(size // divisor, 32)


def values_of(dataset: Dataset, divisor: int) -> list[Value]:
    random = np.random.default_rng(1)
    values = []
    for word in dataset.words:
        if array := ARRAY.fullmatch(word):
            shape = [shrunk(int(size), divisor) for size in re.findall(r"\d+", array[1])]
            values.append(random_array(random, shape, array[2]))
        elif scalar := SCALAR.fullmatch(word):
            dtype = TYPES[scalar[2] or "i32"]
            number = float(scalar[1]) if dtype.kind == "f" else shrunk(int(scalar[1]), divisor)
            values.append(np.array(number, dtype))
        else:
            raise ValueError(f"{dataset.source}: cannot read {word!r} in a dataset")
    return values
