"""The same elements in another shape, order or dtype, or repeated."""

from collections.abc import Sequence
from typing import Any

from piragua import _C_ops, _core
from piragua._keywords import aliases
from piragua._typing import Axes, DTypeLike, ShapeLike, Tensor
from piragua.tensor._arguments import become, size_of
from piragua.tensor._axes import axes_of
from piragua.tensor._calling_forms import takes_loose_sizes
from piragua.tensor._conversion import convert
from piragua.tensor.manipulation._checks import checked_axis

__all__ = [
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_tensors",
    "broadcast_to",
    "cast",
    "cast_",
    "expand",
    "expand_as",
    "flatten",
    "flatten_",
    "flip",
    "moveaxis",
    "ravel",
    "repeat",
    "repeat_interleave",
    "reshape",
    "reshape_",
    "reverse",
    "roll",
    "rot90",
    "squeeze",
    "squeeze_",
    "tile",
    "unflatten",
    "unsqueeze",
    "unsqueeze_",
]


def cast(x: Tensor, dtype: DTypeLike) -> Tensor:
    """The elements in another dtype."""
    return _C_ops.cast(x, dtype)


def cast_(x: Tensor, dtype: DTypeLike) -> Tensor:
    """Gives `x` itself another dtype."""
    return x if _core.to_dtype(dtype) == x.dtype else become(x, _C_ops.cast(x, dtype))


@takes_loose_sizes
@aliases(input="x")
def reshape(x: Tensor, shape: ShapeLike, name: str | None = None) -> Tensor:
    """The same elements in another shape, where 0 copies a size of `x` and -1 takes what is left."""
    declared = list(shape) if isinstance(x, _core.Value) and isinstance(shape, list | tuple) else []
    if sum(isinstance(size, int) and size == -1 for size in declared) > 1:
        raise AssertionError(f"reshape: only one size may be -1, but the shape is {declared}")
    return _C_ops.reshape(x, shape)


def reshape_(x: Tensor, shape: ShapeLike, name: str | None = None) -> Tensor:
    """Gives `x` itself another shape."""
    return become(x, _C_ops.reshape(x, shape))


@aliases(input="x", dim="axis")
def squeeze(x: Tensor, axis: Axes | None = None, name: str | None = None) -> Tensor:
    """Removes those of the axes whose size is 1."""
    if isinstance(axis, _core.Tensor) and axis.size == 0:
        return x
    return _C_ops.squeeze(x, axes_of(axis))


def squeeze_(x: Tensor, axis: Axes | None = None, name: str | None = None) -> Tensor:
    """`squeeze` of `x` itself."""
    return become(x, _C_ops.squeeze(x, axes_of(axis)))


@aliases(input="x", dim="axis")
def unsqueeze(x: Tensor, axis: Axes, name: str | None = None) -> Tensor:
    """Inserts axes of size 1, one after the other."""
    return _C_ops.unsqueeze(x, axis)


def unsqueeze_(x: Tensor, axis: Axes, name: str | None = None) -> Tensor:
    """`unsqueeze` of `x` itself."""
    return become(x, _C_ops.unsqueeze(x, axis))


