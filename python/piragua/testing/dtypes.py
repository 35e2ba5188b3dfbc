"""Dtypes by name, and the arrays that stand for them.

A reference works on *wide* arrays: float64 or complex128 holding numbers that the dtype under test can represent.
Integers and bool are their own wide form, so that they wrap around as they do in a kernel.
"""

from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

BOOL = ("bool",)
SIGNED = ("int32", "int64", "int8", "int16")
INTEGERS = (*SIGNED, "uint8")
HALVES = ("float16", "bfloat16")
FLOATS = ("float32", "float64", *HALVES)
COMPLEX = ("complex64", "complex128")
INEXACT = FLOATS + COMPLEX
REAL = FLOATS + INTEGERS
NUMBERS = INEXACT + INTEGERS
ALL = NUMBERS + BOOL

_FRACTION_BITS = {"bfloat16": 7, "float16": 10, "float32": 23, "float64": 52}


def part_dtype(dtype: str) -> str:
    """The dtype of the real part."""
    return {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)


def epsilon(dtype: str) -> float:
    """The distance from 1 to the next number."""
    return 2.0 ** -_FRACTION_BITS[part_dtype(dtype)]


def _bfloat16_bits(values: Array) -> Array:
    singles = values.astype(np.float32)
    bits = singles.view(np.uint32).astype(np.int64)
    nearest_even = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return np.where(np.isnan(singles), 0x7FC0, nearest_even).astype(np.uint16)


def encode(values: npt.ArrayLike, dtype: str) -> Array:
    """The array that a tensor of `dtype` is made from; bfloat16 crosses as uint16."""
    with np.errstate(over="ignore", invalid="ignore"):
        return _bfloat16_bits(np.asarray(values)) if dtype == "bfloat16" else np.asarray(values).astype(dtype)


def decode(array: Array) -> Array:
    """The wide form of what `Tensor.numpy` gave."""
    if array.dtype == np.uint16:
        array = np.asarray(array.astype(np.uint32) << np.uint32(16)).view(np.float32)
    with np.errstate(invalid="ignore"):
        return array.astype(
            {"f": np.dtype(np.float64), "c": np.dtype(np.complex128)}.get(array.dtype.kind, array.dtype)
        )


def dtype_of(array: Array) -> str:
    """The dtype of the tensor that an encoded array stands for."""
    return "bfloat16" if array.dtype == np.uint16 else array.dtype.name


def rounded(values: npt.ArrayLike, dtype: str) -> Array:
    """The nearest numbers of `dtype`, in wide form."""
    return decode(encode(values, dtype))


def narrow_dtype(wide: Array, tested: str) -> str:
    """The dtype that a reference's result stands for when the inputs have the dtype `tested`."""
    precision = part_dtype(tested) if tested in INEXACT else "float32"
    if wide.dtype.kind == "f":
        return precision
    if wide.dtype.kind == "c":
        return "complex128" if precision == "float64" else "complex64"
    return wide.dtype.name
