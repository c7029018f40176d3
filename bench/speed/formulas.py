"""Each program once more, for an array library: the reference, and what PyTorch and JAX run."""

import functools
from typing import Any

from .array_libraries import Array, ArrayLibrary, Formula

Lib = ArrayLibrary


def fused(formula: Formula) -> Formula:
    @functools.wraps(formula)
    def call(lib: Lib, *arguments: Any) -> Any:
        return lib.fused(formula)(*arguments)

    return call


@fused
def argmax(lib: Lib, xs: Array) -> Any:
    return lib.xp.amax(xs), lib.xp.argmax(xs)


def bfs(lib: Lib, starts: Array, targets: Array) -> Array:
    xp = lib.xp
    sources = lib.repeat(xp.arange(len(starts) - 1), starts[1:] - starts[:-1])
    levels = xp.where(xp.arange(len(starts) - 1) == 0, 0, -1)
    depth = 0
    while len(reached := targets[levels[sources] == depth]):
        depth += 1
        levels = lib.replaced(levels, reached[levels[reached] < 0], depth)
    return levels


@fused
def blackscholes(lib: Lib, rate: float, volatility: float, s: Array, k: Array, t: Array) -> Any:
    spot, strike, years = 50 + 100 * s, 50 + 100 * k, 0.25 + 2 * t
    spread = volatility * lib.xp.sqrt(years)
    d1 = (lib.xp.log(spot / strike) + rate * years) / spread + spread / 2
    discounted = strike * lib.xp.exp(-rate * years)
    first, second = (0.5 * (1 + lib.erf(d / 2**0.5)) for d in (d1, d1 - spread))
    call = spot * first - discounted * second
    return call, call - spot + discounted


@fused
def dot(lib: Lib, xs: Array, ys: Array) -> Array:
    return (xs * ys).sum()


def keep_positive(lib: Lib, xs: Array) -> Array:
    return xs[xs > 0]


@fused
def histogram(lib: Lib, k: int, samples: Array) -> Array:
    bins = lib.xp.clip(lib.cast(samples * k, lib.xp.int32), 0, k - 1)
    return lib.sums_by_index(k, bins, lib.xp.ones_like(bins))


@fused
def move_centres(lib: Lib, centres: Array, points: Array) -> Array:
    # A point's own length is the same for every centre, so it does not affect which is nearest.
    owners = lib.xp.argmin((centres * centres).sum(1) - 2 * (points @ centres.T), 1)
    sizes = lib.sums_by_index(len(centres), owners, lib.xp.ones_like(points[:, :1]))
    sums = lib.sums_by_index(len(centres), owners, points)
    return lib.xp.where(sizes == 0, centres, sums / lib.xp.where(sizes == 0, 1, sizes))


def kmeans(lib: Lib, k: int, rounds: int, points: Array) -> Array:
    centres = points[:k]
    for _ in range(rounds):
        centres = move_centres(lib, centres, points)
    return centres


