"""picture_reference.py make|check FILE: an input for examples/picture, and the right output."""

import math
import sys
from pathlib import Path

HEIGHT, WIDTH = 21, 34
HEADER = f"P6\n{WIDTH} {HEIGHT}\n255\n".encode()
CELLS = [(y, x) for y in range(HEIGHT) for x in range(WIDTH)]


def pixel(y, x):
    return (250, 200, 40) if math.hypot(y - 9, x - 20) < 7 else (3 * x, 90, 10 * y)


def convolved(image, weights):
    def at(y, x):
        return image[min(max(y, 0), HEIGHT - 1), min(max(x, 0), WIDTH - 1)]

    offsets = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
    return {
        (y, x): sum(w * at(y + dy, x + dx) for w, (dy, dx) in zip(weights, offsets, strict=True))
        for y, x in CELLS
    }


def sketch():
    grey = {
        c: sum(k * v for k, v in zip((0.299, 0.587, 0.114), pixel(*c), strict=True)) for c in CELLS
    }
    blurred = convolved(grey, [1, 2, 1, 2, 4, 2, 1, 2, 1])
    across = convolved(blurred, [-1, 0, 1, -2, 0, 2, -1, 0, 1])
    down = convolved(blurred, [-1, -2, -1, 0, 0, 0, 1, 2, 1])
    steepness = {c: math.hypot(across[c], down[c]) for c in CELLS}
    steepest = max(steepness.values())
    return [v * (1 - steepness[c] / steepest) for c in CELLS for v in pixel(*c)]


def main(action, path):
    if action == "make":
        path.write_bytes(HEADER + bytes(v for c in CELLS for v in pixel(*c)))
        return True
    found, wanted = path.read_bytes().removeprefix(HEADER), sketch()
    return len(found) == len(wanted) and all(
        abs(a - b) < 0.51 for a, b in zip(found, wanted, strict=True)
    )


sys.exit(0 if main(sys.argv[1], Path(sys.argv[2])) else 1)
