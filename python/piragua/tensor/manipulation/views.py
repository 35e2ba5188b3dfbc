"""Other ways to read a tensor's storage."""

import math
from collections.abc import Sequence
from typing import Any

from piragua import _C_ops, _core
from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.tensor._arguments import takes_loose_sizes
from piragua.tensor.manipulation._checks import become

__all__ = [
    "as_complex",
    "as_real",
    "as_strided",
    "resize_",
    "set_",
    "tolist",
    "unfold",
    "view",
    "view_as",
    "view_as_complex",
    "view_as_real",
]


@takes_loose_sizes
@aliases(size="shape_or_dtype", dtype="shape_or_dtype")
def view(x: Tensor, shape_or_dtype: Any, name: str | None = None) -> Tensor:
    """The elements in another shape, or their bytes as another dtype, for which the last axis grows or shrinks."""
    if isinstance(shape_or_dtype, list | tuple | int | Tensor):
        return _C_ops.reshape(x, shape_or_dtype)
    return x if _core.to_dtype(shape_or_dtype) == x.dtype else _C_ops.view_dtype(x, shape_or_dtype)


def view_as(x: Tensor, other: Tensor, name: str | None = None) -> Tensor:
    """`view` in the shape of another tensor."""
    return _C_ops.reshape(x, other.shape if isinstance(other, _core.Tensor) else _C_ops.shape64(other))


def _in_storage_order(x: _core.Tensor) -> Tensor:
    strides = x.strides
    ordered = _C_ops.transpose(x, sorted(range(x.ndim), key=lambda axis: -strides[axis]))
    if not ordered.is_contiguous():
        raise NotImplementedError(
            f"as_strided of a view with gaps or repeats (strides {strides}) is not supported; pass its base, or a copy"
        )
    return _C_ops.flatten(ordered, 0, -1)


def as_strided(
    x: Tensor, shape: Sequence[int], stride: Sequence[int], offset: int = 0, name: str | None = None
) -> Tensor:
    """A view with these strides, which count elements. `offset` counts bytes from the start of the storage.

    The view must lie within `x`. A Value counts as row-major.
    """
    start, remainder = divmod(offset - (x.offset if isinstance(x, _core.Tensor) else 0), x.element_size())
    if start < 0 or remainder != 0:
        raise ValueError(f"as_strided: no element of the tensor starts at byte {offset} of its storage")
    return _C_ops.as_strided(_in_storage_order(x) if isinstance(x, _core.Tensor) else x, shape, stride, start)


@aliases(dimension="axis")
def unfold(x: Tensor, axis: int, size: int, step: int, name: str | None = None) -> Tensor:
    """A view of windows that slide along an axis. A new last axis runs through each window."""
    return _C_ops.tensor_unfold(x, axis, size, step)


def as_complex(x: Tensor, name: str | None = None) -> Tensor:
    """Complex numbers from the pairs along the last axis."""
    return _C_ops.as_complex(x)


def as_real(x: Tensor, name: str | None = None) -> Tensor:
    """The real and the imaginary part of each number, along a new last axis."""
    return _C_ops.as_real(x)


def view_as_complex(input: Tensor) -> Tensor:
    """The same as `as_complex`."""
    return as_complex(input)


def view_as_real(input: Tensor) -> Tensor:
    """The same as `as_real`."""
    return as_real(input)


def set_(
    x: Tensor,
    source: Tensor | None = None,
    shape: Sequence[int] | None = None,
    stride: Sequence[int] | None = None,
    offset: int = 0,
    name: str | None = None,
) -> Tensor:
    """Makes `x` a view of `source`, as `as_strided` does; without a source, `x` becomes empty."""
    if source is None:
        return become(x, _C_ops.full((0,), 0, x.dtype))
    if not isinstance(source, Tensor) or source.dtype != x.dtype:
        raise ValueError(f"set_: the source must be a tensor of {x.dtype}")
    if shape is None and stride is None and offset == 0:
        return become(x, source[...])
    if stride is None:
        stride = source.strides if shape is None else [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return become(x, as_strided(source, source.shape if shape is None else shape, stride, offset))


def resize_(x: Tensor, shape: Sequence[int], fill_zero: bool = False, name: str | None = None) -> Tensor:
    """Gives `x` any shape. It keeps its first elements; new ones are zero, which satisfies either `fill_zero`."""
    if not isinstance(shape, list | tuple) or any(size < 0 for size in shape):
        raise ValueError(f"resize_: the shape must be a list or a tuple of sizes, not {shape!r}")
    flat, count = _C_ops.flatten(x, 0, -1), math.prod(shape)
    missing = count - flat.shape[0]
    return become(x, _C_ops.reshape(_C_ops.pad(flat, [0, missing]) if missing > 0 else flat[:count], shape))


def tolist(x: Tensor) -> Any:
    """The elements as nested lists of Python numbers."""
    if not isinstance(x, _core.Tensor):
        raise AssertionError(f"tolist needs an eager tensor, not {type(x).__name__}")
    return x.tolist()
