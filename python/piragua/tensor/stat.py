"""Statistics."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from piragua import _C_ops
from piragua._core import DataType
from piragua._typing import DTypeLike, Tensor
from piragua.device.current import follows_operands
from piragua.framework.dtype import COMPLEX_TYPES
from piragua.tensor._arguments import deliver
from piragua.tensor._axes import AxesLike, axes_of, takes_input_and_dim
from piragua.tensor._conversion import convert

__all__ = ["mean", "median", "nanmedian", "nanquantile", "numel", "quantile", "std", "var"]


@takes_input_and_dim
def mean(
    x: Tensor,
    axis: AxesLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The mean along axes, after a cast to `dtype`."""
    return deliver(_C_ops.mean(x if dtype is None else _C_ops.cast(x, dtype), axes_of(axis), keepdim), out)


@takes_input_and_dim
def var(
    x: Tensor,
    axis: AxesLike | None = None,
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
    return deliver(_C_ops.var(x, axes_of(axis), keepdim, unbiased is None or unbiased, correction), out)


def std(
    x: Tensor, axis: AxesLike | None = None, unbiased: bool = True, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """The square root of `var`."""
    return _C_ops.std(x, axes_of(axis), keepdim, unbiased)


def numel(x: Tensor, name: str | None = None) -> Tensor:
    """The number of elements, as a 0-d int64 tensor."""
    return _C_ops.numel(x)


def _some_axes(axis: AxesLike | None) -> AxesLike:
    if isinstance(axis, list | tuple) and not axis:
        raise ValueError("the list of axes must not be empty; None means every axis")
    return axes_of(axis)


def _lower_with_aliases(function: Callable[..., Any]) -> Callable[..., Any]:
    """A call that says `input=` or `dim=` is taken for PyTorch's, where the median is the lower middle element."""
    renaming = takes_input_and_dim(function)

    @functools.wraps(function)
    def choosing(*args: Any, **kwargs: Any) -> Any:
        if "input" in kwargs or "dim" in kwargs:
            kwargs.setdefault("mode", "min")
        return renaming(*args, **kwargs)

    return choosing


@_lower_with_aliases
def median(
    x: Tensor,
    axis: int | None = None,
    keepdim: bool = False,
    mode: str = "avg",
    name: str | None = None,
    *,
    out: Tensor | tuple[Tensor, Tensor] | None = None,
) -> Tensor | tuple[Tensor, Tensor]:
    """The middle element; of two, their mean in mode "avg", and the lower one in mode "min".

    In mode "min" with an axis, the positions are returned too. The mean is float64 for float64, and else float32.
    """
    if isinstance(axis, list | tuple):
        raise ValueError(f"median takes one axis or None, not {axis}")
    if mode == "avg" and x.dtype not in (DataType.FLOAT32, DataType.FLOAT64, *COMPLEX_TYPES):
        x = _C_ops.cast(x, DataType.FLOAT32)
    values, positions = _C_ops.median(x, axes_of(axis), keepdim, mode)
    values_out, positions_out = out if isinstance(out, list | tuple) else (out, None)
    results = deliver(values, values_out), deliver(positions, positions_out)
    return results if mode == "min" and axis is not None else results[0]


def nanmedian(
    x: Tensor, axis: AxesLike | None = None, keepdim: bool = False, mode: str = "avg", name: str | None = None
) -> Tensor | tuple[Tensor, Tensor]:
    """`median` of the elements that are not NaN, in the dtype of `x`. Only a single axis gives positions."""
    values, positions = _C_ops.nanmedian(x, _some_axes(axis), keepdim, mode)
    return (values, positions) if mode == "min" and not isinstance(axis, list | tuple | None) else values


def _levels(q: float | Sequence[float] | Tensor) -> Tensor:
    """One level, even in a list, adds no axis to the result."""
    levels = q if isinstance(q, Tensor) else convert(q, DataType.FLOAT64)
    if 0 in levels.shape:
        raise ValueError("q must not be empty")
    if isinstance(q, int | float | list | tuple):
        numbers = [level for level in (q if isinstance(q, list | tuple) else [q]) if not isinstance(level, Tensor)]
        if not all(0 <= level <= 1 for level in numbers):
            raise ValueError(f"q must be in [0, 1], but it is {q}")
    return _C_ops.reshape(levels, []) if list(levels.shape) == [1] else levels


@takes_input_and_dim
@follows_operands
def quantile(
    x: Tensor,
    q: float | Sequence[float] | Tensor,
    axis: AxesLike | None = None,
    keepdim: bool = False,
    interpolation: str = "linear",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The value below which the share `q` of the elements lies; several `q` give a new first axis.

    Between two elements it is "linear", their "midpoint", the "lower", the "higher" or the "nearest".
    """
    return deliver(_C_ops.quantile(x, _levels(q), axes_of(axis), keepdim, interpolation), out)


@follows_operands
def nanquantile(
    x: Tensor,
    q: float | Sequence[float] | Tensor,
    axis: AxesLike | None = None,
    keepdim: bool = False,
    interpolation: str = "linear",
) -> Tensor:
    """`quantile` of the elements that are not NaN."""
    return _C_ops.quantile(x, _levels(q), axes_of(axis), keepdim, interpolation, True)
