"""Reductions."""

from piragua import _C_ops
from piragua._core import DataType
from piragua._typing import DTypeLike, Tensor
from piragua.tensor._arguments import deliver
from piragua.tensor._axes import AxesLike, axes_of, takes_input_and_dim

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "count_nonzero",
    "logsumexp",
    "max",
    "min",
    "nanmean",
    "nansum",
    "prod",
    "reduce_as",
    "renorm",
    "renorm_",
    "sum",
]


@takes_input_and_dim
def sum(
    x: Tensor,
    axis: AxesLike | None = None,
    dtype: DTypeLike | bool | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The sum along axes, after a cast to `dtype`. By default bool and int32 are summed as int64.

    `keepdim` may also stand before `dtype`.
    """
    if isinstance(dtype, bool):
        return deliver(_C_ops.sum(x, axes_of(axis), None if keepdim is False else keepdim, dtype), out)
    return deliver(_C_ops.sum(x, axes_of(axis), dtype, keepdim), out)


@takes_input_and_dim
def prod(
    x: Tensor,
    axis: AxesLike | None = None,
    keepdim: bool = False,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The product along axes, after a cast to `dtype`."""
    return deliver(_C_ops.prod(x if dtype is None else _C_ops.cast(x, dtype), axes_of(axis), keepdim), out)


def max(x: Tensor, axis: AxesLike | None = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """The largest element along axes. Ties share the gradient."""
    return _C_ops.max(x, axes_of(axis), keepdim)


def min(x: Tensor, axis: AxesLike | None = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """The smallest element along axes. Ties share the gradient."""
    return _C_ops.min(x, axes_of(axis), keepdim)


@takes_input_and_dim
def amax(
    x: Tensor,
    axis: AxesLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The largest element along axes. Ties share the gradient."""
    return deliver(_C_ops.amax(x, axes_of(axis), keepdim), out)


@takes_input_and_dim
def amin(
    x: Tensor,
    axis: AxesLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The smallest element along axes. Ties share the gradient."""
    return deliver(_C_ops.amin(x, axes_of(axis), keepdim), out)


@takes_input_and_dim
def all(
    x: Tensor,
    axis: AxesLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Whether no element along axes is zero."""
    return deliver(_C_ops.all(x, axes_of(axis), keepdim), out)


@takes_input_and_dim
def any(
    x: Tensor,
    axis: AxesLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Whether some element along axes is not zero."""
    return deliver(_C_ops.any(x, axes_of(axis), keepdim), out)


@takes_input_and_dim
def logsumexp(
    x: Tensor,
    axis: AxesLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """log(sum(exp(x))) along axes, without overflow."""
    return deliver(_C_ops.logsumexp(x, axes_of(axis), keepdim), out)


def nansum(
    x: Tensor,
    axis: AxesLike | None = None,
    dtype: DTypeLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """`sum` of the elements that are not NaN."""
    return _C_ops.nansum(x, axes_of(axis), dtype, keepdim)


def nanmean(x: Tensor, axis: AxesLike | None = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """The mean of the elements that are not NaN."""
    return _C_ops.nanmean(x, axes_of(axis), keepdim)


def count_nonzero(x: Tensor, axis: AxesLike | None = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """How many elements along axes are not zero, as int64."""
    return _C_ops.sum(_C_ops.cast(x, DataType.BOOL), axes_of(axis), None, keepdim)


def reduce_as(x: Tensor, target: Tensor, name: str | None = None) -> Tensor:
    """The sum along the axes on which `target` would be broadcast to `x`."""
    return _C_ops.reduce_as(x, target)


def renorm(x: Tensor, p: float, axis: int, max_norm: float) -> Tensor:
    """Scales down each slice along `axis` whose p-norm exceeds `max_norm`, to just that norm."""
    return _C_ops.renorm(x, p, axis, max_norm)


def renorm_(x: Tensor, p: float, axis: int, max_norm: float) -> Tensor:
    """`renorm`, written into `x`."""
    return _C_ops.renorm_(x, p, axis, max_norm)
