"""Arrays from the bytes of a file."""

import math
import reprlib
from typing import Any

import numpy as np
import numpy.typing as npt

from piragua.framework.io.files import Unreadable

Array = npt.NDArray[Any]

_MOST_AXES = 64


def byte_count(shape: Any, dtype: np.dtype[Any]) -> int:
    is_short_list = isinstance(shape, list | tuple) and len(shape) <= _MOST_AXES
    if not is_short_list or not all(type(size) is int and 0 <= size < 2**63 for size in shape):
        raise Unreadable(f"{reprlib.repr(shape)} is not a shape")
    return math.prod(shape) * dtype.itemsize


def array_on(data: bytes, shape: Any, dtype: np.dtype[Any], column_major: bool = False) -> Array:
    """A read-only view of `data`, which must be just what the shape calls for."""
    if (needed := byte_count(shape, dtype)) != len(data):
        raise Unreadable(f"an array of {dtype} and shape {list(shape)} has {len(data):,} bytes, not {needed:,}")
    try:
        return np.frombuffer(data, dtype).reshape(shape, order="F" if column_major else "C")
    except ValueError as error:
        raise Unreadable(f"there is no array of {dtype} and shape {list(shape)}: {error}") from None


def little_endian_bytes(array: Array) -> memoryview:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data
