"""Element types: their names, their NumPy counterparts and the default."""

import enum
from typing import Any

import numpy as np

from piragua import _core
from piragua._core import DataType

HALF_TYPES = (DataType.FLOAT16, DataType.BFLOAT16)
FLOAT_TYPES = (*HALF_TYPES, DataType.FLOAT32, DataType.FLOAT64)
COMPLEX_TYPES = (DataType.COMPLEX64, DataType.COMPLEX128)

# The numbers that Paddle shows in a dtype's repr.
PADDLE_CODES = {
    "BOOL": 1,
    "UINT8": 2,
    "INT8": 3,
    "INT16": 5,
    "INT32": 7,
    "INT64": 9,
    "FLOAT32": 10,
    "FLOAT64": 11,
    "COMPLEX64": 12,
    "COMPLEX128": 13,
    "FLOAT16": 15,
    "BFLOAT16": 16,
}


class _Storage(enum.Enum):
    DENSE_TENSOR = enum.auto()
    SELECTED_ROWS = enum.auto()
    DENSE_TENSOR_ARRAY = enum.auto()


class VarDesc:
    """The older names of dtypes, which are the dtypes themselves, and of kinds of storage."""

    class VarType:
        BOOL, UINT8, INT8, INT16, INT32, INT64, FP16, BF16, FP32, FP64, COMPLEX64, COMPLEX128 = DataType
        DENSE_TENSOR, SELECTED_ROWS, DENSE_TENSOR_ARRAY = _Storage


def dtype_name(dtype: DataType) -> str:
    return dtype.name.lower()


def numpy_dtype(dtype: DataType) -> np.dtype[Any]:
    """The dtype of `Tensor.numpy()`. NumPy lacks bfloat16, so its bits cross as uint16."""
    return np.dtype("uint16" if dtype is DataType.BFLOAT16 else dtype_name(dtype))


def get_default_dtype() -> str:
    """The name of the dtype that floating-point tensors and parameters get when none is given."""
    return dtype_name(_core.default_dtype())


def set_default_dtype(d: Any) -> None:
    """Chooses the dtype that floating-point tensors and parameters get when none is given."""
    dtype = _core.to_dtype(d)
    if dtype not in FLOAT_TYPES:
        raise TypeError(f"the default dtype must be float16, bfloat16, float32 or float64, not {dtype_name(dtype)}")
    _core.set_default_dtype(dtype)


def _print_as_paddle(cls: Any) -> None:
    cls.__str__ = lambda self: f"paddle.{dtype_name(self)}"
    cls.__format__ = lambda self, spec: format(str(self), spec)
    cls.__repr__ = lambda self: f"<DataType.{self.name}: {PADDLE_CODES[self.name]}>"


_print_as_paddle(DataType)
