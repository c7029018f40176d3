"""Rivals that are calls into a library: the plain copy, and each program in terms of a BLAS."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from ctypes import c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from .contender import Contender, timed
from .values import Value


@dataclass
class Buffer:
    handle: c_void_p
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    @property
    def bytes(self) -> int:
        return self.size * self.dtype.itemsize


class Device(ABC):
    """An OpenCL or CUDA device with one queue. The BLAS takes row-major `f32` arrays."""

    blas_name: str | None

    @abstractmethod
    def allocate(self, size: int) -> c_void_p: ...
    @abstractmethod
    def free(self, buffer: Buffer) -> None: ...
    @abstractmethod
    def write(self, buffer: Buffer, value: Value) -> None: ...
    @abstractmethod
    def read(self, buffer: Buffer) -> Value: ...
    @abstractmethod
    def copy(self, to: Buffer, source: Buffer) -> None: ...
    @abstractmethod
    def wait(self) -> None: ...
    @abstractmethod
    def multiply_add(self, sink: Buffer, repeats: int) -> int:
        """Does nothing but independent multiply-adds, and returns the operations."""

    @abstractmethod
    def axpy(self, alpha: float, x: Buffer, y: Buffer) -> None: ...
    @abstractmethod
    def dot(self, x: Buffer, y: Buffer, result: Buffer) -> None: ...
    @abstractmethod
    def gemv(self, a: Buffer, transposed: bool, x: Buffer, beta: float, y: Buffer) -> None: ...
    @abstractmethod
    def gemm(self, alpha: float, a: Buffer, b: Buffer, beta: float, c: Buffer) -> None: ...
    @abstractmethod
    def syrk(self, alpha: float, a: Buffer, beta: float, c: Buffer) -> None: ...
    @abstractmethod
    def transpose(self, a: Buffer, result: Buffer) -> None: ...


class Job:
    """The buffers of one contender."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.buffers: list[Buffer] = []
        self.resets: list[tuple[Buffer, Buffer]] = []

    def empty(self, *shape: int, dtype: Any = np.float32) -> Buffer:
        buffer = Buffer(c_void_p(), shape, np.dtype(dtype))
        buffer.handle = self.device.allocate(max(buffer.bytes, 1))
        self.buffers.append(buffer)
        return buffer

    def upload(self, value: Value) -> Buffer:
        buffer = self.empty(*value.shape, dtype=value.dtype)
        self.device.write(buffer, value)
        return buffer

    def zeros(self, *shape: int) -> Buffer:
        return self.upload(np.zeros(shape, np.float32))

    def updated(self, value: Value) -> Buffer:
        """For an operand that the library overwrites: it is restored before each run, untimed."""
        buffer = self.empty(*value.shape)
        self.resets.append((buffer, self.upload(value)))
        return buffer

    def close(self) -> None:
        while self.buffers:
            self.device.free(self.buffers.pop())

    def contender(self, steps: list[Callable[[], object]], *results: Buffer) -> Contender:
        def work() -> None:
            for step in steps:
                step()
            self.device.wait()

        def run() -> float:
            for buffer, original in self.resets:
                self.device.copy(buffer, original)
            self.device.wait()
            return timed(work)

        def read() -> list[Value]:
            return [self.device.read(buffer) for buffer in results]

        return Contender(run, read if results else None, self.close)


def plain_copy(job: Job, traffic: int, passes: int) -> Contender:
    """Moves as many bytes as the program must, half of them read and half written."""
    words = max(traffic // 8, 1)
    pattern = np.resize(np.random.default_rng(1).random(4099, np.float32), words)
    pair = [job.upload(pattern), job.empty(words)]

    def copies() -> None:
        for done in range(passes):
            job.device.copy(pair[1 - done % 2], pair[done % 2])

    return job.contender([copies])


def peak_flops(device: Device) -> float:
    job = Job(device)
    sink = job.empty(16)
    done = []

    def work() -> None:
        done.append(device.multiply_add(sink, 20_000))
        device.wait()

    seconds = min(timed(work) for _ in range(10))
    job.close()
    return done[0] / seconds


def saxpy(job: Job, alpha: Value, xs: Value, ys: Value) -> Contender:
    x, y = job.upload(xs), job.updated(ys)
    return job.contender([lambda: job.device.axpy(float(alpha), x, y)], y)


def dot(job: Job, xs: Value, ys: Value) -> Contender:
    x, y, result = job.upload(xs), job.upload(ys), job.empty()
    return job.contender([lambda: job.device.dot(x, y, result)], result)


def rowsums(job: Job, rows: Value) -> Contender:
    a, ones, sums = job.upload(rows), job.upload(np.ones_like(rows[0])), job.zeros(len(rows))
    return job.contender([lambda: job.device.gemv(a, False, ones, 0, sums)], sums)


def transpose(job: Job, matrix: Value) -> Contender:
    a, result = job.upload(matrix), job.empty(*matrix.T.shape)
    return job.contender([lambda: job.device.transpose(a, result)], result)


def matmul(job: Job, left: Value, right: Value) -> Contender:
    a, b, c = job.upload(left), job.upload(right), job.zeros(len(left), right.shape[1])
    return job.contender([lambda: job.device.gemm(1, a, b, 0, c)], c)


def gemm(job: Job, alpha: Value, beta: Value, *matrices: Value) -> Contender:
    a, b, c = job.upload(matrices[0]), job.upload(matrices[1]), job.updated(matrices[2])
    return job.contender([lambda: job.device.gemm(float(alpha), a, b, float(beta), c)], c)


def two_products(job: Job, alpha: Value, beta: Value, *matrices: Value) -> Contender:
    a, b, c = map(job.upload, matrices[:3])
    between, d = job.zeros(a.shape[0], b.shape[1]), job.updated(matrices[3])
    steps: list[Callable[[], object]] = [
        lambda: job.device.gemm(float(alpha), a, b, 0, between),
        lambda: job.device.gemm(1, between, c, float(beta), d),
    ]
    return job.contender(steps, d)


def atax(job: Job, matrix: Value, vector: Value) -> Contender:
    a, x = job.upload(matrix), job.upload(vector)
    between, y = job.zeros(len(matrix)), job.zeros(len(vector))
    gemv = job.device.gemv
    return job.contender(
        [lambda: gemv(a, False, x, 0, between), lambda: gemv(a, True, between, 0, y)], y
    )


def mvt(job: Job, matrix: Value, *vectors: Value) -> Contender:
    a = job.upload(matrix)
    x1, x2 = map(job.updated, vectors[:2])
    y1, y2 = map(job.upload, vectors[2:])
    gemv = job.device.gemv
    steps: list[Callable[[], object]] = [
        lambda: gemv(a, False, y1, 1, x1),
        lambda: gemv(a, True, y2, 1, x2),
    ]
    return job.contender(steps, x1, x2)


def syrk(job: Job, alpha: Value, beta: Value, matrix: Value, square: Value) -> Contender:
    a, c = job.upload(matrix), job.updated(square)
    return job.contender([lambda: job.device.syrk(float(alpha), a, float(beta), c)], c)


BY_BLAS: dict[str, Callable[..., Contender]] = {
    "saxpy": saxpy,
    "dot": dot,
    "rowsums": rowsums,
    "transpose": transpose,
    "matmul": matmul,
    "gemm": gemm,
    "2mm": two_products,
    "atax": atax,
    "mvt": mvt,
    "syrk": syrk,
}
