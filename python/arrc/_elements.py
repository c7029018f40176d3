"""The types of scalars, as libarrc, arr and NumPy each name them."""

from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = "np.dtype[Any]"
HostArray: TypeAlias = "np.ndarray[Any, Any]"

# Each is indexed by an ArrcElement.
NAMES = ("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64", "bool")
STRUCT_CODES = "bhiqBHIQefd?"
DTYPES: tuple[DType, ...] = tuple(np.dtype(code) for code in STRUCT_CODES)
ANY_ELEMENT = len(NAMES)
MASKED = "the array has masked elements; give them a value with filled()"

_ELEMENTS = {dtype: element for element, dtype in enumerate(DTYPES)}
DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}


def has_masked_elements(value: object) -> bool:
    """Reading such an array's memory would give the values that its mask hides."""
    if isinstance(value, list | tuple):
        has_rows = len(value) > 0 and isinstance(value[0], list | tuple | np.ndarray)
        return has_rows and any(has_masked_elements(row) for row in value)
    is_subclass = type(value) is not np.ndarray and isinstance(value, np.ndarray)
    return is_subclass and bool(np.any(getattr(value, "mask", False)))


def element_of(dtype: DType) -> int:
    element = _ELEMENTS.get(dtype if dtype.isnative else dtype.newbyteorder("="))
    if element is None:
        raise TypeError(f"arr has no type for {dtype}")
    return element
