"""The axes of a reduction."""

from collections.abc import Sequence
from typing import TypeAlias

from piragua import _C_ops
from piragua._core import Value
from piragua._keywords import aliases
from piragua._typing import Tensor

AxesLike: TypeAlias = Sequence[int | Tensor] | Tensor | int

takes_input_and_dim = aliases(input="x", dim="axis")

# More than any tensor's rank.
_OFFSET = 16


def _known_contents(axes: Value) -> list[int]:
    """A program knows the contents of an integer tensor wherever it knows the sizes of a tensor of that shape."""
    sizes = _C_ops.full(_C_ops.add(axes, _OFFSET), 0).shape
    if -1 in sizes or -1 in axes.shape:
        raise NotImplementedError("axes decide the shape of the result, so they must be known when a program is built")
    return [size - _OFFSET for size in sizes]


def axis_of(axis: int | Tensor | None) -> int | Tensor | None:
    """One axis, as an op takes it."""
    if not isinstance(axis, Value):
        return axis
    if len(known := _known_contents(axis)) != 1:
        raise ValueError(f"the axis must be one integer, but it holds {len(known)}")
    return known[0]


def axes_of(axis: AxesLike | None) -> AxesLike:
    """What an op takes: to it, an empty list means every axis."""
    if axis is None:
        return ()
    if isinstance(axis, int):
        return axis
    if isinstance(axis, list | tuple):
        return [known for each in axis for known in (_known_contents(each) if isinstance(each, Value) else (each,))]
    return _known_contents(axis) if isinstance(axis, Value) else axis
