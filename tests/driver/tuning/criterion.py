#!/usr/bin/env python3
"""Tests that bench/autotune.py tells a loss of 20% from noise, on made-up times."""

import random
import runpy
from pathlib import Path

script = runpy.run_path(str(Path(__file__).resolve().parents[3] / "bench" / "autotune.py"))
noise = random.Random(1)


def processes(time):
    """They differ by a few per cent, and one in ten is slower by a third or more."""
    return [
        time * noise.gauss(1, 0.04) * (noise.uniform(1.3, 2) if noise.random() < 0.1 else 1)
        for _ in range(script["ROUNDS"])
    ]


def verdicts_of_slower(loss):
    return sum(script["is_slower"](processes(loss), processes(1)) for _ in range(100))


assert script["chance_of_ranks"]([3, 4], [1, 2]) == 1 / 6
assert verdicts_of_slower(1.2) >= 75
assert verdicts_of_slower(1) <= 2
