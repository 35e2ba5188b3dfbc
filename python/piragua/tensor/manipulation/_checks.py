"""Arguments that the parts of this package share."""

from typing import Any

from piragua import _C_ops, _core
from piragua._typing import Tensor
from piragua.tensor._conversion import convert


def checked_axis(x: Tensor, axis: int, error: type[Exception] = AssertionError) -> int:
    """The axis counted from the front. Paddle's functions differ in what they raise for one out of range."""
    if not -x.ndim <= axis < x.ndim:
        raise error(f"axis {axis} is out of range for a tensor with {x.ndim} axes")
    return axis % x.ndim


def values_for(x: Tensor, values: Any) -> Tensor:
    """A tensor as it is, and numbers in the dtype of `x`."""
    if isinstance(values, int | float | complex):
        return _core.beside(_C_ops.full((), values, x.dtype), x)
    return values if isinstance(values, Tensor) else _core.beside(convert(values, x.dtype), x)
