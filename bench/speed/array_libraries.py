"""NumPy, PyTorch and JAX behind one interface, so that each formula is written once."""

import functools
import importlib
import math
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from .contender import Contender, timed
from .values import Value

Array = Any
Formula = Callable[..., Any]


class ArrayLibrary:
    """NumPy in double precision. Subclasses replace what their library spells otherwise."""

    xp: Any = np
    version = "NumPy " + np.__version__

    def upload(self, value: Value) -> Array:
        return value.astype(np.float64) if value.dtype.kind == "f" else value

    def download(self, array: Array) -> Value:
        return np.asarray(array)

    def wait(self, arrays: tuple[Array, ...]) -> None:
        pass

    def release(self) -> None:
        pass

    def fused(self, formula: Formula) -> Formula:
        """A formula with no host loop or unknown size, as this library runs it fastest."""
        return functools.partial(formula, self)

    def cast(self, array: Array, dtype: Any) -> Array:
        return array.astype(dtype)

    def dense(self, array: Array) -> Array:
        return np.ascontiguousarray(array)

    def erf(self, array: Array) -> Array:
        return np.vectorize(math.erf)(array)

    def sort(self, array: Array) -> Array:
        return self.xp.sort(array)

    def repeat(self, array: Array, counts: Array) -> Array:
        return self.xp.repeat(array, counts)

    def running_maximum(self, array: Array) -> Array:
        return np.maximum.accumulate(array)

    def replaced(self, array: Array, place: Any, values: Array) -> Array:
        result = array + 0
        result[place] = values
        return result

    def sums_by_index(self, count: int, indices: Array, values: Array) -> Array:
        sums = np.zeros((count, *values.shape[1:]), values.dtype)
        np.add.at(sums, indices, values)
        return sums

    def contender(self, formula: Formula, arguments: list[Value]) -> Contender:
        resident = [self.upload(value) if value.ndim else value.item() for value in arguments]
        results: list[Array] = []

        def work() -> None:
            result = formula(self, *resident)
            results[:] = result if isinstance(result, tuple) else [result]
            self.wait(tuple(results))

        def close() -> None:
            resident.clear()
            results.clear()
            self.release()

        return Contender(lambda: timed(work), lambda: list(map(self.download, results)), close)


class Torch(ArrayLibrary):
    """Compiled in single precision as a rival, or eager in double precision as the reference."""

    def __init__(self, device: str, is_reference: bool) -> None:
        self.xp = importlib.import_module("torch")
        self.version = "PyTorch " + self.xp.__version__
        self.xp.zeros(1, device=device)
        self.xp.set_default_device(device)
        self.xp.set_float32_matmul_precision("highest")
        self.device = device
        self.is_reference = is_reference
        self.compiled: dict[Formula, Formula] = {}

    def upload(self, value: Value) -> Array:
        # PyTorch has few operations on unsigned words.
        signed = value.astype(np.int64) if value.dtype == np.uint32 else value
        array = self.xp.from_numpy(signed).to(self.device)
        return array.double() if self.is_reference and array.is_floating_point() else array

    def download(self, array: Array) -> Value:
        return np.asarray((array.float() if array.is_floating_point() else array).cpu().numpy())

    def wait(self, arrays: tuple[Array, ...]) -> None:
        if self.device == "cuda":
            self.xp.cuda.synchronize()

    def release(self) -> None:
        self.xp.cuda.empty_cache()

    def fused(self, formula: Formula) -> Formula:
        if self.is_reference:
            return super().fused(formula)
        if formula not in self.compiled:
            self.compiled[formula] = self.xp.compile(formula, dynamic=False)
        return functools.partial(self.compiled[formula], self)

    def cast(self, array: Array, dtype: Any) -> Array:
        return array.to(dtype)

    def dense(self, array: Array) -> Array:
        return array.contiguous()

    def erf(self, array: Array) -> Array:
        return self.xp.erf(array)

    def sort(self, array: Array) -> Array:
        return self.xp.sort(array).values

    def repeat(self, array: Array, counts: Array) -> Array:
        return self.xp.repeat_interleave(array, counts)

    def running_maximum(self, array: Array) -> Array:
        # One long row would get a single block, so scan many short ones and then their ends.
        width = 1024
        padded = self.xp.cat([array, array[-1:].expand(-len(array) % width)])
        rows = self.xp.cummax(padded.reshape(-1, width), 1).values
        ends = self.xp.cummax(rows[:, -1], 0).values
        before = self.xp.cat([array[:1], ends[:-1]])
        return self.xp.maximum(rows, before[:, None]).reshape(-1)[: len(array)]

    def sums_by_index(self, count: int, indices: Array, values: Array) -> Array:
        sums = self.xp.zeros((count, *values.shape[1:]), dtype=values.dtype)
        return sums.index_add(0, indices, values)


class Jax(ArrayLibrary):
    def __init__(self, device: str) -> None:
        # Otherwise it takes three quarters of the device's memory at once.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        self.jax = importlib.import_module("jax")
        self.special = importlib.import_module("jax.scipy.special")
        self.xp = self.jax.numpy
        self.version = "JAX " + self.jax.__version__
        self.jax.config.update("jax_enable_x64", True)
        self.jax.config.update("jax_default_matmul_precision", "highest")
        self.jax.config.update("jax_default_device", self.jax.devices(device)[0])
        self.compiled: dict[Formula, Formula] = {}

    def upload(self, value: Value) -> Array:
        return self.xp.asarray(value)

    def wait(self, arrays: tuple[Array, ...]) -> None:
        self.jax.block_until_ready(arrays)

    def fused(self, formula: Formula) -> Formula:
        def call(*arguments: Any) -> Any:
            if formula not in self.compiled:
                sizes = [i for i, argument in enumerate(arguments) if isinstance(argument, int)]
                bound = functools.partial(formula, self)
                self.compiled[formula] = self.jax.jit(bound, static_argnums=sizes)
            return self.compiled[formula](*arguments)

        return call

    def dense(self, array: Array) -> Array:
        return array

    def erf(self, array: Array) -> Array:
        return self.special.erf(array)

    def running_maximum(self, array: Array) -> Array:
        return self.jax.lax.cummax(array)

    def replaced(self, array: Array, place: Any, values: Array) -> Array:
        return array.at[place].set(values)

    def sums_by_index(self, count: int, indices: Array, values: Array) -> Array:
        return self.xp.zeros((count, *values.shape[1:]), values.dtype).at[indices].add(values)
