"""Compiles arr, CUDA C or OpenCL C at run time, and calls it on device arrays.

>>> import arrc
>>> m = arrc.compile("entry total (xs: []f32) = f32.sum xs")
>>> m.total([1, 2, 3])
6.0
"""

from . import _native
from ._array import Array, empty
from ._context import Context, default_context
from ._errors import CompileError, Diagnostic, Error, ProgramError
from ._foreign import asarray, from_dlpack
from ._module import Entry, Kernel, Module, Parameter, compile, kernel, kernels, load
from ._random import Generator
from ._values import Opaque, Variant

__version__ = _native.version()

__all__ = [
    "Array",
    "CompileError",
    "Context",
    "Diagnostic",
    "Entry",
    "Error",
    "Generator",
    "Kernel",
    "Module",
    "Opaque",
    "Parameter",
    "ProgramError",
    "Variant",
    "asarray",
    "compile",
    "default_context",
    "empty",
    "from_dlpack",
    "kernel",
    "kernels",
    "load",
]
