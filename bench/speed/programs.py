"""What the benchmark knows of each program: its formula, and the least work that it must do."""

from collections.abc import Callable
from dataclasses import dataclass

from . import formulas
from .array_libraries import Formula
from .values import Value

Count = Callable[[list[Value], list[Value]], int]  # From the arguments and the results.


def product_flops(a: Value, b: Value) -> int:
    return int(2 * a.size * b.shape[1])


@dataclass(frozen=True)
class Program:
    formula: Formula
    # Each pass reads the array arguments and writes the results, unless `traffic` gives its bytes.
    passes: Count = lambda arguments, results: 1
    traffic: Count = lambda arguments, results: sum(value.nbytes for value in arguments + results)
    flops: Count = lambda arguments, results: 0
    tolerance: float | None = None  # If not the usual one for the results' type.
    is_for_compilers: bool = True  # Is the formula what a PyTorch or JAX user would write?


PROGRAMS = {
    "argmax": Program(formulas.argmax),
    "bfs": Program(formulas.bfs, is_for_compilers=False),
    "blackscholes": Program(formulas.blackscholes),
    "dot": Program(formulas.dot),
    "filter": Program(formulas.keep_positive),
    "histogram": Program(formulas.histogram),
    # Rounding moves a few points to another cluster.
    "kmeans": Program(
        formulas.kmeans,
        passes=lambda a, r: int(a[1]),
        flops=lambda a, r: 3 * a[2].size * int(a[0]) * int(a[1]),
        tolerance=5e-3,
    ),
    # Near the set's boundary the escape time depends on rounding.
    "mandelbrot": Program(
        formulas.mandelbrot,
        flops=lambda a, r: 8 * int(r[0].sum()),
        tolerance=2e-2,
        is_for_compilers=False,
    ),
    "matmul": Program(formulas.matmul, flops=lambda a, r: product_flops(a[0], a[1])),
    "mssp": Program(formulas.mssp),
    "nbody": Program(formulas.nbody, flops=lambda a, r: 20 * a[2].size ** 2 * int(a[0])),
    "radix_sort": Program(formulas.radix_sort, passes=lambda a, r: 16),
    "rowsums": Program(formulas.rowsums),
    "saxpy": Program(formulas.saxpy),
    "scan": Program(formulas.scan),
    "segscan": Program(formulas.segscan),
    "softmax": Program(formulas.softmax),
    "spmv": Program(formulas.spmv, is_for_compilers=False),
    "stencil": Program(formulas.stencil, passes=lambda a, r: int(a[0])),
    "transpose": Program(formulas.transpose),
    "2mm": Program(
        formulas.two_products,
        flops=lambda a, r: product_flops(a[2], a[3]) + 2 * len(a[2]) * a[4].size,
    ),
    "atax": Program(formulas.atax),
    "fdtd-2d": Program(formulas.fdtd_2d, passes=lambda a, r: a[0].size),
    "gemm": Program(formulas.gemm, flops=lambda a, r: product_flops(a[2], a[3])),
    "heat-3d": Program(formulas.heat_3d, passes=lambda a, r: 2 * int(a[0])),
    "jacobi-2d": Program(
        formulas.jacobi_2d, passes=lambda a, r: 2 * int(a[0]), traffic=lambda a, r: 2 * a[1].nbytes
    ),
    "mvt": Program(formulas.mvt),
    "syrk": Program(formulas.syrk, flops=lambda a, r: a[2].size * (len(a[2]) + 1)),
}
