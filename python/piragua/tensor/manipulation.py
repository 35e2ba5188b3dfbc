"""Changing shapes and dtypes, slicing, joining and gathering."""

from collections.abc import Sequence

import numpy as np

from piragua import _C_ops, _core
from piragua._typing import Axes, DTypeLike, Number, ShapeLike, Tensor
from piragua.tensor._arguments import deliver, every_axis_if_none, takes_loose_sizes

__all__ = [
    "broadcast_to",
    "cast",
    "chunk",
    "concat",
    "expand",
    "expand_as",
    "fill_",
    "flatten",
    "flip",
    "gather",
    "gather_nd",
    "reshape",
    "slice",
    "split",
    "squeeze",
    "stack",
    "strided_slice",
    "take_along_axis",
    "tile",
    "unbind",
    "unsqueeze",
    "zero_",
]

# Each eager part has sizes of its own, so one program for thousands of parts would take seconds to specialise.
_MOST_EAGER_PARTS = 64


def cast(x: Tensor, dtype: DTypeLike) -> Tensor:
    """The elements in another dtype."""
    return _C_ops.cast(x, dtype)


def fill_(x: Tensor, value: Number) -> Tensor:
    """Sets every element of `x`."""
    return _C_ops.fill_(x, value)


def zero_(x: Tensor) -> Tensor:
    """Sets every element of `x` to zero."""
    return _C_ops.fill_(x, 0)


@takes_loose_sizes
def reshape(x: Tensor, shape: ShapeLike, name: str | None = None) -> Tensor:
    """The same elements in another shape, where 0 copies a size of `x` and -1 takes what is left."""
    declared = list(shape) if isinstance(x, _core.Value) and isinstance(shape, list | tuple) else []
    if sum(isinstance(size, int) and size == -1 for size in declared) > 1:
        raise AssertionError(f"reshape: only one size may be -1, but the shape is {declared}")
    return _C_ops.reshape(x, shape)


def squeeze(x: Tensor, axis: Axes | None = None, name: str | None = None) -> Tensor:
    """Removes those of the axes whose size is 1."""
    return _C_ops.squeeze(x, every_axis_if_none(axis))


def unsqueeze(x: Tensor, axis: Axes, name: str | None = None) -> Tensor:
    """Inserts axes of size 1, one after the other."""
    return _C_ops.unsqueeze(x, axis)


def flatten(x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Tensor:
    """Merges a run of axes, both ends included."""
    return _C_ops.flatten(x, start_axis, stop_axis)


@takes_loose_sizes
def expand(x: Tensor, shape: ShapeLike, name: str | None = None) -> Tensor:
    """Broadcasts to a shape, where -1 keeps a size."""
    return _C_ops.expand(x, shape)


def broadcast_to(x: Tensor, shape: ShapeLike, name: str | None = None) -> Tensor:
    """The same as `expand`."""
    return _C_ops.expand(x, shape)


def expand_as(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Broadcasts `x` to the shape of `y`."""
    return _C_ops.expand_as(x, y)


@takes_loose_sizes
def tile(x: Tensor, repeat_times: ShapeLike, name: str | None = None) -> Tensor:
    """Repeats the whole tensor along each axis."""
    return _C_ops.tile(x, repeat_times)


def flip(x: Tensor, axis: Axes, name: str | None = None) -> Tensor:
    """Reverses the order along axes."""
    return _C_ops.flip(x, axis)


def slice(input: Tensor, axes: Sequence[int], starts: ShapeLike, ends: ShapeLike) -> Tensor:
    """`start:end` along each of the axes."""
    return _C_ops.slice(input, axes, starts, ends)


def strided_slice(
    x: Tensor, axes: Sequence[int], starts: ShapeLike, ends: ShapeLike, strides: Sequence[int], name: str | None = None
) -> Tensor:
    """`start:end:stride` along each of the axes."""
    return _C_ops.strided_slice(x, axes, starts, ends, strides)


def concat(x: Sequence[Tensor], axis: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Joins tensors along one of their axes."""
    if isinstance(x, list | tuple) and len(x) > _MOST_EAGER_PARTS and _core.building() is None:
        groups = [x[start : start + _MOST_EAGER_PARTS] for start in range(0, len(x), _MOST_EAGER_PARTS)]
        return concat([_C_ops.concat(group, axis) for group in groups], axis, out=out)
    return deliver(_C_ops.concat(x, axis), out)


def stack(x: Sequence[Tensor], axis: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Joins tensors of one shape along a new axis."""
    return deliver(_C_ops.stack(x, axis), out)


def split(x: Tensor, num_or_sections: ShapeLike, axis: int = 0, name: str | None = None) -> list[Tensor]:
    """Cuts an axis into a number of equal parts, or into sections of which one may be -1."""
    if isinstance(num_or_sections, int | np.integer):
        return _C_ops.split_with_num(x, num_or_sections, axis)
    return _C_ops.split(x, num_or_sections, axis)


def chunk(x: Tensor, chunks: int, axis: int = 0, name: str | None = None) -> list[Tensor]:
    """Cuts an axis into equal parts."""
    return _C_ops.split_with_num(x, chunks, axis)


def unbind(input: Tensor, axis: int = 0) -> list[Tensor]:
    """The slices along an axis, without that axis."""
    return _C_ops.unbind(input, axis)


def gather(
    x: Tensor, index: Tensor, axis: int | None = None, name: str | None = None, out: Tensor | None = None
) -> Tensor:
    """The slices of `x` along an axis that the index lists. A 0-d index removes the axis."""
    return deliver(_C_ops.gather(x, index, 0 if axis is None else axis), out)


def gather_nd(x: Tensor, index: Tensor, name: str | None = None) -> Tensor:
    """Reads `x` at the coordinates that lie along the index's last axis."""
    return _C_ops.gather_nd(x, index)


def take_along_axis(
    arr: Tensor, indices: Tensor, axis: int, broadcast: bool = True, *, out: Tensor | None = None
) -> Tensor:
    """Reads `arr` at each element's own position, with `indices` in place of its position along `axis`."""
    return deliver(_C_ops.take_along_axis(arr, indices, axis, broadcast), out)
