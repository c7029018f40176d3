"""Types and scopes for random programs."""

from dataclasses import dataclass
from typing import NamedTuple

INTEGERS = ["i64", "i32", "u32", "u8", "i8", "i16", "u16", "u64"]
FLOATS = ["f32", "f64", "f16"]


@dataclass(frozen=True)
class Scalar:
    name: str

    def __str__(self):
        return self.name

    def zero(self):
        return "false" if self.name == "bool" else "0" + self.name

    def ramp(self, number):
        """A plain value that varies with the i64 `number`."""
        return f"({number} % 3 == 1)" if self.name == "bool" else f"({self.name}.i64 ({number}))"


@dataclass(frozen=True)
class Array:
    size: str
    row: object

    def __str__(self):
        return f"[{self.size}]{self.row}"

    def zero(self):
        return f"(replicate {self.size} {self.row.zero()})"

    def ramp(self, number):
        index = f"i{len(number)}"
        return f"(tabulate {self.size} (\\{index} -> {self.row.ramp(f'{number} + {index}')}))"


@dataclass(frozen=True)
class Record:
    """A tuple if its labels are 0 and 1."""

    labels: tuple
    fields: tuple

    def joined(self, parts, separator):
        if self.labels[0] == "0":
            return "(" + ", ".join(parts) + ")"
        pairs = zip(self.labels, parts, strict=True)
        return "{" + ", ".join(f"{label}{separator} {part}" for label, part in pairs) + "}"

    def __str__(self):
        return self.joined(map(str, self.fields), ":")

    def zero(self):
        return self.joined([each.zero() for each in self.fields], " =")

    def ramp(self, number):
        return self.joined([each.ramp(number) for each in self.fields], " =")

    def labelled(self):
        return list(zip(self.labels, self.fields, strict=True))


@dataclass(frozen=True)
class Sum:
    first: object
    second: object

    def __str__(self):
        return f"(#none | #one ({self.first}) | #two ({self.second}) ({self.first}))"

    def zero(self):
        return f"(#none : {self})"

    def ramp(self, number):
        return f"(#one {self.first.ramp(number)} : {self})"


BOOL, I64 = Scalar("bool"), Scalar("i64")


def pair(first, second):
    return Record(("0", "1"), (first, second))


def shape_of(kind):
    """The sizes of its outer arrays, and the type within them."""
    sizes = []
    while isinstance(kind, Array):
        sizes.append(kind.size)
        kind = kind.row
    return sizes, kind


def array_of(sizes, element):
    return Array(sizes[0], array_of(sizes[1:], element)) if sizes else element


def holds_array(kind):
    return "[" in str(kind)


class Scope(NamedTuple):
    extents: dict  # The most that each size can be.
    values: tuple = ()  # Names and types.
    indices: tuple = ()  # Names, each with the size that it is below.
    repeats: int = 1  # How often an expression here can run.
    is_outermost: bool = True  # In no loop or function, so a parameter can be consumed.
    is_in_entry: bool = True

    def with_value(self, name, kind):
        return self._replace(values=(*self.values, (name, kind)))

    def with_values(self, values):
        return self._replace(values=(*self.values, *values))

    def without(self, name):
        return self._replace(values=tuple(each for each in self.values if each[0] != name))

    def without_arrays(self):
        return self._replace(values=tuple(v for v in self.values if not holds_array(v[1])))

    def with_size(self, name, most):
        return self._replace(extents={**self.extents, name: most}).with_value(name, I64)

    def repeated(self, times):
        return self._replace(repeats=self.repeats * max(times, 1), is_outermost=False)

    def over(self, size):
        return self.repeated(self.extents[size])

    def with_index(self, name, size):
        inner = self.over(size).with_value(name, I64)
        return inner._replace(indices=(*self.indices, (name, size)))

    def with_indices(self, names, sizes):
        if not names:
            return self
        return self.with_index(names[0], sizes[0]).with_indices(names[1:], sizes[1:])

    def indices_below(self, size):
        return [name for name, below in self.indices if below == size]

    def elements(self, kind):
        if isinstance(kind, Array):
            return max(self.extents[kind.size], 1) * self.elements(kind.row)
        if isinstance(kind, Record):
            return sum(map(self.elements, kind.fields))
        if isinstance(kind, Sum):
            return 2 * self.elements(kind.first) + self.elements(kind.second)
        return 1
