"""Shapes, dtypes and the parts of complex numbers."""

from piragua import _C_ops
from piragua._core import DataType
from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.framework.dtype import COMPLEX_TYPES, FLOAT_TYPES

__all__ = ["imag", "is_complex", "is_floating_point", "is_integer", "rank", "real", "shape"]

_INTEGER_TYPES = (DataType.UINT8, DataType.INT8, DataType.INT16, DataType.INT32, DataType.INT64)


def _dtype_of(x: Tensor) -> DataType:
    if not isinstance(x, Tensor):
        raise TypeError(f"expected a tensor, not {type(x).__name__}")
    return x.dtype


def shape(input: Tensor) -> Tensor:
    """The sizes at run time, as an int64 tensor."""
    return _C_ops.shape64(input)


def rank(input: Tensor) -> Tensor:
    """The number of axes, as a 0-d int32 tensor."""
    return _C_ops.full((), input.ndim, DataType.INT32)


@aliases(input="x")
def is_complex(x: Tensor) -> bool:
    """Whether the dtype is complex."""
    return _dtype_of(x) in COMPLEX_TYPES


@aliases(input="x")
def is_floating_point(x: Tensor) -> bool:
    """Whether the dtype is a real float."""
    return _dtype_of(x) in FLOAT_TYPES


def is_integer(x: Tensor) -> bool:
    """Whether the dtype is an integer; bool is not."""
    return _dtype_of(x) in _INTEGER_TYPES


def real(x: Tensor, name: str | None = None) -> Tensor:
    """The real part."""
    return _C_ops.real(x)


def imag(x: Tensor, name: str | None = None) -> Tensor:
    """The imaginary part."""
    return _C_ops.imag(x)
