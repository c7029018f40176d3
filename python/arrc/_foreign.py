"""Takes other libraries' arrays, through DLPack or __cuda_array_interface__."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _native
from ._array import (
    DLPACK_CPU,
    DLPACK_CUDA,
    DLPACK_CUDA_MANAGED,
    DLPACK_PINNED,
    LEGACY_STREAM,
    Array,
    empty,
    plain,
    upload,
)
from ._context import Backend, Context, choose
from ._elements import DLPACK_CODES, DTYPES, MASKED, HostArray, element_of, has_masked_elements

# `layout` is the first element's offset, the element count, then each axis's size and stride.
_GATHER_SOURCE = """
template <typename T> __device__ void gather(void *to, const void *from, const long *layout) {
    long index = (long)blockIdx.x * blockDim.x + threadIdx.x, offset = layout[0];
    if (index >= layout[1]) return;
    layout += 2;
    for (long rest = index; rest > 0; rest /= layout[0], layout += 2)
        offset += rest % layout[0] * layout[1];
    ((T *)to)[index] = ((const T *)from)[offset];
}
""" + "".join(
    f"__global__ void gather_{size}(void *to, const void *from, const long *layout) "
    f"{{ gather<{name}>(to, from, layout); }}\n"
    for size, name in {1: "char", 2: "short", 4: "int", 8: "long"}.items()
)
_GATHER_BLOCK = 256


class _View(NamedTuple):
    """Memory on a CUDA device."""

    owner: object
    address: int
    element: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # In elements; empty for row-major.
    is_read_only: bool


def is_foreign(value: object) -> bool:
    return hasattr(value, "__dlpack__") or hasattr(value, "__cuda_array_interface__")


def is_on_host(value: Any) -> bool:
    return hasattr(value, "__dlpack__") and value.__dlpack_device__()[0] in (
        DLPACK_CPU,
        DLPACK_PINNED,
    )


def _view_of_dlpack(context: Context, value: Any) -> _View:
    kind, number = value.__dlpack_device__()
    if kind not in (DLPACK_CUDA, DLPACK_CUDA_MANAGED) or number != context.ordinal:
        raise TypeError(f"the array is not on the device of {context!r}")
    try:
        capsule = value.__dlpack__(stream=context.queue, max_version=(1, 0))
    except TypeError:  # A producer from before DLPack 1.0.
        capsule = value.__dlpack__(stream=context.queue)
    owner, address, element_type, shape, strides, is_read_only = _native.dlpack_import(capsule)
    for element, dtype in enumerate(DTYPES):
        if element_type == (DLPACK_CODES[dtype.kind], 8 * dtype.itemsize, 1):
            return _View(owner, address, element, shape, strides, is_read_only)
    raise TypeError(f"arr has no type for DLPack's (code, bits, lanes) {element_type}")


def _view_of_interface(context: Context, value: Any) -> _View:
    interface = value.__cuda_array_interface__
    dtype = np.dtype(interface["typestr"])
    strides = interface.get("strides") or ()
    if interface.get("mask") is not None or not dtype.isnative:
        raise TypeError("the array is masked or in a foreign byte order")
    if any(stride % dtype.itemsize for stride in strides):
        raise TypeError("the array's strides are not whole elements")
    # Before version 3 a producer could not name its stream.
    stream = interface.get("stream", LEGACY_STREAM)
    if stream is not None:
        _native.order(context._handle, stream, True)
    address, is_read_only = interface["data"]
    strides = tuple(stride // dtype.itemsize for stride in strides)
    return _View(
        value, address, element_of(dtype), tuple(interface["shape"]), strides, is_read_only
    )


def _is_row_major(view: _View) -> bool:
    return 0 in view.shape or all(
        size == 1 or stride == math.prod(view.shape[axis + 1 :])
        for axis, (size, stride) in enumerate(zip(view.shape, view.strides, strict=False))
    )


def _gather(context: Context, view: _View) -> Array:
    axes = list(zip(view.shape, view.strides, strict=True))
    lowest = sum(min(0, (size - 1) * stride) for size, stride in axes)
    highest = sum(max(0, (size - 1) * stride) for size, stride in axes)
    result = empty(view.shape, DTYPES[view.element], context=context)
    width = result.dtype.itemsize
    start, span = view.address + lowest * width, (highest - lowest + 1,)
    source = _native.array_wrap(context._handle, view.element, span, start, False, view.owner)
    layout = [-lowest, result.size, *(number for axis in reversed(axes) for number in axis)]
    if context._gather_kernels is None:
        compiled = _native.compile(context._handle, _GATHER_SOURCE, b"<gather>", True, False)
        context._gather_kernels = compiled[0]
    leaves = [result._handle, source, upload(context, np.array(layout, np.int64))._handle]
    block = (_GATHER_BLOCK, 0, 0)
    _native.launch(
        context._gather_kernels, f"gather_{width}", leaves, (0, 0, 0), block, 0, 0, False
    )
    return result


def of_device_array(context: Context, value: Any, may_copy: bool = True) -> Array:
    """Shares the memory if it is row-major."""
    if context.backend != "cuda":
        raise TypeError(f"the array is not on the device of {context!r}")
    reader = _view_of_dlpack if hasattr(value, "__dlpack__") else _view_of_interface
    view = reader(context, value)
    if not view.shape:
        raise TypeError("the array has no dimensions")
    if not _is_row_major(view):
        if not may_copy:
            raise TypeError("the array is written in place, so it must be contiguous")
        return _gather(context, view)
    is_writable = not view.is_read_only
    handle = _native.array_wrap(
        context._handle, view.element, view.shape, view.address, is_writable, view.owner
    )
    return Array(context, handle, view.element, is_writable)


def _of_host_array(context: Context, host: HostArray) -> Array:
    if context.backend != "c":
        return upload(context, host)
    element = element_of(host.dtype)
    host = plain(host, element)
    handle = _native.array_of_buffer(context._handle, element, host, True)
    return Array(context, handle, element, host.flags.writeable)


def from_dlpack(
    value: Any,
    *,
    backend: Backend | None = None,
    device: str | None = None,
    context: Context | None = None,
) -> Array:
    """Shares an array's memory if it is row-major and on the context's device; else copies it."""
    context = choose(context, backend, device)
    if isinstance(value, Array):
        return value if value.context is context else upload(context, np.asarray(value))
    if has_masked_elements(value):
        raise ValueError(MASKED)
    if isinstance(value, np.ndarray):
        return _of_host_array(context, value)
    if is_on_host(value):
        return _of_host_array(context, np.from_dlpack(value))
    if not is_foreign(value):
        raise TypeError(f"{type(value).__name__} has no __dlpack__ or __cuda_array_interface__")
    return of_device_array(context, value)


def asarray(
    value: Any,
    dtype: npt.DTypeLike | None = None,
    *,
    backend: Backend | None = None,
    device: str | None = None,
    context: Context | None = None,
) -> Array:
    """A device array: a copy of data on the host, or as `from_dlpack` for data on a device."""
    context = choose(context, backend, device)
    if has_masked_elements(value):
        raise ValueError(MASKED)
    if not isinstance(value, Array):
        if isinstance(value, np.ndarray) or not is_foreign(value):
            return upload(context, np.asarray(value, dtype))
        if is_on_host(value):
            return upload(context, np.asarray(np.from_dlpack(value), dtype))
    array = from_dlpack(value, context=context)
    if dtype is None or np.dtype(dtype) == array.dtype:
        return array
    return upload(context, np.asarray(array, dtype))
