"""Turns Python values into the leaves that libarrc takes, and back.

The functions for a type are made once, with the module, so that a call does little.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from . import _foreign, _native
from ._array import Array, empty, plain
from ._context import Context
from ._elements import (
    ANY_ELEMENT,
    DTYPES,
    MASKED,
    NAMES,
    STRUCT_CODES,
    HostArray,
    element_of,
    has_masked_elements,
)
from ._errors import Error

if TYPE_CHECKING:
    from ._native import Leaf, Type

Writer: TypeAlias = "Callable[[Any, list[Leaf]], None]"
Reader: TypeAlias = "Callable[[Iterator[Leaf]], Any]"

_PLAIN, _RECORD, _SUM = 0, 1, 2  # Of ArrcTypeKind.
ANY_RANK = -1


class Variant(NamedTuple):
    """A value of a sum type: `#some 3` is Variant("some", (3,))."""

    name: str
    payload: tuple[Any, ...] = ()


class Opaque:
    """A value that Python can only hand back, such as an array of sums."""

    def __init__(self, type_name: str, leaves: list[Leaf]) -> None:
        self.type_name = type_name
        self._leaves = leaves

    def __repr__(self) -> str:
        return f"<arrc.Opaque {self.type_name}>"


def _describe(value: object) -> str:
    if isinstance(value, Array | np.ndarray) and value.dtype in DTYPES:
        return "[]" * value.ndim + NAMES[element_of(value.dtype)]
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype}"
    if isinstance(value, tuple):
        return f"a tuple of {len(value)}"
    if isinstance(value, Mapping):
        return f"a dict with the keys {list(value)}"
    return type(value).__name__


class Place(NamedTuple):
    """A parameter, or a part of one."""

    context: Context
    entry: str
    path: str
    is_written_in_place: bool = False

    def inside(self, field: str) -> Place:
        return self._replace(path=f"{self.path}.{field}")

    def says(self, problem: str) -> str:
        return f"{self.entry}: parameter `{self.path}`{problem}"

    def mismatch(self, wanted: str, value: object) -> TypeError:
        return TypeError(self.says(f" must be {wanted}, not {_describe(value)}"))


def _scalar_writer(place: Place, element: int) -> Writer:
    pack = struct.Struct("=B" + STRUCT_CODES[element]).pack
    kind = DTYPES[element].kind
    usual = {"f": float, "b": bool}.get(kind, int)
    kinds = {"f": "fiu", "b": "b"}.get(kind, "iu")

    def write(value: Any, leaves: list[Leaf]) -> None:
        if type(value) is not usual and not (type(value) is int and kind == "f"):
            is_number = isinstance(value, int | float | np.generic | np.ndarray)
            if not is_number or np.ndim(value) > 0 or np.asarray(value).dtype.kind not in kinds:
                raise place.mismatch(NAMES[element], value)
        try:
            leaves.append(pack(element, value))
        except (struct.error, OverflowError):
            raise OverflowError(place.says(f": {value} does not fit {NAMES[element]}")) from None

    return write


def _array_of_list(place: Place, value: Any, element: int) -> HostArray:
    if has_masked_elements(value):
        raise ValueError(place.says(f": {MASKED}"))
    try:
        found = np.array(value)
        if element == ANY_ELEMENT:
            return found
        kinds = {"f": "fiu", "b": "b"}.get(DTYPES[element].kind, "iu")
        if found.size > 0 and found.dtype.kind not in kinds:
            return found
        with np.errstate(over="ignore"):
            converted: HostArray = found.astype(DTYPES[element])
    except ValueError as error:
        raise TypeError(place.says(f": {error}")) from None
    if converted.dtype.kind == "f":
        fits = found.size == 0 or np.array_equal(np.isinf(converted), np.isinf(found))
    else:
        fits = np.array_equal(converted, found)
    if not fits:
        raise OverflowError(place.says(f": an element does not fit {NAMES[element]}"))
    return converted


def _array_writer(place: Place, element: int, rank: int) -> Writer:
    context = place.context
    shares = context.backend == "c"
    wanted = "an array" if element == ANY_ELEMENT else "[]" * max(rank, 0) + NAMES[element]
    if rank == ANY_RANK and element != ANY_ELEMENT:
        wanted = f"an array of {wanted}"

    def of_host_array(host: HostArray) -> Leaf:
        try:
            found = element_of(host.dtype)
        except TypeError:
            raise place.mismatch(wanted, host) from None
        if (
            element not in (found, ANY_ELEMENT)
            or host.ndim == 0
            or rank not in (host.ndim, ANY_RANK)
        ):
            raise place.mismatch(wanted, host)
        if has_masked_elements(host):
            raise ValueError(place.says(f": {MASKED}"))
        return _native.array_of_buffer(context._handle, found, plain(host, found), shares)

    def of_other(value: Any) -> Leaf:
        if isinstance(value, list | tuple | range) and not place.is_written_in_place:
            return of_host_array(_array_of_list(place, value, element))
        if not _foreign.is_foreign(value):
            raise place.mismatch(wanted, value)
        try:
            if not _foreign.is_on_host(value):
                may_copy = not place.is_written_in_place
                return _foreign.of_device_array(context, value, may_copy)._handle
            host = np.from_dlpack(value)
        except Error:
            raise
        # Each library has its own way to refuse, say, bfloat16 or a tensor that has a gradient.
        except (TypeError, ValueError, BufferError, RuntimeError) as error:
            raise TypeError(place.says(f": {error}")) from None
        return of_host_array(host)

    def write(value: Any, leaves: list[Leaf]) -> None:
        if type(value) is Array:
            leaves.append(value._handle)  # libarrc checks it.
        elif isinstance(value, np.ndarray):
            leaves.append(of_host_array(value))
        else:
            leaves.append(of_other(value))

    return write


def _is_tuple(names: list[str]) -> bool:
    return len(names) != 1 and names == [str(i) for i in range(len(names))]


def _record_writer(place: Place, described: Type, is_tuple: bool) -> Writer:
    writers = {name: writer_for(place.inside(name), part) for name, part, _ in described[4]}

    def write_tuple(value: Any, leaves: list[Leaf]) -> None:
        if not isinstance(value, tuple) or len(value) != len(writers):
            raise place.mismatch(f"a tuple of {len(writers)} for {described[1]}", value)
        for write, part in zip(writers.values(), value, strict=True):
            write(part, leaves)

    def write_record(value: Any, leaves: list[Leaf]) -> None:
        if not isinstance(value, Mapping) or value.keys() != writers.keys():
            raise place.mismatch(f"a dict with the keys {list(writers)}", value)
        for name, write in writers.items():
            write(value[name], leaves)

    return write_tuple if is_tuple else write_record


def _blank_leaf(context: Context, element: int, rank: int) -> Leaf:
    if rank == 0:
        return bytes([element]) + bytes(8)
    return empty((0,) * rank, DTYPES[element], context=context)._handle


def _sum_writer(place: Place, described: Type) -> Writer:
    constructors = described[4]
    names = [name for name, _, _ in constructors]
    write_tag = _scalar_writer(place, described[3][0][0])
    writers = [_record_writer(place.inside(name), part, True) for name, part, _ in constructors]

    def write(value: Any, leaves: list[Leaf]) -> None:
        if not isinstance(value, Variant) or value.name not in names:
            raise place.mismatch(f"an arrc.Variant named one of {names}", value)
        write_tag(names.index(value.name), leaves)
        for write_payload, (name, part, _) in zip(writers, constructors, strict=True):
            if name == value.name:
                write_payload(value.payload, leaves)
            else:
                leaves.extend(_blank_leaf(place.context, *leaf) for leaf in part[3])

    return write


def writer_for(place: Place, described: Type) -> Writer:
    kind, name, rank, leaf_types, fields = described
    if kind == _PLAIN:
        element, rank = leaf_types[0]
        return _array_writer(place, element, rank) if rank else _scalar_writer(place, element)
    if kind == _RECORD:
        return _record_writer(place, described, _is_tuple([field[0] for field in fields]))
    if kind == _SUM and rank == 0:
        return _sum_writer(place, described)

    def write_opaque(value: Any, leaves: list[Leaf]) -> None:
        if not isinstance(value, Opaque) or len(value._leaves) != len(leaf_types):
            raise place.mismatch(name, value)
        leaves.extend(value._leaves)

    return write_opaque


def _tuple_reader(context: Context, described: Type) -> Reader:
    readers = [reader_for(context, part) for _, part, _ in described[4]]
    return lambda leaves: tuple([read(leaves) for read in readers])


def _sum_reader(context: Context, described: Type) -> Reader:
    read_tag = _leaf_reader(context, *described[3][0])
    readers = [(name, _tuple_reader(context, part)) for name, part, _ in described[4]]

    def read(leaves: Iterator[Leaf]) -> Variant:
        tag: int = read_tag(leaves)
        return [Variant(name, read_payload(leaves)) for name, read_payload in readers][tag]

    return read


def _leaf_reader(context: Context, element: int, rank: int) -> Reader:
    if rank > 0:
        return lambda leaves: Array(context, next(leaves), element)
    unpack = struct.Struct("=x" + STRUCT_CODES[element]).unpack_from
    return lambda leaves: unpack(next(leaves))[0]


def reader_for(context: Context, described: Type) -> Reader:
    kind, name, rank, leaf_types, fields = described
    if kind == _PLAIN:
        return _leaf_reader(context, *leaf_types[0])
    if kind == _RECORD and _is_tuple([field[0] for field in fields]):
        return _tuple_reader(context, described)
    if kind == _RECORD:
        readers = {field: reader_for(context, part) for field, part, _ in fields}
        return lambda leaves: {field: read(leaves) for field, read in readers.items()}
    if kind == _SUM and rank == 0:
        return _sum_reader(context, described)
    return lambda leaves: Opaque(name, [next(leaves) for _ in leaf_types])
