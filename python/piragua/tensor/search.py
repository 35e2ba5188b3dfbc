"""Finding and choosing elements."""

from piragua import _C_ops
from piragua._typing import DTypeLike, Number, Tensor
from piragua.tensor._arguments import deliver

__all__ = ["argmax", "argmin", "index_select", "where"]


def argmax(
    x: Tensor, axis: int | None = None, keepdim: bool = False, dtype: DTypeLike = "int64", name: str | None = None
) -> Tensor:
    """The first position of the largest element along an axis, or in the flattened tensor."""
    return _C_ops.argmax(x, 0 if axis is None else axis, keepdim, axis is None, dtype)


def argmin(
    x: Tensor, axis: int | None = None, keepdim: bool = False, dtype: DTypeLike = "int64", name: str | None = None
) -> Tensor:
    """The first position of the smallest element along an axis, or in the flattened tensor."""
    return _C_ops.argmin(x, 0 if axis is None else axis, keepdim, axis is None, dtype)


def where(
    condition: Tensor,
    x: Tensor | Number | None = None,
    y: Tensor | Number | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`x` where the condition holds and `y` elsewhere; all three broadcast."""
    if x is None and y is None:
        raise NotImplementedError("where needs x and y: the form that returns positions is not supported")
    if x is None or y is None:
        raise ValueError("where needs both x and y, or neither")
    return deliver(_C_ops.where(condition, x, y), out)


def index_select(
    x: Tensor, index: Tensor, axis: int = 0, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The slices of `x` along an axis that a 1-d index lists."""
    return deliver(_C_ops.index_select(x, index, axis), out)
