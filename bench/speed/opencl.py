"""An OpenCL device and CLBlast, through ctypes so that no headers are needed."""

import ctypes
import ctypes.util
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

import numpy as np

from .contender import ContenderError
from .native import Buffer, Device
from .values import Value

DEVICE_TYPE, DEVICE_COMPUTE_UNITS, DEVICE_NAME, DRIVER_VERSION = 0x1000, 0x1002, 0x102B, 0x102D
TYPE_CPU, TYPE_ALL, READ_WRITE = 2, 0xFFFFFFFF, 1
ROW_MAJOR, AS_IS, TRANSPOSED, LOWER = 101, 111, 112, 122
CHAINS = 8
ZERO, ONE = c_size_t(0), c_size_t(1)

# A CPU driver's own copy uses one core, so there a kernel copies a long run in each thread.
KERNELS = b"""
kernel void copy(global float *restrict to, global const float *restrict from, long count) {
    long run = (count + get_global_size(0) - 1) / get_global_size(0);
    long first = get_global_id(0) * run, end = min(first + run, count), i = first;
    for (; i + 16 <= end; i += 16) vstore16(vload16(0, from + i), 0, to + i);
    for (; i < end; i++) to[i] = from[i];
}
kernel void multiply_add(global LANES *sink, long repeats) {
    LANES x[CHAINS], sum = 0;
    _Pragma("unroll") for (int k = 0; k < CHAINS; k++) x[k] = get_global_id(0) + k;
    for (int i = 0; i < repeats; i++) {
        _Pragma("unroll") for (int k = 0; k < CHAINS; k++) x[k] = x[k] * 0.5f + 1.5f;
    }
    _Pragma("unroll") for (int k = 0; k < CHAINS; k++) sum += x[k];
    if (repeats < 0) *sink = sum;
}
"""


def check(status: int, call: str) -> None:
    if status:
        raise ContenderError(f"{call} gave {status}")


def sizes(*numbers: int) -> list[c_size_t]:
    return [c_size_t(number) for number in numbers]


def vector(buffer: Buffer) -> list[Any]:
    return [buffer.handle, ZERO, ONE]


def matrix(buffer: Buffer) -> list[Any]:
    return [buffer.handle, ZERO, c_size_t(buffer.shape[1])]


