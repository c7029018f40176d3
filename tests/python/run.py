"""Runs tests of the Python package from a build folder: run.py PACKAGE_PARENT DEVICE TESTS

DEVICE is c, opencl, sim or gpu, and TESTS a module here or a class in one. The status is 77 if
nothing could run.
"""

import importlib.util
import os
import sys
import unittest

SKIPPED = 77


def main():
    package_parent, device, tests = sys.argv[1:]
    if not importlib.util.find_spec("numpy"):
        print(f"skipped: {sys.executable} has no NumPy")
        return SKIPPED
    sys.path.insert(0, package_parent)
    os.environ.pop("ARR_DEVICE", None)
    os.environ["ARRC_TEST_DEVICE"] = device
    suite = unittest.defaultTestLoader.loadTestsFromName(tests)
    result = unittest.TextTestRunner(verbosity=2).run(suite)
    if not result.wasSuccessful():
        return 1
    return SKIPPED if result.testsRun <= len(result.skipped) else 0


sys.exit(main())