@aliases(input="x", start_dim="start_axis", end_dim="stop_axis")
def flatten(x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Tensor:
    """Merges a run of axes, both ends included."""
    return _C_ops.flatten(x, start_axis, stop_axis)


def flatten_(x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Tensor:
    """`flatten` of `x` itself."""
    return become(x, _C_ops.flatten(x, start_axis, stop_axis))


def ravel(input: Tensor) -> Tensor:
    """All the elements along one axis."""
    return _C_ops.flatten(input, 0, -1)


@aliases(input="x", dim="axis", sizes="shape")
def unflatten(x: Tensor, axis: int, shape: ShapeLike, name: str | None = None) -> Tensor:
    """Spreads one axis over several, of which one may have the size -1."""
    axis = checked_axis(x, axis)
    if not isinstance(shape, list | tuple | Tensor):
        raise TypeError(f"unflatten: the shape must be a list, a tuple or a tensor, not {type(shape).__name__}")
    sizes = [size_of(x, each) for each in range(x.ndim)]
    sizes[axis : axis + 1] = [shape] if isinstance(shape, Tensor) else shape
    return _C_ops.reshape(x, sizes)


def _with_axes(inputs: Sequence[Any], new_axes: Sequence[Sequence[int]]) -> Any:
    """`new_axes` lists, for each rank that is too low, where to insert axes."""
    if len(inputs) == 1 and isinstance(inputs[0], list | tuple) and any(isinstance(x, Tensor) for x in inputs[0]):
        inputs = inputs[0]
    tensors = [x if isinstance(x, Tensor) else convert(x, None) for x in inputs]
    results = [_C_ops.unsqueeze(x, new_axes[x.ndim]) if x.ndim < len(new_axes) else x for x in tensors]
    return results[0] if len(results) == 1 else results


def atleast_1d(*inputs: Any, name: str | None = None) -> Any:
    """Each input with at least one axis: a tensor for one input, and a list for several."""
    return _with_axes(inputs, [[0]])


def atleast_2d(*inputs: Any, name: str | None = None) -> Any:
    """Each input with at least two axes. A vector becomes a row."""
    return _with_axes(inputs, [[0, 1], [0]])


def atleast_3d(*inputs: Any, name: str | None = None) -> Any:
    """Each input with at least three axes. A vector becomes [1, N, 1], and a matrix [M, N, 1]."""
    return _with_axes(inputs, [[0, 1, 2], [0, 2], [2]])


def moveaxis(x: Tensor, source: Axes, destination: Axes, name: str | None = None) -> Tensor:
    """Moves axes to new places. The others keep their order."""
    sources, places = (
        [checked_axis(x, axis) for axis in ([axes] if isinstance(axes, int) else axes)]
        for axes in (source, destination)
    )
    if len(sources) != len(places):
        raise AssertionError(f"moveaxis: there are {len(places)} places for {len(sources)} axes")
    if len(set(sources)) < len(sources) or len(set(places)) < len(places):
        raise ValueError(f"moveaxis: an axis is listed twice in {source} or in {destination}")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        order.insert(place, axis)
    return _C_ops.transpose(x, order)


def flip(x: Tensor, axis: Axes, name: str | None = None) -> Tensor:
    """Reverses the order along axes."""
    return _C_ops.flip(x, axis)


reverse = flip


def rot90(x: Tensor, k: int = 1, axes: Sequence[int] = (0, 1), name: str | None = None) -> Tensor:
    """Turns `k` quarters, from the first of two axes towards the second."""
    pair = [checked_axis(x, axis, ValueError) for axis in axes]
    if len(pair) != 2 or pair[0] == pair[1]:
        raise ValueError(f"rot90: it needs two different axes, not {axes}")
    if k % 2 == 0:
        return x if k % 4 == 0 else _C_ops.flip(x, pair)
    order = list(range(x.ndim))
    order[pair[0]], order[pair[1]] = pair[1], pair[0]
    return _C_ops.transpose(_C_ops.flip(x, pair[1] if k % 4 == 1 else pair[0]), order)


@aliases(input="x", dims="axis")
def roll(x: Tensor, shifts: ShapeLike, axis: Axes | None = None, name: str | None = None) -> Tensor:
    """Shifts along axes, or in row-major order; what leaves at one end comes in at the other."""
    return _C_ops.roll(x, shifts, axis)


@takes_loose_sizes
@aliases(input="x", size="shape")
def expand(x: Tensor, shape: ShapeLike, name: str | None = None) -> Tensor:
    """Broadcasts to a shape, where -1 keeps a size."""
    return _C_ops.expand(x, shape)


@aliases(input="x", size="shape")
def broadcast_to(x: Tensor, shape: ShapeLike, name: str | None = None) -> Tensor:
    """The same as `expand`."""
    return _C_ops.expand(x, shape)


@aliases(input="x", other="y")
def expand_as(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Broadcasts `x` to the shape of `y`."""
    return _C_ops.expand_as(x, y)


def broadcast_tensors(input: Sequence[Tensor], name: str | None = None) -> list[Tensor]:
    """Broadcasts tensors of one dtype to their common shape."""
    return _C_ops.broadcast_tensors(input)


@takes_loose_sizes
@aliases(input="x", dims="repeat_times")
def tile(x: Tensor, repeat_times: ShapeLike, name: str | None = None) -> Tensor:
    """Repeats the whole tensor along each axis."""
    return _C_ops.tile(x, repeat_times)


@takes_loose_sizes
def repeat(input: Tensor, repeats: ShapeLike) -> Tensor:
    """The same as `tile`."""
    return _C_ops.tile(input, repeats)


@aliases(input="x", dim="axis")
def repeat_interleave(
    x: Tensor,
    repeats: int | Tensor,
    axis: int | None = None,
    name: str | None = None,
    *,
    output_size: int | None = None,
) -> Tensor:
    """Repeats each slice along an axis, or each element. A tensor gives every one a count of its own."""
    if axis is None:
        x, axis = _C_ops.flatten(x, 0, -1), 0
    if isinstance(repeats, Tensor) and repeats.ndim > 0:
        return _C_ops.repeat_interleave_with_tensor_index(x, repeats, axis, output_size)
    return _C_ops.repeat_interleave(x, repeats, axis, output_size)
