"""Hand-written kernels, in CUDA C or OpenCL C as the device takes."""

import math
import os
import tempfile
import unittest
from pathlib import Path

import arrc
import numpy as np
from support import BACKEND, DeviceTest

DIALECT = {
    "cuda": """
#include <stdint.h>
#include <cuda_runtime.h>
#define KERNEL __global__ void
#define GLOBAL
#define LOCAL_PARAMETER
#define LOCAL_DECLARATION extern __shared__ float tile[];
#define BARRIER __syncthreads()
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
#define Z (blockIdx.z * blockDim.z + threadIdx.z)
#define BLOCK_Y blockIdx.y
#define LANE threadIdx.x
#define BLOCK blockDim.x
#define GRID gridDim.x
""",
    "opencl": """
typedef uchar uint8_t;
#define KERNEL kernel void
#define GLOBAL global
#define LOCAL_PARAMETER local float *tile,
#define LOCAL_DECLARATION
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define X get_global_id(0)
#define Y get_global_id(1)
#define Z get_global_id(2)
#define BLOCK_Y get_group_id(1)
#define LANE get_local_id(0)
#define BLOCK get_local_size(0)
#define GRID get_num_groups(0)
""",
}[BACKEND]

KERNELS = """
typedef float real;
KERNEL axpy(GLOBAL real *ys, GLOBAL const real *xs, /* scale, */ real a,
            int n) { if (X < n) ys[X] += a * xs[X]; }
KERNEL scalars(GLOBAL double *out, signed char a, uint8_t b, short c, unsigned d, long e,
               double f) {
    if (X == 0) { out[0] = a; out[1] = b; out[2] = c; out[3] = d; out[4] = e; out[5] = f; }
}
KERNEL geometry(GLOBAL int *out, int n) {
    if (X == 0) { out[0] = GRID; out[1] = BLOCK; out[2] = n; }
}
KERNEL unguarded(GLOBAL int *xs) { xs[X] += 1; }
KERNEL fours(GLOBAL float4 *xs, int n) { if (X < n) xs[X].w = n; }
KERNEL rows(GLOBAL int *out, int height, int width) {
    if (X < width && Y < height) out[Y * width + X] = Y;
}
KERNEL row_per_block(GLOBAL int *out, int width) { if (X < width) out[BLOCK_Y * width + X] += 1; }
KERNEL box(GLOBAL int *out, int height, int width) {
    if (X < width && Y < height) out[(Z * height + Y) * width + X] += 1;
}
KERNEL add(GLOBAL int *out, GLOBAL int *xs, GLOBAL int *ys) { out[X] = xs[X] + ys[X]; }
KERNEL reverse(GLOBAL float *xs, LOCAL_PARAMETER int n) {
    LOCAL_DECLARATION
    tile[LANE] = xs[X];
    BARRIER;
    xs[X] = tile[BLOCK - 1 - LANE];
}
KERNEL tiny(GLOBAL int *xs, uint8_t n) { if (X < n) xs[X] = 1; }
KERNEL by_value(float4 x) {}
"""


