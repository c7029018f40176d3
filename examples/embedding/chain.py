"""Compiles an arr string and a hand-written kernel, and chains them on one device array.

Usage: python chain.py cuda|opencl [DEVICE]
"""

import sys

import arrc

PROGRAM = r"""
entry squares (n: i64) = map (\i -> f32.i64 (i * i)) (iota n)
entry total (xs: []f32) = f32.sum xs
"""

CUDA = """
__global__ void scale(float *xs, float factor, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) xs[i] *= factor;
}
"""

OPENCL = """
kernel void scale(global float *xs, float factor, int n) {
    int i = get_global_id(0);
    if (i < n) xs[i] *= factor;
}
"""

is_cuda = sys.argv[1:2] != ["opencl"]
context = arrc.Context("cuda" if is_cuda else "opencl", *sys.argv[2:3])
program = arrc.compile(PROGRAM, context=context)
scale = arrc.kernel(CUDA if is_cuda else OPENCL, context=context)

squares = program.squares(100)
scale(squares, 0.5)  # `n` may be left out.
print(program.total(squares))
