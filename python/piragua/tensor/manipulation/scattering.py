"""Writing at the positions that index tensors list."""

from collections.abc import Sequence
from typing import Any

from piragua import _C_ops
from piragua._keywords import aliases
from piragua._typing import Number, ShapeLike, Tensor
from piragua.device.current import follows_operands
from piragua.tensor._arguments import deliver
from piragua.tensor._calling_forms import or_with_axis_second, takes_axis_second
from piragua.tensor.manipulation._checks import checked_axis, values_for

__all__ = [
    "index_add",
    "index_add_",
    "index_fill",
    "index_fill_",
    "index_put",
    "index_put_",
    "put_along_axis",
    "put_along_axis_",
    "scatter",
    "scatter_",
    "scatter_add",
    "scatter_add_",
    "scatter_nd",
    "scatter_nd_add",
    "scatter_reduce",
]


def put_along_axis(
    arr: Tensor,
    indices: Tensor,
    values: Tensor | Number,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Tensor:
    """Writes where `take_along_axis` reads.

    `reduce` joins the values that meet: "assign" (the last one wins), "add", "mul", "multiply", "mean", "amax" or
    "amin". Without `include_self`, an element that is written to takes no part.
    """
    axis = checked_axis(arr, axis)
    return _C_ops.put_along_axis(arr, indices, values_for(arr, values), axis, reduce, include_self, broadcast)


def put_along_axis_(
    arr: Tensor,
    indices: Tensor,
    values: Tensor | Number,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Tensor:
    """`put_along_axis`, written into `arr`."""
    axis = checked_axis(arr, axis)
    return _C_ops.put_along_axis_(arr, indices, values_for(arr, values), axis, reduce, include_self, broadcast)


def _one_source(src: Any, value: Any) -> Any:
    if (src is None) == (value is None):
        raise TypeError("scatter: give either src or value")
    return value if src is None else src


def _scatter_elements(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Any = None,
    reduce: str | None = None,
    out: Tensor | None = None,
    value: Any = None,
) -> Tensor:
    return deliver(put_along_axis(input, index, _one_source(src, value), dim, reduce or "assign", True, False), out)


def _scatter_elements_in_place(
    input: Tensor, dim: int, index: Tensor, src: Any = None, reduce: str | None = None, value: Any = None
) -> Tensor:
    return put_along_axis_(input, index, _one_source(src, value), dim, reduce or "assign", True, False)


@or_with_axis_second(_scatter_elements)
def scatter(
    x: Tensor,
    index: Tensor,
    updates: Tensor,
    overwrite: bool = True,
    name: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Replaces each row that the index lists by its last update or, without `overwrite`, by the sum of its updates.

    `scatter(input, dim, index, src)` is `put_along_axis` without broadcasting.
    """
    return deliver(_C_ops.scatter(x, index, updates, overwrite), out)


@or_with_axis_second(_scatter_elements_in_place)
def scatter_(x: Tensor, index: Tensor, updates: Tensor, overwrite: bool = True, name: str | None = None) -> Tensor:
    """`scatter`, written into `x`."""
    return _C_ops.scatter_(x, index, updates, overwrite)


def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """`put_along_axis` that adds, without broadcasting."""
    return put_along_axis(input, index, src, dim, "add", True, False)


def scatter_add_(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """`scatter_add`, written into the input."""
    return put_along_axis_(input, index, src, dim, "add", True, False)


def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """`put_along_axis` without broadcasting, where `reduce` may also be "sum" or "prod"."""
    return put_along_axis(
        input, index, src, dim, {"sum": "add", "prod": "mul"}.get(reduce, reduce), include_self, False
    )


def scatter_nd_add(x: Tensor, index: Tensor, updates: Tensor, name: str | None = None) -> Tensor:
    """Adds the updates where `gather_nd` reads."""
    if x.dtype != updates.dtype:
        raise TypeError(f"scatter_nd_add: x is {x.dtype}, but the updates are {updates.dtype}")
    return _C_ops.scatter_nd_add(x, index, updates)


@follows_operands
def scatter_nd(index: Tensor, updates: Tensor, shape: ShapeLike, name: str | None = None) -> Tensor:
    """`scatter_nd_add` into zeros."""
    return _C_ops.scatter_nd_add(_C_ops.full(shape, 0, updates.dtype), index, updates)


@takes_axis_second("index", "value")
@aliases(input="x", dim="axis", source="value")
def index_add(
    x: Tensor,
    index: Tensor,
    axis: int,
    value: Tensor,
    alpha: float = 1,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Adds `alpha * value` to the slices along an axis that a 1-d index lists."""
    return deliver(_C_ops.index_add(x, index, value if alpha == 1 else value * alpha, axis), out)


@takes_axis_second("index", "value")
@aliases(input="x", dim="axis", source="value")
def index_add_(x: Tensor, index: Tensor, axis: int, value: Tensor, alpha: float = 1, name: str | None = None) -> Tensor:
    """`index_add`, written into `x`."""
    return _C_ops.index_add_(x, index, value if alpha == 1 else value * alpha, axis)


@aliases(input="x", values="value")
def index_put(
    x: Tensor, indices: Sequence[Tensor], value: Tensor, accumulate: bool = False, name: str | None = None
) -> Tensor:
    """A copy after `x[indices] = value`. With `accumulate`, every value is added instead."""
    return _C_ops.index_put(x, indices, values_for(x, value), accumulate)


@aliases(input="x", values="value")
def index_put_(
    x: Tensor, indices: Sequence[Tensor], value: Tensor, accumulate: bool = False, name: str | None = None
) -> Tensor:
    """`index_put`, written into `x`."""
    return _C_ops.index_put_(x, indices, values_for(x, value), accumulate)


def _filling(x: Tensor, index: Tensor, axis: int, value: Tensor | Number) -> tuple[Any, ...]:
    filler = values_for(x, value)
    if not isinstance(index, Tensor) or filler.ndim > 0:
        raise ValueError("index_fill: the index must be a tensor, and the value a number or a 0-d tensor")
    return x, filler, [index], [checked_axis(x, axis, ValueError)]


def index_fill(x: Tensor, index: Tensor, axis: int, value: Tensor | Number, name: str | None = None) -> Tensor:
    """Sets the slices along an axis that the index lists to one value."""
    return _C_ops.index_set(*_filling(x, index, axis, value))


def index_fill_(x: Tensor, index: Tensor, axis: int, value: Tensor | Number, name: str | None = None) -> Tensor:
    """`index_fill`, written into `x`."""
    return _C_ops.index_set_(*_filling(x, index, axis, value))
