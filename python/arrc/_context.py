"""Contexts, and the ones that are used when none is named."""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING, Literal, TypeAlias

from . import _libraries, _native

if TYPE_CHECKING:
    from ._random import Generator

Backend: TypeAlias = Literal["c", "opencl", "cuda"]
_BACKENDS = (None, "c", "opencl", "cuda")  # By ArrcBackend.


class Context:
    """A device with its queue and memory. Modules that share one pass arrays with no copy.

    `device` is part of a name, "#k", or "sim" for the CUDA simulator. By default it is
    $ARR_DEVICE, or the best there is: on CUDA, else OpenCL, else C.
    """

    def __init__(self, backend: Backend | None = None, device: str | None = None) -> None:
        if backend not in _BACKENDS:
            raise ValueError(f"the backend must be 'c', 'opencl' or 'cuda', not {backend!r}")
        if backend in (None, "cuda"):
            _libraries.preload()
        opened = _native.context_new(_BACKENDS.index(backend), device)
        self._handle = opened[0]
        self.backend = str(_BACKENDS[opened[1]])
        self.device_name = opened[2]
        self.ordinal = opened[3]
        self.queue = opened[4]
        self._generator = _native.generator_new(self._handle)
        self._gather_kernels: _native.Handle = None

    def wait(self) -> None:
        """Waits for all queued work."""
        _native.wait(self._handle)

    @property
    def random(self) -> Generator:
        """The context's own generator, which starts with seed 0."""
        from ._random import Generator

        generator = Generator(0, context=self)
        generator._handle = self._generator
        return generator

    def __repr__(self) -> str:
        return f"<arrc.Context {self.backend} on {self.device_name}>"


_defaults: dict[tuple[str | None, str | None], Context] = {}
_defaults_lock = threading.Lock()


def default_context(backend: Backend | None = None, device: str | None = None) -> Context:
    """The context that every function uses for this backend and device, unless given another."""
    name = device or os.environ.get("ARR_DEVICE") or None
    if not device and name == "sim" and backend not in (None, "cuda"):
        name = None
    with _defaults_lock:
        if (backend, name) not in _defaults:
            context = Context(backend, device)
            _defaults[backend, name] = _defaults.setdefault((context.backend, name), context)
        return _defaults[backend, name]


def choose(context: Context | None, backend: Backend | None, device: str | None) -> Context:
    if context is None:
        return default_context(backend, device)
    if backend or device:
        raise ValueError("give a context, or a backend and device, but not both")
    return context
