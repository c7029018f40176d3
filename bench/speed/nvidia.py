"""A CUDA device with cuBLAS and CUB, through the library that nvidia.cu compiles to."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_float, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from .contender import Contender, ContenderError
from .native import Buffer, Device, Job
from .servers import cuda_home, output_of
from .values import Value


def build_library(folder: Path, architecture: str = "native") -> Path:
    library = folder / "nvidia.so"
    cuda = cuda_home()
    output_of(
        [cuda / "bin" / "nvcc", "-O3", f"-arch={architecture}", "--shared", "-Xcompiler=-fPIC"]
        + [Path(__file__).with_suffix(".cu"), "-o", library, "-lcublas"]
        + ["-Xlinker", f"-rpath={cuda}/lib64"]
    )
    return library


class Nvidia(Device):
    blas_name = "cuBLAS"

    def __init__(self, library: Path) -> None:
        self.library = ctypes.CDLL(str(library))
        driver, runtime, cub = c_int(), c_int(), c_int()
        self.call("device_versions", byref(driver), byref(runtime), byref(cub))
        self.driver = f"CUDA driver {driver.value}, runtime {runtime.value}, CUB {cub.value}"
        self.blas = c_void_p()
        self.call("blas_create", byref(self.blas))

    def call(self, function: str, *arguments: Any) -> None:
        passed = (each.handle if isinstance(each, Buffer) else each for each in arguments)
        if status := getattr(self.library, function)(*passed):
            raise ContenderError(f"{function} gave {status}")

    def allocate(self, size: int) -> c_void_p:
        memory = c_void_p()
        self.call("device_allocate", byref(memory), c_size_t(size))
        return memory

    def free(self, buffer: Buffer) -> None:
        self.call("device_free", buffer)

    def write(self, buffer: Buffer, value: Value) -> None:
        self.call("device_copy", buffer, c_void_p(value.ctypes.data), c_size_t(buffer.bytes))

    def read(self, buffer: Buffer) -> Value:
        value = np.empty(buffer.shape, buffer.dtype)
        self.call("device_copy", c_void_p(value.ctypes.data), buffer, c_size_t(buffer.bytes))
        return value

    def copy(self, to: Buffer, source: Buffer) -> None:
        self.call("device_copy", to, source, c_size_t(to.bytes))

    def wait(self) -> None:
        self.call("device_wait")

    def multiply_add(self, sink: Buffer, repeats: int) -> int:
        operations = c_int64()
        self.call("device_multiply_add", sink, repeats, byref(operations))
        return operations.value

    def axpy(self, alpha: float, x: Buffer, y: Buffer) -> None:
        self.call("blas_axpy", self.blas, x.size, c_float(alpha), x, y)

    def dot(self, x: Buffer, y: Buffer, result: Buffer) -> None:
        self.call("blas_dot", self.blas, x.size, x, y, result)

    def gemv(self, a: Buffer, transposed: bool, x: Buffer, beta: float, y: Buffer) -> None:
        self.call("blas_gemv", self.blas, *a.shape, a, transposed, x, c_float(beta), y)

    def gemm(self, alpha: float, a: Buffer, b: Buffer, beta: float, c: Buffer) -> None:
        shape = (*c.shape, a.shape[1])
        self.call("blas_gemm", self.blas, *shape, c_float(alpha), a, b, c_float(beta), c)

    def syrk(self, alpha: float, a: Buffer, beta: float, c: Buffer) -> None:
        self.call("blas_syrk", self.blas, *a.shape, c_float(alpha), a, c_float(beta), c)

    def transpose(self, a: Buffer, result: Buffer) -> None:
        self.call("blas_transpose", self.blas, *a.shape, a, result)


def cub_step(job: Job, algorithm: str, *arguments: Any) -> Callable[[], object]:
    """The call, with its scratch memory allocated beforehand."""
    device = job.device
    assert isinstance(device, Nvidia)
    size = c_size_t()
    device.call("cub_" + algorithm, None, byref(size), *arguments)
    scratch = job.empty(size.value, dtype=np.uint8)
    return lambda: device.call("cub_" + algorithm, scratch, byref(size), *arguments)


def argmax(job: Job, xs: Value) -> Contender:
    results = job.empty(), job.empty(dtype=np.int64)
    return job.contender([cub_step(job, "argmax", len(xs), job.upload(xs), *results)], *results)


def dot(job: Job, xs: Value, ys: Value) -> Contender:
    total = job.empty()
    step = cub_step(job, "dot", len(xs), job.upload(xs), job.upload(ys), total)
    return job.contender([step], total)


def like_last_argument(algorithm: str) -> Callable[..., Contender]:
    def prepare(job: Job, *arguments: Value) -> Contender:
        result = job.empty(len(arguments[-1]), dtype=arguments[-1].dtype)
        step = cub_step(job, algorithm, result.size, *map(job.upload, arguments), result)
        return job.contender([step], result)

    return prepare


def rowsums(job: Job, rows: Value) -> Contender:
    starts = job.upload(np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int32))
    sums = job.empty(len(rows))
    step = cub_step(job, "rowsums", len(rows), job.upload(rows), starts, sums)
    return job.contender([step], sums)


def histogram(job: Job, bins: Value, samples: Value) -> Contender:
    counts = job.empty(int(bins), dtype=np.int32)
    step = cub_step(job, "histogram", len(samples), job.upload(samples), int(bins), counts)
    return job.contender([step], counts)


def keep_positive(job: Job, xs: Value) -> Contender:
    kept, count = job.empty(len(xs), dtype=xs.dtype), job.empty(dtype=np.int32)
    step = cub_step(job, "filter", len(xs), job.upload(xs), kept, count)

    # The host needs the result's size, as arrc's does.
    def read_count() -> None:
        kept.shape = (int(job.device.read(count)),)

    return job.contender([step, read_count], kept)


BY_CUB: dict[str, Callable[..., Contender]] = {
    "argmax": argmax,
    "dot": dot,
    "scan": like_last_argument("scan"),
    "segscan": like_last_argument("segscan"),
    "radix_sort": like_last_argument("radix_sort"),
    "rowsums": rowsums,
    "histogram": histogram,
    "filter": keep_positive,
}
