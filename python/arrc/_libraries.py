"""Loads NVRTC and the simulator from wheels, where the loader does not look.

A library that is already loaded is what a later dlopen of its name gives.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import sys
from pathlib import Path


def nvrtc_of_wheels() -> list[Path]:
    """CUDA 12 puts it in nvidia/cuda_nvrtc/lib, and 13 in nvidia/cu13/lib."""
    pattern = "nvidia/*/lib/libnvrtc.so.*"
    return [library for folder in sys.path for library in sorted(Path(folder).glob(pattern))]


def _load(path: Path) -> None:
    # The runtime says what to do if it then finds none at all.
    with contextlib.suppress(OSError):
        ctypes.CDLL(str(path))


@functools.cache
def preload() -> None:
    _load(Path(__file__).parent / "bin" / "simulator" / "libarrsim.so")
    for library in [] if os.environ.get("ARR_NVRTC") else nvrtc_of_wheels():
        for path in [*library.parent.glob("libnvrtc-builtins.so.*"), library]:
            _load(path)