class OpenCL(Device):
    def __init__(self, name: str) -> None:
        self.cl = ctypes.CDLL("libOpenCL.so.1")
        self.device = self.find(name)
        self.is_cpu = self.number(self.device, DEVICE_TYPE) == TYPE_CPU
        self.units = self.number(self.device, DEVICE_COMPUTE_UNITS)
        self.driver = self.info(self.device, DRIVER_VERSION).value.decode()
        self.context = self.create("clCreateContext", None, 1, byref(self.device), None, None)
        self.queue = self.create("clCreateCommandQueue", self.context, self.device, c_uint64(0))
        text = c_char_p(KERNELS)
        self.program = self.create("clCreateProgramWithSource", self.context, 1, byref(text), None)
        options = f"-DCHAINS={CHAINS} -DLANES=float{'16' if self.is_cpu else ''}".encode()
        self.call("clBuildProgram", self.program, 0, None, options, None, None)
        self.copier = self.create("clCreateKernel", self.program, b"copy")
        self.multiplier = self.create("clCreateKernel", self.program, b"multiply_add")
        clblast = ctypes.util.find_library("clblast")
        self.blas_name = "CLBlast" if clblast else None
        self.clblast = ctypes.CDLL(clblast) if clblast else None

    def call(self, function: str, *arguments: Any) -> None:
        check(getattr(self.cl, function)(*arguments), function)

    def create(self, function: str, *arguments: Any) -> c_void_p:
        status = c_int()
        getattr(self.cl, function).restype = c_void_p
        handle = getattr(self.cl, function)(*arguments, byref(status))
        check(status.value, function)
        return c_void_p(handle)

    def info(self, device: c_void_p, what: int) -> Any:
        answer = ctypes.create_string_buffer(1024)
        self.call("clGetDeviceInfo", device, what, c_size_t(len(answer)), answer, None)
        return answer

    def number(self, device: c_void_p, what: int) -> int:
        return int.from_bytes(self.info(device, what).raw[:8], "little")

    def find(self, name: str) -> c_void_p:
        platforms, devices, count = (c_void_p * 16)(), (c_void_p * 64)(), c_uint()
        self.call("clGetPlatformIDs", len(platforms), platforms, byref(count))
        for platform in map(c_void_p, platforms[: count.value]):
            if self.cl.clGetDeviceIDs(platform, c_uint64(TYPE_ALL), 64, devices, byref(count)):
                continue
            for device in map(c_void_p, devices[: count.value]):
                if name in self.info(device, DEVICE_NAME).value.decode():
                    return device
        raise ContenderError(f"no OpenCL device is named {name!r}")

    def launch(self, kernel: c_void_p, threads: int, *arguments: Any) -> None:
        for index, argument in enumerate(arguments):
            size = c_size_t(ctypes.sizeof(argument))
            self.call("clSetKernelArg", kernel, index, size, byref(argument))
        grid, block = byref(c_size_t(threads)), byref(ONE) if self.is_cpu else None
        self.call("clEnqueueNDRangeKernel", self.queue, kernel, 1, None, grid, block, 0, None, None)

    def transfer(self, function: str, buffer: Buffer, value: Value) -> None:
        place = [*sizes(0, buffer.bytes), c_void_p(value.ctypes.data)]
        self.call(function, self.queue, buffer.handle, True, *place, 0, None, None)

    def allocate(self, size: int) -> c_void_p:
        flags = c_uint64(READ_WRITE)
        return self.create("clCreateBuffer", self.context, flags, c_size_t(size), None)

    def free(self, buffer: Buffer) -> None:
        self.call("clReleaseMemObject", buffer.handle)

    def write(self, buffer: Buffer, value: Value) -> None:
        self.transfer("clEnqueueWriteBuffer", buffer, value)

    def read(self, buffer: Buffer) -> Value:
        value = np.empty(buffer.shape, buffer.dtype)
        self.transfer("clEnqueueReadBuffer", buffer, value)
        return value

    def copy(self, to: Buffer, source: Buffer) -> None:
        if self.is_cpu:
            self.launch(self.copier, 8 * self.units, to.handle, source.handle, c_uint64(to.size))
        else:
            ends = [source.handle, to.handle, *sizes(0, 0, to.bytes)]
            self.call("clEnqueueCopyBuffer", self.queue, *ends, 0, None, None)

    def wait(self) -> None:
        self.call("clFinish", self.queue)

    def multiply_add(self, sink: Buffer, repeats: int) -> int:
        threads = self.units * (64 if self.is_cpu else 8192)
        self.launch(self.multiplier, threads, sink.handle, c_uint64(repeats))
        return 2 * CHAINS * (16 if self.is_cpu else 1) * threads * repeats

    def blas(self, routine: str, *arguments: Any) -> None:
        function = getattr(self.clblast, "CLBlastS" + routine)
        check(function(*arguments, byref(self.queue), None), routine)

    def axpy(self, alpha: float, x: Buffer, y: Buffer) -> None:
        self.blas("axpy", c_size_t(x.size), c_float(alpha), *vector(x), *vector(y))

    def dot(self, x: Buffer, y: Buffer, result: Buffer) -> None:
        self.blas("dot", c_size_t(x.size), result.handle, ZERO, *vector(x), *vector(y))

    def gemv(self, a: Buffer, transposed: bool, x: Buffer, beta: float, y: Buffer) -> None:
        form = [ROW_MAJOR, TRANSPOSED if transposed else AS_IS, *sizes(*a.shape)]
        self.blas("gemv", *form, c_float(1), *matrix(a), *vector(x), c_float(beta), *vector(y))

    def gemm(self, alpha: float, a: Buffer, b: Buffer, beta: float, c: Buffer) -> None:
        form = [ROW_MAJOR, AS_IS, AS_IS, *sizes(*c.shape, a.shape[1])]
        self.blas("gemm", *form, c_float(alpha), *matrix(a), *matrix(b), c_float(beta), *matrix(c))

    def syrk(self, alpha: float, a: Buffer, beta: float, c: Buffer) -> None:
        form = [ROW_MAJOR, LOWER, AS_IS, *sizes(*a.shape)]
        self.blas("syrk", *form, c_float(alpha), *matrix(a), c_float(beta), *matrix(c))

    def transpose(self, a: Buffer, result: Buffer) -> None:
        form = [ROW_MAJOR, TRANSPOSED, *sizes(*a.shape)]
        self.blas("omatcopy", *form, c_float(1), *matrix(a), *matrix(result))
