"""Exchanges with PyTorch, CuPy and JAX, where they are installed: on a GPU, or on the CPU."""

import importlib
import unittest

import arrc
import numpy as np
from support import BACKEND, DeviceTest

COUNT = 1 << 22  # Enough that work is still queued when the exchange happens.
THEIR_DEVICE = "cuda" if BACKEND == "cuda" else "cpu"


def address_of(array):
    if BACKEND == "cuda":
        return array.__cuda_array_interface__["data"][0]
    return np.from_dlpack(array).ctypes.data


class Exchanges:
    PROGRAM = "entry double (xs: []f32) = map (* 2) xs\nentry same (rows: [][]f32) = rows"

    @classmethod
    def setUpClass(cls):
        try:
            cls.library = importlib.import_module(cls.LIBRARY)
        except ImportError:
            raise unittest.SkipTest(f"{cls.LIBRARY} is not installed") from None
        super().setUpClass()

    def test_round_trip_without_copies(self):
        theirs = self.ones(COUNT) + 2
        result = self.m.double(theirs)
        back = self.take(result)
        self.assertEqual(float((back + 1).min()), 7)
        self.assertEqual(self.address(back), address_of(result))
        shared = arrc.from_dlpack(theirs, context=self.context)
        self.assertEqual(self.address(theirs), address_of(shared))
        self.assertEqual(float(self.take(shared).min()), 3)

    def test_transposed(self):
        theirs = self.ones(6).cumsum(0).reshape(2, 3).T
        self.assert_holds(self.m.same(theirs), np.arange(1, 7).reshape(2, 3).T)


class PyTorch(Exchanges, DeviceTest):
    LIBRARY = "torch"

    def ones(self, count):
        if BACKEND == "cuda" and not self.library.cuda.is_available():
            self.skipTest("this PyTorch has no CUDA")
        return self.library.ones(count, device=THEIR_DEVICE)

    def take(self, array):
        return self.library.from_dlpack(array)

    def address(self, tensor):
        return tensor.data_ptr()

    def test_refused_tensors_name_the_parameter(self):
        for tensor in (self.ones(2).bfloat16(), self.ones(2).requires_grad_()):
            with self.assertRaisesRegex(TypeError, "parameter `xs`"):
                self.m.double(tensor)

    @unittest.skipUnless(BACKEND == "cuda", "only CUDA has streams")
    def test_side_stream_and_interface(self):
        self.ones(1)
        with self.library.cuda.stream(self.library.cuda.Stream()):
            result = self.m.double(self.ones(COUNT) * 4)
            self.assertEqual(float(self.library.as_tensor(result, device="cuda").min()), 8)


class CuPy(Exchanges, DeviceTest):
    LIBRARY = "cupy"

    def ones(self, count):
        return self.library.ones(count, np.float32)

    def take(self, array):
        return self.library.from_dlpack(array)

    def address(self, array):
        return array.data.ptr

    def test_side_stream_and_interface(self):
        with self.library.cuda.Stream(non_blocking=True):
            result = self.m.double(self.ones(COUNT) * 4)
            self.assertEqual(float(self.library.asarray(result).min()), 8)


class Jax(Exchanges, DeviceTest):
    LIBRARY = "jax.numpy"

    def ones(self, count):
        array = self.library.ones(count, np.float32)
        if (array.__dlpack_device__()[0] == 1) != (THEIR_DEVICE == "cpu"):
            self.skipTest(f"this JAX does not run on {THEIR_DEVICE}")
        return array

    def take(self, array):
        return self.library.from_dlpack(array)

    def address(self, array):
        return array.unsafe_buffer_pointer()
