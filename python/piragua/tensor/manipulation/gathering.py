"""Reading parts of a tensor, by slices and by index tensors."""

from collections.abc import Sequence

from piragua import _C_ops, _core
from piragua._keywords import aliases
from piragua._typing import ShapeLike, Tensor
from piragua.tensor._arguments import deliver, size_of
from piragua.tensor._calling_forms import or_with_axis_second
from piragua.tensor.manipulation._checks import checked_axis

__all__ = [
    "crop",
    "gather",
    "gather_nd",
    "narrow",
    "shard_index",
    "slice",
    "strided_slice",
    "take_along_axis",
    "take_along_dim",
]


def slice(input: Tensor, axes: Sequence[int], starts: ShapeLike, ends: ShapeLike) -> Tensor:
    """`start:end` along each of the axes."""
    return _C_ops.slice(input, axes, starts, ends)


def strided_slice(
    x: Tensor, axes: Sequence[int], starts: ShapeLike, ends: ShapeLike, strides: Sequence[int], name: str | None = None
) -> Tensor:
    """`start:end:stride` along each of the axes."""
    return _C_ops.strided_slice(x, axes, starts, ends, strides)


def narrow(input: Tensor, dim: int, start: int | _core.Tensor, length: int) -> Tensor:
    """A view of `length` positions along one axis."""
    axis = checked_axis(input, dim, IndexError if input.ndim > 0 else AssertionError)
    size = size_of(input, axis)
    if isinstance(size, _core.Value) and length >= 0:
        # Unlike a slice, this checks its bounds when the program runs.
        offsets = [0] * axis + [start + size if start < 0 else start] + [0] * (input.ndim - axis - 1)
        return _C_ops.crop(input, [length if each == axis else -1 for each in range(input.ndim)], offsets)
    first = int(start) + (size if start < 0 else 0)
    if not 0 <= first <= first + length <= size:
        raise AssertionError(f"narrow: {length} positions from {int(start)} do not lie in an axis of size {size}")
    return _C_ops.slice(input, [dim], [first], [first + length])


def crop(
    x: Tensor, shape: ShapeLike | None = None, offsets: ShapeLike | None = None, name: str | None = None
) -> Tensor:
    """A copy of the block that starts at `offsets`. A size of -1 takes the rest of its axis."""
    return _C_ops.crop(x, _C_ops.shape64(x) if shape is None else shape, [0] * x.ndim if offsets is None else offsets)


def _gather_elements(input: Tensor, dim: int, index: Tensor, out: Tensor | None = None) -> Tensor:
    return take_along_axis(input, index, dim, broadcast=False, out=out)


@or_with_axis_second(_gather_elements)
def gather(
    x: Tensor, index: Tensor, axis: int | None = None, name: str | None = None, out: Tensor | None = None
) -> Tensor:
    """The slices of `x` along an axis that the index lists. A 0-d index removes the axis.

    `gather(input, dim, index)` is `take_along_axis` without broadcasting.
    """
    return deliver(_C_ops.gather(x, index, 0 if axis is None else axis), out)


def gather_nd(x: Tensor, index: Tensor, name: str | None = None) -> Tensor:
    """Reads `x` at the coordinates that lie along the index's last axis."""
    return _C_ops.gather_nd(x, index)


@aliases(input="arr", dim="axis")
def take_along_axis(
    arr: Tensor, indices: Tensor, axis: int, broadcast: bool = True, *, out: Tensor | None = None
) -> Tensor:
    """Reads `arr` at each element's own position, with `indices` in place of its position along `axis`."""
    return deliver(_C_ops.take_along_axis(arr, indices, checked_axis(arr, axis), broadcast), out)


take_along_dim = take_along_axis


def shard_index(input: Tensor, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1) -> Tensor:
    """Ids as positions within one of `nshards` equal ranges. Those of other ranges become `ignore_value`."""
    return _C_ops.shard_index(input, index_num, nshards, shard_id, ignore_value)
