"""What the tests of the Python package share."""

import os
import unittest

import arrc
import numpy as np

DEVICE = os.environ["ARRC_TEST_DEVICE"]
BACKEND = {"sim": "cuda", "gpu": "cuda"}.get(DEVICE, DEVICE)


class DeviceTest(unittest.TestCase):
    """Has the device's context, and as `m` the class's PROGRAM."""

    PROGRAM = ""

    @classmethod
    def setUpClass(cls):
        try:
            # Without a backend, the simulator is opened only if there is NVRTC too.
            where = (None, "sim") if DEVICE == "sim" else (BACKEND, None)
            cls.context = arrc.default_context(*where)
        except arrc.Error as error:
            raise unittest.SkipTest(str(error)) from None
        cls.m = cls.compile(cls.PROGRAM) if cls.PROGRAM else None

    @classmethod
    def tearDownClass(cls):
        cls.context.wait()
        del cls.m, cls.context

    @classmethod
    def compile(cls, source, **options):
        return arrc.compile(source, context=cls.context, **options)

    def on_device(self, value, dtype=None):
        return arrc.asarray(value, dtype, context=self.context)

    def assert_holds(self, array, expected):
        np.testing.assert_array_equal(np.asarray(array), expected)