class Kernels(DeviceTest):
    PROGRAM = "entry same (xs: []f32) = xs"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.k = arrc.kernels(DIALECT + KERNELS, context=cls.context)

    @classmethod
    def tearDownClass(cls):
        del cls.k
        super().tearDownClass()

    def geometry(self, length, **launch):
        out = np.zeros(length, np.int32)
        self.k.geometry(out, **launch)
        return list(out[:3])

    def test_signatures(self):
        self.assertEqual(
            self.k.axpy.parameters,
            (
                ("ys", "[]f32", True),
                ("xs", "[]f32", False),
                ("a", "f32", False),
                ("n", "i32", False),
            ),
        )
        self.assertEqual([p.name for p in self.k.reverse.parameters], ["xs", "n"])
        self.assertEqual(len(list(self.k)), 11)
        self.assertIn("cannot call `by_value`", self.k.warnings[0].message)

    def test_scalars_of_every_width(self):
        out, given = np.zeros(6), [-3, 200, -300, 2**32 - 1, -(2**40), 0.1]
        self.k.scalars(out, *given)
        self.assertEqual(list(out), given)

    def test_device_and_host_arrays(self):
        ys = self.on_device(np.ones(1000, np.float32))
        self.k.axpy(ys, np.arange(1000, dtype=np.float32), 2)
        self.k.axpy(ys, ys, 1, 10)
        expected = 1 + 2 * np.arange(1000)
        expected[:10] *= 2
        self.assert_holds(ys, expected)
        host = np.zeros(6, np.float32)
        self.k.axpy(host[::2], [1, 2, 3], 1)
        self.assert_holds(host, [1, 0, 2, 0, 3, 0])
        self.k.axpy(host[:0], host[:0], 1)

    def test_writing_changes_no_other_array(self):
        xs = self.on_device([1, 2], np.float32)
        alias = self.m.same(xs)
        self.k.axpy(alias, xs, 1)
        self.assert_holds(alias, [2, 4])
        self.assert_holds(xs, [1, 2])

    def test_launch_shapes(self):
        self.assertEqual(self.geometry(513), [3, 256, 513])
        self.assertEqual(self.geometry(513, block=64), [9, 64, 513])
        self.assertEqual(self.geometry(513, block=(32, 1), grid=2), [2, 32, 513])
        counts = np.zeros(3 * 97, np.int32)
        self.k.unguarded(counts)
        self.assert_holds(counts, 1)
        vectors = np.zeros((5, 4), np.float32)
        self.k.fours(vectors)
        self.assert_holds(vectors, [[0, 0, 0, 5]] * 5)

    def test_two_axes(self):
        table = np.zeros((35, 20), np.int32)
        self.k.rows(table, 35, 20)
        self.assert_holds(table, np.indices(table.shape)[0])

    def test_the_grid_covers_every_axis_that_is_read(self):
        table, box = np.zeros((35, 300), np.int32), np.zeros((3, 18, 20), np.int32)
        self.k.row_per_block(table, 300)
        self.k.box(box, 18, 20)
        self.assert_holds(table, 1)
        self.assert_holds(box, 1)

    def test_nothing_is_guessed_for_several_axes(self):
        flat = np.zeros(35 * 20, np.int32)
        with self.assertRaisesRegex(ValueError, "needs a grid, or a first array of rank 2"):
            self.k.rows(flat, 35, 20)
        with self.assertRaisesRegex(TypeError, "`width` is missing"):
            self.k.rows(flat.reshape(35, 20), 35)
        self.k.rows(flat, 35, 20, grid=(2, 3))
        self.assert_holds(flat, np.arange(35).repeat(20))

    def test_one_host_array_for_several_pointers(self):
        xs = np.arange(4, dtype=np.int32)
        self.k.add(xs, xs[:], xs)
        self.assert_holds(xs, [0, 2, 4, 6])
        self.k.add(xs[::2], xs[1::2], xs[1::2])
        self.assert_holds(xs, [4, 2, 12, 6])
        with self.assertRaisesRegex(ValueError, "`out` overlaps `xs`"):
            self.k.add(xs[1:], xs[:3], xs[:3])

    @unittest.skipUnless(BACKEND == "cuda", "OpenCL C has no standard headers")
    def test_standard_headers(self):
        values = {
            "M_PI": math.pi,
            "M_SQRT1_2": math.sqrt(0.5),
            "std::sqrt(2.0)": math.sqrt(2),
            "FLT_MAX": np.finfo(np.float32).max,
            "DBL_EPSILON": np.finfo(np.float64).eps,
            "INT_MIN": -(2**31),
            "UINT32_MAX": 2**32 - 1,
            "sizeof(uintptr_t) + sizeof(std::size_t) + sizeof(uint)": 20,
        }
        source = "\ufeff" + "".join(
            f"#include <{name}>\n" for name in ("cmath", "float.h", "climits", "stdint.h")
        )
        body = "".join(f"out[{i}] = {text};" for i, text in enumerate(values))
        kernel = arrc.kernel(
            f"{source}__global__ void k(double *out) {{{body}}}", context=self.context
        )
        out = np.zeros(len(values))
        kernel(out, grid=1, block=1)
        self.assertEqual(list(out), list(values.values()))

    @unittest.skipUnless(BACKEND == "cuda", "only CUDA has a toolkit")
    def test_the_toolkits_headers(self):
        if not Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "include/cuda.h").exists():
            self.skipTest("the CUDA toolkit's headers are not installed")
        source = """#include <stdint.h>
            #include <cooperative_groups.h>
            __global__ void k(int64_t *xs) {
                xs[threadIdx.x] = cooperative_groups::this_thread_block().thread_rank();
            }"""
        xs = np.zeros(3, np.int64)
        arrc.kernel(source, context=self.context)(xs)
        self.assert_holds(xs, [0, 1, 2])

    def test_shared_memory(self):
        for shared in ({}, {"shared": 256}, {"shared": 128, "shared_per_thread": 2}):
            xs = np.arange(128, dtype=np.float32)
            self.k.reverse(xs, block=64, **shared)
            self.assert_holds(xs, np.arange(128).reshape(2, 64)[:, ::-1].ravel())

    def test_tuning_runs_the_kernel_once(self):
        ys, xs = self.on_device(np.zeros(700, np.float32)), np.ones(700, np.float32)
        self.assertIn(self.k.axpy.tune(ys, xs, 1), [(2**i, 1, 1) for i in range(5, 11)])
        self.assert_holds(ys, 0)
        self.k.axpy(ys, xs, 1, block="auto")
        self.assert_holds(ys, 1)
        counts = np.zeros(96, np.int32)
        self.assertIn(self.k.unguarded.tune(counts)[0], (32, 96))
        out = np.zeros(700, np.int32)
        self.assertEqual(self.geometry(700, block="auto")[1], self.k.geometry.tune(out)[0])

    def test_misuse(self):
        xs = np.ones(4, np.float32)
        for kind, words, arguments, launch in [
            (TypeError, "`xs` must be an array of f32, not []f64", (xs, np.ones(4), 1), {}),
            (
                TypeError,
                "`ys` must be an array of f32, not []i32",
                (self.on_device([1], "i4"), xs, 1),
                {},
            ),
            (TypeError, "`ys` must be an array of f32, not list", ([1.0], xs, 1), {}),
            (TypeError, "`n` must be i32, not float", (xs, xs, 1, 4.0), {}),
            (TypeError, "takes 4 arguments", (xs, xs), {}),
            (ValueError, "`ys` is a read-only", (np.broadcast_to(xs, 4), xs, 1), {}),
            (ValueError, "at most", (xs, xs, 1), {"block": (1024, 1024)}),
            (ValueError, "shared memory", (xs, xs, 1), {"shared": 2**30}),
            (ValueError, "positive", (xs, xs, 1), {"grid": 0}),
        ]:
            with self.subTest(words), self.assertRaises(kind) as caught:
                self.k.axpy(*arguments, **launch)
            self.assertIn(words, str(caught.exception))
        with self.assertRaisesRegex(TypeError, "takes 7 arguments"):
            self.k.scalars(np.zeros(6), 1, 1, 1, 1, 1)
        with self.assertRaisesRegex(ValueError, "`n` cannot hold the length 256"):
            self.k.tiny(np.zeros(256, np.int32))
        with self.assertRaisesRegex(ValueError, "axpy, scalars"):
            arrc.kernel(DIALECT + KERNELS, context=self.context)

    def test_errors_point_into_the_text(self):
        source = DIALECT + "KERNEL a() {} KERNEL b(GLOBAL int *xs) { xs[0] = missing; }\n"
        with self.assertRaisesRegex(arrc.CompileError, "missing") as caught:
            arrc.kernel(source, context=self.context, path="my kernel")
        place = caught.exception.file, caught.exception.line, caught.exception.column
        self.assertEqual(place, ("my kernel", source.count("\n"), 50))
        with self.assertRaisesRegex(arrc.CompileError, "defines no"):
            arrc.kernel("// Nothing.", context=self.context)

    def test_a_misread_type_is_an_error(self):
        hidden = "#define SIZE(x) 8\n#if SIZE(1) == 8\ntypedef double real;\n"
        hidden += "#else\ntypedef float real;\n#endif\n"
        with self.assertRaisesRegex(arrc.CompileError, "misread.the.type.real"):
            arrc.kernel(DIALECT + hidden + "KERNEL k(GLOBAL real *xs) {}", context=self.context)

    def test_files_follow_changed_headers(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "set.cu" if BACKEND == "cuda" else "set.cl")
            path.write_text(DIALECT + '#include "v.h"\nKERNEL set(GLOBAL int *x) { x[0] = VALUE; }')
            for value in (1, 2):
                Path(folder, "v.h").write_text(f"#define VALUE {value}\n")
                out = np.zeros(1, np.int32)
                arrc.load(path, context=self.context).set(out)
                self.assertEqual(out[0], value)
