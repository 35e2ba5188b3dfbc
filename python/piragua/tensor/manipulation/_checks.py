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
        return _C_ops.full((), values, x.dtype)
    return values if isinstance(values, Tensor) else convert(values, x.dtype)


def size_of(x: Tensor, axis: int) -> Any:
    """A size as a number, or as a Value where it is not declared."""
    size = x.shape[axis]
    return size if size >= 0 else _C_ops.shape64(x)[axis]


def become(x: Tensor, view: Tensor) -> Tensor:
    """Makes `x` that view, history included. A Value keeps its type, so in static mode the view is returned."""
    if not isinstance(x, _core.Tensor) or not isinstance(view, _core.Tensor):
        return view
    is_trained_leaf = x.is_leaf and not x.stop_gradient
    if is_trained_leaf and _core.is_grad_enabled():
        raise ValueError("a leaf tensor that needs a gradient cannot be changed in place, except under no_grad")
    if (view.shape, view.dtype) != (x.shape, x.dtype):
        x.grad = None
    x._rebind(view)
    if not is_trained_leaf:
        x._take_history(view)
    return x