def mandelbrot(lib: Lib, height: int, width: int, limit: int) -> Array:
    xp = lib.xp
    cell = xp.arange(height * width)
    cx = 3 * (lib.cast(cell % width, xp.float64) + 0.5) / width - 2
    cy = 3 * (lib.cast(cell // width, xp.float64) + 0.5) / height - 1.5
    x, y, counts = 0 * cx, 0 * cy, 0 * cell
    for _ in range(limit):
        inside = x * x + y * y <= 4
        if not inside.all():
            cell, cx, cy, x, y = (array[inside] for array in (cell, cx, cy, x, y))
        counts[cell] += 1
        x, y = x * x - y * y + cx, 2 * x * y + cy
    return counts.reshape(height, width)


@fused
def matmul(lib: Lib, a: Array, b: Array) -> Array:
    return a @ b


@fused
def mssp(lib: Lib, xs: Array) -> Array:
    prefixes = lib.xp.cumsum(xs, 0, dtype=lib.xp.int64)
    return lib.xp.amax(prefixes + lib.xp.clip(lib.running_maximum(-prefixes), 0, None))


@fused
def pulls(lib: Lib, here: Array, everywhere: Array, masses: Array) -> Array:
    offsets = [everywhere[axis] - here[axis][:, None] for axis in range(3)]
    inverse = 1 / lib.xp.sqrt(sum(offset * offset for offset in offsets) + 0.01)
    strength = masses * inverse * inverse * inverse
    return lib.xp.stack([(strength * offset).sum(1) for offset in offsets])


def nbody(lib: Lib, steps: int, dt: float, xs: Array, ys: Array, zs: Array, masses: Array) -> Any:
    positions = lib.xp.stack([xs, ys, zs])
    velocities = 0 * positions
    batch = 2048  # All pairs at once would not fit in memory where they are not fused.
    for _ in range(steps):
        batches = (positions[:, first : first + batch] for first in range(0, len(xs), batch))
        accelerations = [pulls(lib, here, positions, masses) for here in batches]
        velocities = velocities + dt * lib.xp.concatenate(accelerations, 1)
        positions = positions + dt * velocities
    return tuple(positions)


@fused
def radix_sort(lib: Lib, keys: Array) -> Array:
    return lib.sort(keys)


@fused
def rowsums(lib: Lib, rows: Array) -> Array:
    return rows.sum(1)


@fused
def saxpy(lib: Lib, a: float, xs: Array, ys: Array) -> Array:
    return a * xs + ys


@fused
def scan(lib: Lib, xs: Array) -> Array:
    return lib.xp.cumsum(xs, 0, dtype=xs.dtype)


@fused
def segscan(lib: Lib, flags: Array, xs: Array) -> Array:
    totals = lib.xp.cumsum(xs, 0, dtype=xs.dtype)
    starts = lib.running_maximum(lib.xp.where(flags, lib.xp.arange(len(xs)), 0))
    return totals - (totals - xs)[starts]


@fused
def softmax(lib: Lib, rows: Array) -> Array:
    weights = lib.xp.exp(rows - lib.xp.amax(rows, 1)[:, None])
    return weights / weights.sum(1)[:, None]


def spmv(lib: Lib, starts: Array, columns: Array, values: Array, x: Array) -> Array:
    rows = lib.repeat(lib.xp.arange(len(starts) - 1), starts[1:] - starts[:-1])
    return lib.sums_by_index(len(starts) - 1, rows, values * x[columns])


@fused
def sweep(lib: Lib, a: Array, border: Array) -> Array:
    sums = a[1:-1, 1:-1] + a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]
    return lib.replaced(border, (slice(1, -1),) * 2, 0.2 * sums)


def stencil(lib: Lib, steps: int, grid: Array) -> Array:
    for _ in range(steps):
        grid = sweep(lib, grid, grid)
    return grid


@fused
def transpose(lib: Lib, a: Array) -> Array:
    return lib.dense(a.T)


@fused
def gemm(lib: Lib, alpha: float, beta: float, a: Array, b: Array, c: Array) -> Array:
    return alpha * (a @ b) + beta * c


@fused
def two_products(lib: Lib, alpha: float, beta: float, *matrices: Array) -> Array:
    a, b, c, d = matrices
    return (alpha * (a @ b)) @ c + beta * d


@fused
def atax(lib: Lib, a: Array, x: Array) -> Array:
    return (a @ x) @ a


@fused
def mvt(lib: Lib, a: Array, x1: Array, x2: Array, y1: Array, y2: Array) -> Any:
    return x1 + a @ y1, x2 + y2 @ a


@fused
def syrk(lib: Lib, alpha: float, beta: float, a: Array, c: Array) -> Array:
    return lib.xp.tril(alpha * (a @ a.T) + beta * c) + lib.xp.triu(c, 1)


def jacobi_2d(lib: Lib, steps: int, a: Array, b: Array) -> Array:
    for _ in range(steps):
        b = sweep(lib, a, b)
        a = sweep(lib, b, a)
    return a


@fused
def advance_fields(lib: Lib, drive: Array, ex: Array, ey: Array, hz: Array) -> Any:
    join = lib.xp.concatenate
    ey = join([lib.xp.zeros_like(ey[:1]) + drive, ey[1:] - 0.5 * (hz[1:] - hz[:-1])], 0)
    ex = join([ex[:, :1], ex[:, 1:] - 0.5 * (hz[:, 1:] - hz[:, :-1])], 1)
    curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
    return ex, ey, lib.replaced(hz, (slice(-1),) * 2, hz[:-1, :-1] - 0.7 * curl)


def fdtd_2d(lib: Lib, source: Array, *fields: Array) -> Any:
    for drive in source:
        fields = advance_fields(lib, drive, *fields)
    return fields


@fused
def diffuse(lib: Lib, a: Array) -> Array:
    here = a[1:-1, 1:-1, 1:-1]
    around = a[2:, 1:-1, 1:-1] + a[:-2, 1:-1, 1:-1] + a[1:-1, 2:, 1:-1] + a[1:-1, :-2, 1:-1]
    around = around + a[1:-1, 1:-1, 2:] + a[1:-1, 1:-1, :-2]
    return lib.replaced(a, (slice(1, -1),) * 3, here + 0.125 * (around - 6 * here))


def heat_3d(lib: Lib, steps: int, a: Array) -> Array:
    for _ in range(2 * steps):
        a = diffuse(lib, a)
    return a
