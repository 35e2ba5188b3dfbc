"""Sorting, finding and choosing elements."""

from typing import Any, NamedTuple

from piragua import _C_ops
from piragua._keywords import aliases
from piragua._typing import DTypeLike, Number, Tensor
from piragua.tensor._arguments import deliver
from piragua.tensor._calling_forms import takes_axis_second

__all__ = [
    "argmax",
    "argmin",
    "argsort",
    "argwhere",
    "bucketize",
    "index_sample",
    "index_select",
    "kthvalue",
    "masked_select",
    "mode",
    "msort",
    "nonzero",
    "searchsorted",
    "sort",
    "topk",
    "where",
    "where_",
]


class TopKRetType(NamedTuple):
    values: Tensor
    indices: Tensor


@aliases(input="x", dim="axis")
def argmax(
    x: Tensor, axis: int | None = None, keepdim: bool = False, dtype: DTypeLike = "int64", name: str | None = None
) -> Tensor:
    """The first position of the largest element along an axis, or in the flattened tensor."""
    return _C_ops.argmax(x, 0 if axis is None else axis, keepdim, axis is None, dtype)


@aliases(input="x", dim="axis")
def argmin(
    x: Tensor, axis: int | None = None, keepdim: bool = False, dtype: DTypeLike = "int64", name: str | None = None
) -> Tensor:
    """The first position of the smallest element along an axis, or in the flattened tensor."""
    return _C_ops.argmin(x, 0 if axis is None else axis, keepdim, axis is None, dtype)


def sort(x: Tensor, axis: int = -1, descending: bool = False, stable: bool = False, name: str | None = None) -> Tensor:
    """The elements in order along an axis. NaN is the largest, and equal elements always keep their order."""
    return _C_ops.argsort(x, axis, descending, stable)[0]


@aliases(input="x", dim="axis")
def argsort(
    x: Tensor, axis: int = -1, descending: bool = False, stable: bool = False, name: str | None = None
) -> Tensor:
    """Where each element of `sort` comes from."""
    return _C_ops.argsort(x, axis, descending, stable)[1]


def msort(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`sort` along the first axis."""
    return deliver(sort(input, 0), out)


@aliases(input="x", dim="axis")
def topk(
    x: Tensor,
    k: int | Tensor,
    axis: int | None = None,
    largest: bool = True,
    sorted: bool = True,
    name: str | None = None,
    *,
    out: tuple[Tensor, Tensor] | None = None,
) -> TopKRetType:
    """The `k` largest or smallest elements along an axis, always in order, and their positions."""
    values, indices = _C_ops.topk(x, k, axis, largest, sorted)
    if out is None:
        return TopKRetType(values, indices)
    return TopKRetType(deliver(values, out[0]), deliver(indices, out[1]))


def kthvalue(
    x: Tensor, k: int, axis: int | None = None, keepdim: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The `k`th smallest element along an axis, counting from 1, and its position."""
    values, indices = _C_ops.kthvalue(x, k, axis, keepdim)
    return values, indices


def mode(x: Tensor, axis: int = -1, keepdim: bool = False, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The smallest of the commonest elements along an axis, and its last position."""
    values, indices = _C_ops.mode(x, axis, keepdim)
    return values, indices


@aliases(input="values")
def searchsorted(
    sorted_sequence: Tensor,
    values: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    side: str | None = None,
    out: Tensor | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Where each value would go along the sequence's last axis: before its equals, or on their right.

    `sorter` gives the positions that put the sequence in order, if it is not.
    """
    if side not in (None, "left", "right"):
        raise ValueError(f"searchsorted: side must be 'left' or 'right', not {side!r}")
    if sorter is not None:
        sorted_sequence = _C_ops.take_along_axis(sorted_sequence, sorter, -1, True)
    return deliver(_C_ops.searchsorted(sorted_sequence, values, out_int32, right or side == "right"), out)


@aliases(input="x", boundaries="sorted_sequence")
def bucketize(
    x: Tensor,
    sorted_sequence: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`searchsorted` in a 1-d sequence."""
    if sorted_sequence.ndim != 1:
        raise ValueError(f"bucketize: the sorted sequence must be 1-d, but it is {sorted_sequence.ndim}-d")
    return searchsorted(sorted_sequence, x, out_int32, right, out=out)


@aliases(input="x")
def nonzero(x: Tensor, as_tuple: bool = False, *, out: Tensor | None = None) -> Any:
    """The coordinates of the elements that are not zero: a row for each, or a tuple with a tensor for each axis."""
    rows = deliver(_C_ops.nonzero(x), out)
    return tuple(rows[:, axis] for axis in range(x.ndim)) if as_tuple else rows


def argwhere(input: Tensor) -> Tensor:
    """The same as `nonzero`."""
    return _C_ops.nonzero(input)


@aliases(input="x")
def masked_select(x: Tensor, mask: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The elements where the mask holds, in row-major order; the two broadcast."""
    return deliver(_C_ops.masked_select(x, mask), out)


@aliases(input="x", other="y")
def where(
    condition: Tensor,
    x: Tensor | Number | None = None,
    y: Tensor | Number | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Any:
    """`x` where the condition holds and `y` elsewhere; all three broadcast. Without them, `nonzero` as a tuple."""
    if x is None and y is None:
        return nonzero(condition, as_tuple=True, out=out)
    if x is None or y is None:
        raise ValueError("where needs both x and y, or neither")
    return deliver(_C_ops.where(condition, x, y), out)


def where_(condition: Tensor, x: Tensor | None = None, y: Tensor | None = None, name: str | None = None) -> Tensor:
    """`where`, written into `x`."""
    if not isinstance(x, Tensor) or not isinstance(y, Tensor):
        raise ValueError("where_ needs tensors for both x and y")
    return deliver(_C_ops.where(condition, x, y), x)


@takes_axis_second("index")
@aliases(input="x", dim="axis")
def index_select(
    x: Tensor, index: Tensor, axis: int = 0, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The slices of `x` along an axis that a 1-d index lists."""
    return deliver(_C_ops.index_select(x, index, axis), out)


def index_sample(x: Tensor, index: Tensor) -> Tensor:
    """From each row of a matrix, the elements that the same row of the index lists."""
    return _C_ops.index_sample(x, index)
