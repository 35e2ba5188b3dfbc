"""Writing over a whole tensor, or over its slices, diagonals or masked elements."""

from collections.abc import Sequence

from piragua import _C_ops
from piragua._core import DataType
from piragua._typing import Number, ShapeLike, Tensor
from piragua.tensor._arguments import shapes_agree
from piragua.tensor.manipulation._checks import checked_axis, values_for

__all__ = [
    "diagonal_scatter",
    "fill_",
    "fill_diagonal_",
    "fill_diagonal_tensor",
    "fill_diagonal_tensor_",
    "masked_fill",
    "masked_fill_",
    "masked_scatter",
    "masked_scatter_",
    "select_scatter",
    "slice_scatter",
    "zero_",
]


def fill_(x: Tensor, value: Number) -> Tensor:
    """Sets every element of `x`."""
    return _C_ops.fill_(x, value)


def zero_(x: Tensor) -> Tensor:
    """Sets every element of `x` to zero."""
    return _C_ops.fill_(x, 0)


def masked_fill(x: Tensor, mask: Tensor, value: Tensor | Number, name: str | None = None) -> Tensor:
    """`value` where the mask is not zero, and `x` elsewhere; all three broadcast."""
    return _C_ops.masked_fill(x, mask, values_for(x, value))


def masked_fill_(x: Tensor, mask: Tensor, value: Tensor | Number, name: str | None = None) -> Tensor:
    """`masked_fill`, written into `x`."""
    return _C_ops.masked_fill_(x, mask, values_for(x, value))


def _check_masked_source(x: Tensor, mask: Tensor, value: Tensor) -> None:
    if x.dtype != value.dtype or mask.dtype != DataType.BOOL:
        raise AssertionError(
            f"masked_scatter needs a bool mask and values of {x.dtype}, but they are {mask.dtype} and {value.dtype}"
        )


def masked_scatter(x: Tensor, mask: Tensor, value: Tensor, name: str | None = None) -> Tensor:
    """Replaces the masked elements by the first elements of `value`, both in row-major order."""
    _check_masked_source(x, mask, value)
    return _C_ops.masked_scatter(x, mask, value)


def masked_scatter_(x: Tensor, mask: Tensor, value: Tensor, name: str | None = None) -> Tensor:
    """`masked_scatter`, written into `x`."""
    _check_masked_source(x, mask, value)
    return _C_ops.masked_scatter_(x, mask, value)


def fill_diagonal_(x: Tensor, value: Number, offset: int = 0, wrap: bool = False, name: str | None = None) -> Tensor:
    """Sets a diagonal of `x`. With `wrap`, that of a tall matrix starts again after skipping a row."""
    return _C_ops.fill_diagonal_(x, value, offset, wrap)


def fill_diagonal_tensor(
    x: Tensor, y: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, name: str | None = None
) -> Tensor:
    """Replaces a diagonal of two axes by `y`, which has the other axes and then the diagonal."""
    return _C_ops.fill_diagonal_tensor(x, y, offset, checked_axis(x, dim1), checked_axis(x, dim2))


def fill_diagonal_tensor_(
    x: Tensor, y: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, name: str | None = None
) -> Tensor:
    """`fill_diagonal_tensor`, written into `x`."""
    return _C_ops.fill_diagonal_tensor_(x, y, offset, checked_axis(x, dim1), checked_axis(x, dim2))


def diagonal_scatter(
    x: Tensor, y: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    """The same as `fill_diagonal_tensor`."""
    return fill_diagonal_tensor(x, y, offset, axis1, axis2)


def select_scatter(x: Tensor, values: Tensor, axis: int, index: int, name: str | None = None) -> Tensor:
    """Replaces the slice at one position of an axis."""
    expected = list(x.shape)
    del expected[axis]
    if not shapes_agree(values.shape, expected):
        raise RuntimeError(f"select_scatter: the values must have shape {expected}, not {list(values.shape)}")
    return _C_ops.set_value(x, values, [index], [0], [1], [axis], [axis])


def slice_scatter(
    x: Tensor,
    value: Tensor,
    axes: Sequence[int],
    starts: ShapeLike,
    ends: ShapeLike,
    strides: Sequence[int],
    name: str | None = None,
) -> Tensor:
    """Replaces what `strided_slice` reads. The value is cast and broadcast."""
    return _C_ops.set_value(x, value, starts, ends, strides, axes)
