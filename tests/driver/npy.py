#!/usr/bin/env python3
"""Every layout that NumPy saves reads as the same array, and NumPy loads ours: npy.py ARRC."""

import io
import subprocess
import sys

try:
    import numpy as np
except ImportError:
    print("skipped: NumPy is not installed")
    sys.exit(77)


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def converted(data):
    return subprocess.run([sys.argv[1], "dataset", "--npy"], input=data, capture_output=True)


def assert_refused(data, cause):
    done = converted(data)
    assert done.returncode == 1 and not done.stdout and cause in done.stderr.decode(), done.stderr


random = np.random.default_rng(1)
arrays, stream = [], b""
for code in "i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 ?".split():
    for shape in [(), (0,), (5,), (2, 3), (3, 0, 2), (2, 3, 1, 4)]:
        array = np.asarray(random.integers(0, 2 if code == "?" else 120, shape)).astype(code)
        for bytes_order, order, version in ["<C1", ">C2", "<F3", ">F1"]:
            arrays.append(array)
            stream += saved(array.astype(bytes_order + code, order), (int(version), 0))
results = io.BytesIO(converted(stream).stdout)
for array in arrays:
    found = np.load(results)
    assert found.dtype == array.dtype and np.array_equal(found, array), (found, array)
assert not results.read()

good = saved(np.arange(6, dtype="<i4").reshape(2, 3))
assert converted(good).stdout == good
for length in range(len(b"\x93NUMPY"), len(good), 7):
    assert_refused(good[:length], "ends inside")
assert_refused(good.replace(b"NUMPY\1", b"NUMPY\4"), "version 4")
assert_refused(good.replace(b"'shape'", b"'shope'"), "header is damaged")
assert_refused(good.replace(b"(2, 3), }" + b" " * 18, b"(4294967296, 4294967296), }"), "impossible")
assert_refused(good.replace(b"(2, 3), }" + b" " * 12, b"(1048576, 1048576), }"), "ends inside")
assert_refused(saved(np.zeros(2, complex)), "'<c16'")
assert_refused(saved(np.zeros(2, [("x", "f4")])), "named fields")
archive = io.BytesIO()
np.savez(archive, np.zeros(2))
assert_refused(archive.getvalue(), ".npz")
