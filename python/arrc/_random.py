"""Seeded generators that fill device arrays."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _foreign, _native
from ._array import Array, empty
from ._context import Backend, Context, choose

Size: TypeAlias = int | Sequence[int] | None
_BITS, _UNIFORM, _NORMAL, _LOG_NORMAL = range(4)  # Of ArrcDistribution.


class Generator:
    """Philox4x32-10 in cuRAND's order, as in std/random. Each draw goes on where the last ended.

    Each method takes a size for a new array, or as `out` a device array to fill, and returns it.
    """

    def __init__(
        self,
        seed: int,
        offset: int = 0,
        *,
        backend: Backend | None = None,
        device: str | None = None,
        context: Context | None = None,
    ) -> None:
        self.context = choose(context, backend, device)
        self._handle = _native.generator_new(self.context._handle)
        self.seed(seed, offset)

    def seed(self, seed: int, offset: int = 0) -> None:
        """Starts again, as if `offset` 32-bit elements had been drawn."""
        if not all(0 <= operator.index(number) < 2**64 for number in (seed, offset)):
            raise ValueError("a seed and an offset must be from 0 to 2**64 - 1")
        _native.generator_seed(self._handle, int(seed), int(offset))

    def _draw(
        self, kind: int, size: Size, dtype: npt.DTypeLike, out: Any, mean: float, sigma: float
    ) -> Array:
        if (size is None) == (out is None):
            raise TypeError("give either a size or `out`")
        if size is not None:
            array = empty(size, dtype, context=self.context)
        elif isinstance(out, Array):
            array = out
        elif _foreign.is_foreign(out) and not _foreign.is_on_host(out):
            array = _foreign.of_device_array(self.context, out, may_copy=False)
        else:
            raise TypeError(f"`out` must be a device array, not {type(out).__name__}")
        _native.random(self._handle, array._handle, kind, mean, sigma)
        if out is not None and out is not array:
            self.context.wait()  # Its owner does not know our stream.
        return array

    def bits(
        self, size: Size = None, dtype: npt.DTypeLike = np.uint32, *, out: Any = None
    ) -> Array:
        """Raw uint32 or uint64."""
        return self._draw(_BITS, size, dtype, out, 0, 0)

    def uniform(
        self, size: Size = None, dtype: npt.DTypeLike = np.float32, *, out: Any = None
    ) -> Array:
        """In (0, 1]."""
        return self._draw(_UNIFORM, size, dtype, out, 0, 0)

    def normal(
        self,
        size: Size = None,
        dtype: npt.DTypeLike = np.float32,
        *,
        mean: float = 0,
        sigma: float = 1,
        out: Any = None,
    ) -> Array:
        return self._draw(_NORMAL, size, dtype, out, mean, sigma)

    def log_normal(
        self,
        size: Size = None,
        dtype: npt.DTypeLike = np.float32,
        *,
        mean: float = 0,
        sigma: float = 1,
        out: Any = None,
    ) -> Array:
        """The exponential of `normal`."""
        return self._draw(_LOG_NORMAL, size, dtype, out, mean, sigma)
