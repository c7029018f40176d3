"""Seeded generators: their moments, and their agreement with std/random and with cuRAND."""

import ctypes
import math
import unittest

import arrc
import numpy as np
from support import DEVICE, DeviceTest

COUNT = 20_000 if DEVICE == "sim" else 400_000


class Distributions(DeviceTest):
    def assert_moments(self, sample, mean, sigma, skew, kurtosis):
        """Each within five standard errors, which the sample itself estimates."""
        standard = (np.asarray(sample, np.float64) - mean) / sigma
        for power, expected in enumerate([0, 1, skew, kurtosis], 1):
            terms = standard**power
            self.assertLess(abs(terms.mean() - expected), 5 * terms.std() / math.sqrt(COUNT))
        self.assertLess(abs(np.mean(standard[1:] * standard[:-1])), 5 / math.sqrt(COUNT))

    def test_moments(self):
        generator = arrc.Generator(2024, context=self.context)
        for dtype, bits in ((np.uint32, 32), (np.uint64, 64)):
            sample = generator.bits(COUNT, dtype)
            self.assert_moments(sample, 2.0 ** (bits - 1), 2.0**bits / math.sqrt(12), 0, 1.8)
        w = math.exp(0.25**2)
        mean = math.exp(0.5) * math.sqrt(w)
        shape = (w + 2) * math.sqrt(w - 1), w**4 + 2 * w**3 + 3 * w**2 - 3
        for dtype in (np.float32, np.float64):
            uniform = np.asarray(generator.uniform(COUNT, dtype))
            self.assertTrue(uniform.dtype == dtype and uniform.min() > 0 and uniform.max() <= 1)
            self.assert_moments(uniform, 0.5, math.sqrt(1 / 12), 0, 1.8)
            self.assert_moments(generator.normal(COUNT, dtype, mean=3, sigma=2), 3, 2, 0, 3)
            sample = generator.log_normal(COUNT, dtype, mean=0.5, sigma=0.25)
            self.assert_moments(sample, mean, mean * math.sqrt(w - 1), *shape)

    def test_draws_continue_the_stream_of_std_random(self):
        m = self.compile('import "std/random"\nentry draw n = tabulate n (random.f32.uniform 9)')
        stream = np.asarray(m.draw(20))
        generator = arrc.Generator(9, 1, context=self.context)
        self.assert_holds(generator.uniform((2, 3)), stream[1:7].reshape(2, 3))
        out = arrc.empty(5, context=self.context)
        self.assertIs(generator.uniform(out=out), out)
        self.assert_holds(out, stream[7:12])
        self.assertEqual(generator.uniform(0).size, 0)
        self.assert_holds(generator.uniform(1), stream[12:13])
        self.context.random.seed(9)
        self.context.random.uniform(3)
        self.assert_holds(self.context.random.uniform(2), stream[3:5])

    def test_misuse(self):
        with self.assertRaisesRegex(TypeError, "f32 or f64, not i32"):
            self.context.random.normal(3, np.int32)
        with self.assertRaisesRegex(TypeError, "device array"):
            self.context.random.normal(out=np.zeros(3))
        with self.assertRaisesRegex(ValueError, "seed"):
            arrc.Generator(-1, context=self.context)


class AgainstCurand(DeviceTest):
    PHILOX = 161

    @classmethod
    def setUpClass(cls):
        try:
            cls.curand = ctypes.CDLL("libcurand.so.10")
        except OSError:
            raise unittest.SkipTest("cuRAND is not installed") from None
        super().setUpClass()

    def test_a_sequence_of_draws(self):
        seed, offset = 0xFEDCBA9876543210, 262_144 * 3 - 1001
        theirs = ctypes.c_void_p()
        self.assertEqual(
            self.curand.curandCreateGeneratorHost(ctypes.byref(theirs), self.PHILOX), 0
        )
        self.addCleanup(self.curand.curandDestroyGenerator, theirs)
        self.curand.curandSetPseudoRandomGeneratorSeed(theirs, ctypes.c_uint64(seed))
        self.curand.curandSetGeneratorOffset(theirs, ctypes.c_uint64(offset))
        ours = arrc.Generator(seed, offset, context=self.context)
        for function, draw, dtype, count in [
            ("", ours.bits, np.uint32, COUNT + 1),
            ("Uniform", ours.uniform, np.float32, COUNT + 3),
            ("UniformDouble", ours.uniform, np.float64, COUNT + 1),
            ("", ours.bits, np.uint32, 262_144 + 2),
            ("UniformDouble", ours.uniform, np.float64, 1),
            ("Normal", ours.normal, np.float32, COUNT),
            ("NormalDouble", ours.normal, np.float64, COUNT),
            ("LogNormal", ours.log_normal, np.float32, COUNT),
            ("LogNormalDouble", ours.log_normal, np.float64, COUNT),
        ]:
            expected = np.empty(count, dtype)
            real = ctypes.c_double if dtype == np.float64 else ctypes.c_float
            shape = [real(0), real(1)] if "Normal" in function else []
            arguments = ctypes.c_void_p(expected.ctypes.data), ctypes.c_size_t(count), *shape
            self.assertEqual(self.curand["curandGenerate" + function](theirs, *arguments), 0)
            found = np.asarray(draw(count, dtype))
            if "Log" in function:
                found, expected = np.log(found), np.log(expected)
            np.testing.assert_allclose(found, expected, 0, 1e-5 if shape else 0, err_msg=function)
