"""Types, scopes and expression trees for random programs."""

from dataclasses import dataclass, field, replace

INTEGERS = ["i64", "i32", "u32", "u8", "i8", "i16", "u16", "u64"]
FLOATS = ["f32", "f64", "f16"]


@dataclass(frozen=True)
class Scalar:
    name: str

    def __str__(self):
        return self.name

    def zero(self):
        return "false" if self.name == "bool" else "0" + self.name


@dataclass(frozen=True)
class Array:
    size: str
    row: object

    def __str__(self):
        return f"[{self.size}]{self.row}"

    def zero(self):
        return f"(replicate {self.size} {self.row.zero()})"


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


@dataclass(frozen=True)
class Sum:
    first: object
    second: object

    def __str__(self):
        return f"(#none | #one ({self.first}) | #two ({self.second}) ({self.first}))"

    def zero(self):
        return f"(#none : {self})"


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


@dataclass(frozen=True)
class Scope:
    values: tuple = ()  # Names and types.
    indices: tuple = ()  # Names, each with the size that it is below.
    extents: dict = field(default_factory=dict)  # The most that each size can be.
    repeats: int = 1  # How often an expression here runs.

    def with_value(self, name, kind):
        return replace(self, values=(*self.values, (name, kind)))

    def with_size(self, name, most):
        return replace(self.with_value(name, I64), extents={**self.extents, name: most})

    def repeated(self, times):
        return replace(self, repeats=self.repeats * max(times, 1))

    def over(self, size):
        return self.repeated(self.extents[size])

    def with_index(self, name, size):
        return replace(self.over(size).with_value(name, I64), indices=(*self.indices, (name, size)))


@dataclass(eq=False)
class Node:
    """An expression: text with smaller expressions in it, any of which a shrinker may replace."""

    kind: object
    parts: list

    def __str__(self):
        text = "".join(map(str, self.parts))
        return text if text.isalnum() else f"({text})"

    def children(self):
        return [part for part in self.parts if isinstance(part, Node)]

    def descendants(self):
        for child in self.children():
            yield child
            yield from child.descendants()
