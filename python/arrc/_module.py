"""Compiled programs and hand-written kernels."""

from __future__ import annotations

import math
import operator
import os
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import _foreign, _native
from ._array import Array
from ._context import Backend, Context, choose
from ._elements import HostArray, element_of
from ._errors import diagnostics_of
from ._values import ANY_RANK, Place, reader_for, writer_for

if TYPE_CHECKING:
    from ._native import Leaf

Extent: TypeAlias = int | Sequence[int] | None


class Parameter(NamedTuple):
    """`is_overwritten`: an entry point consumes it, or a kernel's pointer to it is not const."""

    name: str
    type: str
    is_overwritten: bool


class _Function:
    def __init__(self, context: Context, module: _native.Handle, entry: _native.Entry) -> None:
        self.context = context
        self.name = entry[0]
        self.parameters = tuple(Parameter(name, part[1], flag) for name, part, flag in entry[1])
        self.result_type = entry[2][1]
        self._module = module
        self._writers = [
            writer_for(Place(context, self.name, name, flag and isinstance(self, Kernel)), part)
            for name, part, flag in entry[1]
        ]

    def _miscount(self, count: int) -> TypeError:
        names = ", ".join(parameter.name for parameter in self.parameters)
        return TypeError(
            f"{self.name} takes {len(self.parameters)} arguments ({names}), not {count}"
        )

    def __repr__(self) -> str:
        parameters = "".join(f" ({name}: {kind})" for name, kind, _ in self.parameters)
        return f"<arrc.{type(self).__name__} {self.name}{parameters} : {self.result_type}>"


