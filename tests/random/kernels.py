"""For each kernel that takes only some nests and shapes: a plain nest, and extents that suit it."""

from typing import NamedTuple

import arrays
import idioms
import nests
from model import shape_of


class Target(NamedTuple):
    form: object
    sizes: str  # Of its result.
    n: list
    m: list
    k: list = [1, 2, 3]


def template(*texts):
    """Idioms, with N and M fixed as n and m."""

    def expanded(g, scope, kind, fuel):
        return idioms.expand(g, scope, g.pick(texts), "nm", shape_of(kind)[1], fuel)

    return expanded


SIDES = [21, 24, 32, 33, 36, 40, 63, 64, 65, 68, 129, 132]
WIDE, MANY = [32, 33, 36, 64, 68, 100, 129, 132, 260], [64, 65, 100, 129, 257, 600]
DEPTHS, SMALL = [4, 7, 8, 16, 17, 20, 33, 36], [10, 11, 12, 16, 17, 20, 24]
FOLDS = ["reduce $op ($in xs)", "reduce_comm $cop ($cin xs)", "reduce $op ($in (map $f xs))"]
ROW_FOLDS = template(*(f"map (\\xs -> {fold}) $X" for fold in FOLDS))
COLUMN_FOLDS = template(*(f"map (\\xs -> {fold}) (transpose $Y)" for fold in FOLDS))
SCANS = ["map (\\xs -> scan $op ($in xs)) $X", "map (\\xs -> scan $op ($in xs)) (transpose $Y)"]
SCANS += ["transpose (map (\\xs -> scan $op ($in xs)) (transpose $X))"]
LONG = [600, 1025, 4096, 4099, 10_000, 20_001]

FLAT = template("scan $op ($in $V)", "let xs = $in $V in map ($mix (reduce $op xs)) (scan $op xs)")

TARGETS = [
    *[Target(FLAT, "n", LONG[2:], [1, 2])] * 3,
    Target(ROW_FOLDS, "n", MANY, [1, 2, 3, 5, 7, 8, 12, 15, 16, 20, 32]),
    Target(ROW_FOLDS, "n", [1, 2, 3, 5], [255, 1024, 1025, 4099]),
    Target(COLUMN_FOLDS, "n", [4, 8, 32, 36, 132], MANY),
    Target(template(*SCANS), "nm", [3, 8, 33, 129], [5, 16, 68, 129]),
    Target(template(*idioms.RANKS, *idioms.ACCUMULATORS[:4]), "n", LONG, LONG[:4]),
    Target(arrays.transposition, "nm", [2, 5, *WIDE], [3, *WIDE]),
    Target(nests.stencil, "nm", SIDES, WIDE),
    Target(nests.stencil, "knm", SMALL, WIDE[:5], [3, 5, 9]),
    Target(nests.stencil, "n", LONG, [1, 2]),
    Target(nests.time_steps, "nm", SMALL + SIDES[:4], WIDE),
    Target(nests.product, "nm", SIDES, SIDES, DEPTHS),
    Target(nests.product, "nm", SIDES[:4], SIDES[:4], [64, 100, 132]),
    Target(nests.product, "knm", SMALL, SMALL, [2, 3, 9]),
    *[Target(nests.reduced_rows, "n", SIDES, SIDES, DEPTHS)] * 2,
    Target(nests.nested_folds, "nm", SMALL, WIDE, DEPTHS),
    Target(nests.nested_folds, "n", MANY, MANY[:4]),
    Target(nests.ragged, "n", SIDES, MANY),
    Target(nests.walked_rows, "nm", [3, 33, 65, 129], WIDE),
    Target(nests.by_rows, "nm", [3, 9, 33], WIDE + [1024]),
    *[Target(nests.by_columns, "nm", [3, 33, 65, 129], WIDE[:5])] * 2,
    *[Target(nests.nearest, "n", MANY[:5], [8, 9, 11, 17], [1, 3, 4, 9])] * 2,
    *[Target(nests.product, "knm", SMALL, SMALL, [3, 9, 11])] * 2,
    *[Target(nests.sequential_folds, "nm", [2, 3], [128, 250, 512], [9, 33, 70])] * 2,
]
