"""Statistics."""

from piragua import _C_ops
from piragua._typing import Axes, DTypeLike, Tensor
from piragua.tensor._arguments import deliver, every_axis_if_none

__all__ = ["mean", "numel", "std", "var"]


def mean(
    x: Tensor,
    axis: Axes | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The mean along axes, after a cast to `dtype`."""
    return deliver(_C_ops.mean(x if dtype is None else _C_ops.cast(x, dtype), every_axis_if_none(axis), keepdim), out)


def var(
    x: Tensor,
    axis: Axes | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    correction: float = 1,
    out: Tensor | None = None,
) -> Tensor:
    """The variance along axes: the squared deviations over their count less `correction`."""
    if unbiased is not None and correction != 1:
        raise ValueError("var takes `unbiased` or `correction`, not both")
    return deliver(_C_ops.var(x, every_axis_if_none(axis), keepdim, unbiased is None or unbiased, correction), out)


def std(
    x: Tensor, axis: Axes | None = None, unbiased: bool = True, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """The square root of `var`."""
    return _C_ops.std(x, every_axis_if_none(axis), keepdim, unbiased)


def numel(x: Tensor, name: str | None = None) -> Tensor:
    """The number of elements, as a 0-d int64 tensor."""
    return _C_ops.numel(x)
