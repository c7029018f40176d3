"""Device arrays, and the protocols through which other libraries read them."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _native
from ._context import Backend, Context, choose
from ._elements import DLPACK_CODES, DTYPES, NAMES, DType, HostArray, element_of

DLPACK_CPU, DLPACK_CUDA, DLPACK_PINNED, DLPACK_OPENCL, DLPACK_CUDA_MANAGED = 1, 2, 3, 4, 13
LEGACY_STREAM = 1
_DLPACK_READ_ONLY, _DLPACK_COPIED = 1, 2


class Array:
    """Elements in row-major order on a context's device. `np.asarray` copies them to the host."""

    __slots__ = ("__weakref__", "_element", "_handle", "_is_writable", "context")

    def __init__(
        self, context: Context, handle: _native.Handle, element: int, is_writable: bool = True
    ) -> None:
        self.context = context
        self._handle = handle
        self._element = element
        self._is_writable = is_writable

    @property
    def dtype(self) -> DType:
        return DTYPES[self._element]

    @property
    def shape(self) -> tuple[int, ...]:
        return _native.array_shape(self._handle)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        sizes = "".join(f"[{size}]" for size in self.shape)
        return f"<arrc.Array {sizes}{NAMES[self._element]} on {self.context.device_name}>"

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("reading a device array copies it; np.from_dlpack may not need to")
        host = np.empty(self.shape, self.dtype)
        _native.array_read(self._handle, host)
        return host if dtype is None else host.astype(dtype, copy=False)

    def __dlpack_device__(self) -> tuple[int, int]:
        kinds = {"c": DLPACK_CPU, "cuda": DLPACK_CUDA, "opencl": DLPACK_OPENCL}
        return kinds[self.context.backend], self.context.ordinal

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        device = self.__dlpack_device__()
        if dl_device is not None and tuple(dl_device) != device:
            if dl_device[0] != DLPACK_CPU or copy is False:
                raise BufferError(f"{self!r} can only stay where it is, or be copied to the CPU")
            return np.asarray(self).__dlpack__()
        is_versioned = max_version is not None and max_version[0] >= 1
        if not self._is_writable and not is_versioned:  # JAX, for one, knows no later version.
            if copy is False:
                raise BufferError("sharing a read-only array needs DLPack 1.0")
            copy = True
        array = upload(self.context, np.asarray(self)) if copy else self
        memory = _native.array_share(array._handle)
        if self.context.backend != "cuda":
            self.context.wait()
        elif stream != -1:
            _native.order(self.context._handle, stream or LEGACY_STREAM, False)
        element = DLPACK_CODES[self.dtype.kind], 8 * self.dtype.itemsize
        flags = _DLPACK_COPIED if copy else 0 if self._is_writable else _DLPACK_READ_ONLY
        return _native.dlpack_export(
            array._handle, memory, device, element, self.shape, is_versioned, flags
        )

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self.context.backend != "cuda":
            raise AttributeError("only an array of a CUDA context has __cuda_array_interface__")
        memory = _native.array_share(self._handle)
        # Naming our stream would not do: PyTorch, for one, ignores it.
        self.context.wait()
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (memory if self.size else 0, not self._is_writable),
            "strides": None,
            "stream": None,
        }


def plain(host: HostArray, element: int) -> HostArray:
    """The array itself if it is row-major, aligned and in this machine's byte order."""
    flags = host.flags
    if flags.c_contiguous and flags.aligned and host.dtype.isnative:
        return host
    return np.array(host, DTYPES[element], order="C")


def upload(context: Context, host: HostArray) -> Array:
    element = element_of(host.dtype)
    handle = _native.array_of_buffer(context._handle, element, plain(host, element), False)
    return Array(context, handle, element)


def empty(
    shape: int | Sequence[int],
    dtype: npt.DTypeLike = np.float32,
    *,
    backend: Backend | None = None,
    device: str | None = None,
    context: Context | None = None,
) -> Array:
    """A device array whose elements are not set."""
    context = choose(context, backend, device)
    sizes = tuple(shape) if isinstance(shape, Sequence) else (operator.index(shape),)
    element = element_of(np.dtype(dtype))
    return Array(context, _native.array_empty(context._handle, element, sizes), element)