class Entry(_Function):
    """An entry point of an arr program."""

    def __init__(self, context: Context, module: _native.Handle, entry: _native.Entry) -> None:
        super().__init__(context, module, entry)
        self._read = reader_for(context, entry[2])
        self._result_count = len(entry[2][3])

    def _in_order(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        names = [parameter.name for parameter in self.parameters[len(arguments) :]]
        for name in named.keys() - names:
            raise TypeError(f"{self.name} has no parameter `{name}` that is still to be given")
        for name in names:
            if name not in named:
                raise TypeError(f"{self.name}: parameter `{name}` is missing")
        return (*arguments, *(named[name] for name in names))

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        if named:
            arguments = self._in_order(arguments, named)
        if len(arguments) != len(self._writers):
            raise self._miscount(len(arguments))
        leaves: list[Leaf] = []
        for position, write in enumerate(self._writers):
            write(arguments[position], leaves)
        return self._read(iter(_native.call(self._module, self.name, leaves, self._result_count)))


def _three_sizes(what: str, extent: Extent) -> tuple[int, ...]:
    if extent is None:
        return (0, 0, 0)
    sizes = [operator.index(s) for s in (extent if isinstance(extent, Sequence) else [extent])]
    if not 1 <= len(sizes) <= 3 or min(sizes) < 1:
        raise ValueError(f"{what} must be one to three positive sizes, not {extent!r}")
    return (*sizes, 1, 1)[:3]


def _host_view(value: Any) -> HostArray | None:
    if isinstance(value, np.ndarray):
        return value
    return None if type(value) is Array or not _foreign.is_on_host(value) else np.from_dlpack(value)


def _layout(host: HostArray) -> object:
    return host.ctypes.data, host.dtype, host.shape, host.strides


class Kernel(_Function):
    """A hand-written kernel."""

    def __init__(self, context: Context, module: _native.Handle, entry: _native.Entry) -> None:
        super().__init__(context, module, entry)
        self._pointers = [i for i, field in enumerate(entry[1]) if field[1][3][0][1] == ANY_RANK]
        self._tuned: dict[object, tuple[int, ...]] = {}

    def _leaves(self, arguments: tuple[Any, ...]) -> tuple[list[Leaf], dict[int, HostArray]]:
        """With the host arrays to copy back afterwards, by position."""
        if not 0 <= len(self._writers) - len(arguments) <= 1:
            raise self._miscount(len(arguments))
        leaves: list[Leaf] = []
        for write, argument in zip(self._writers, arguments, strict=False):
            write(argument, leaves)
        hosts = {
            position: host
            for position in self._pointers
            if position < len(arguments) and (host := _host_view(arguments[position])) is not None
        }
        outputs = {i: host for i, host in hosts.items() if self.parameters[i].is_overwritten}
        for position, host in outputs.items():
            if not host.flags.writeable:
                raise self._misuse(position, "is a read-only array, but the pointer is not const")
            self._join_aliases(position, hosts, leaves)
        return leaves, outputs

    def _misuse(self, position: int, problem: str) -> ValueError:
        return ValueError(f"{self.name}: parameter `{self.parameters[position].name}` {problem}")

    def _join_aliases(self, output: int, hosts: dict[int, HostArray], leaves: list[Leaf]) -> None:
        """With a copy for each parameter, the last to come back would undo the others."""
        written = hosts[output]
        for position, host in hosts.items():
            if position == output or not np.may_share_memory(host, written):
                continue
            if _layout(host) == _layout(written):
                leaves[position] = leaves[output]
            elif self.parameters[position].is_overwritten and np.shares_memory(host, written):
                other = self.parameters[position].name
                raise self._misuse(output, f"overlaps `{other}`, and neither pointer is const")

    def _tuned_block(
        self, leaves: list[Leaf], grid: tuple[int, ...], shared: tuple[int, int]
    ) -> tuple[int, ...]:
        """One search serves first arrays of a like size, which the same blocks divide."""
        first = [leaves[i] for i in self._pointers[:1] if i < len(leaves)]
        shape = _native.array_shape(first[0]) if first else ()
        key = grid, shared, [(size.bit_length(), math.gcd(size, 2**14)) for size in shape]
        if (block := self._tuned.get(repr(key))) is None:
            block = _native.launch(self._module, self.name, leaves, grid, (0, 0, 0), *shared, True)
            # Any other is the default for just this length.
            if math.prod(block).bit_count() == 1:
                self._tuned[repr(key)] = block
        return block

    def tune(
        self, *arguments: Any, grid: Extent = None, shared: int = 0, shared_per_thread: int = 0
    ) -> tuple[int, ...]:
        """The fastest block for such a call. It leaves the arguments as they are."""
        leaves, _ = self._leaves(arguments)
        return self._tuned_block(leaves, _three_sizes("grid", grid), (shared, shared_per_thread))

    def __call__(
        self,
        *arguments: Any,
        grid: Extent = None,
        block: Extent | Literal["auto"] = None,
        shared: int = 0,
        shared_per_thread: int = 0,
    ) -> None:
        """Queues the kernel. Host arrays that it may write are copied back, which waits for it."""
        leaves, outputs = self._leaves(arguments)
        blocks = _three_sizes("grid", grid)
        if not isinstance(block, str):
            threads = _three_sizes("block", block)
        elif block == "auto":
            threads = self._tuned_block(leaves, blocks, (shared, shared_per_thread))
        else:
            raise ValueError(f"block must be sizes or 'auto', not {block!r}")
        _native.launch(
            self._module, self.name, leaves, blocks, threads, shared, shared_per_thread, False
        )
        for position, host in outputs.items():
            host[...] = np.asarray(Array(self.context, leaves[position], element_of(host.dtype)))


class Module:
    """Its entry points or kernels are its attributes and its items; iterating gives each."""

    def __init__(
        self, context: Context, text: str | None, path: str, is_kernels: bool, strict_fp: bool
    ) -> None:
        handle, is_kernels, entries, warnings = _native.compile(
            context._handle, text, os.fsencode(path), is_kernels, strict_fp
        )
        self._functions: dict[str, Entry | Kernel] = {
            entry[0]: (Kernel if is_kernels else Entry)(context, handle, entry) for entry in entries
        }
        self.context = context
        self.warnings = diagnostics_of(warnings)
        for name, function in self._functions.items():
            self.__dict__.setdefault(name, function)

    def __getitem__(self, name: str) -> Any:
        return self._functions[name]

    def __getattr__(self, name: str) -> Any:
        known = ", ".join(self.__dict__.get("_functions", ())) or "none"
        raise AttributeError(f"the module has no `{name}`; it has {known}")

    def __iter__(self) -> Iterator[Entry | Kernel]:
        return iter(self._functions.values())

    def __repr__(self) -> str:
        return f"<arrc.Module with {', '.join(self._functions)} on {self.context.device_name}>"


def _as_text(source: object) -> str:
    if not isinstance(source, str):
        raise TypeError(f"the source must be a str, not {type(source).__name__}; load reads a file")
    return source


def compile(
    source: str,
    backend: Backend | None = None,
    *,
    device: str | None = None,
    context: Context | None = None,
    path: str = "<string>",
    strict_fp: bool = False,
) -> Module:
    """Compiles arr. `path` names the text in messages, and its imports are relative to that."""
    return Module(choose(context, backend, device), _as_text(source), path, False, strict_fp)


def load(
    path: str | os.PathLike[str],
    backend: Backend | None = None,
    *,
    device: str | None = None,
    context: Context | None = None,
    strict_fp: bool = False,
) -> Module:
    """Compiles a file: hand-written kernels if it ends in .cu or .cl, else arr."""
    path = os.fspath(path)
    if context is None and backend is None:
        backend = "cuda" if path.endswith(".cu") else "opencl" if path.endswith(".cl") else None
    return Module(choose(context, backend, device), None, path, False, strict_fp)


def kernels(
    source: str,
    backend: Backend | None = None,
    *,
    device: str | None = None,
    context: Context | None = None,
    path: str = "<string>",
    strict_fp: bool = False,
) -> Module:
    """Compiles hand-written kernels: by default as CUDA C if `__global__` occurs, else OpenCL C."""
    source = _as_text(source)
    if context is None and backend is None:
        backend = "cuda" if re.search(r"\b__global__\b", source) else "opencl"
    return Module(choose(context, backend, device), source, path, True, strict_fp)


def kernel(
    source: str,
    name: str | None = None,
    *,
    backend: Backend | None = None,
    device: str | None = None,
    context: Context | None = None,
    path: str = "<string>",
    strict_fp: bool = False,
) -> Kernel:
    """As `kernels`, for the text's only kernel, or the one of that name."""
    module = kernels(
        source, backend, device=device, context=context, path=path, strict_fp=strict_fp
    )
    found = [each for each in module if isinstance(each, Kernel) and name in (None, each.name)]
    if len(found) != 1:
        raise ValueError(f"name one of the text's kernels: {', '.join(k.name for k in module)}")
    return found[0]
