"""Other ways to read a tensor's storage."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from piragua import _C_ops, _core
from piragua._core import DataType
from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.device.current import follows_operands
from piragua.framework.dtype import numpy_dtype
from piragua.tensor._arguments import become
from piragua.tensor._calling_forms import takes_loose_sizes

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


_COMPLEX_OF = {DataType.FLOAT32: DataType.COMPLEX64, DataType.FLOAT64: DataType.COMPLEX128}
_PARTS_OF = {whole: part for part, whole in _COMPLEX_OF.items()}


def _same_bytes(x: Tensor, dtype: DataType) -> Tensor | None:
    """A view without history, if strides can express one. A bool has none, since it must stay 0 or 1."""
    if not isinstance(x, _core.Tensor) or DataType.BOOL in (x.dtype, dtype):
        return None
    old, new = x.element_size(), numpy_dtype(dtype).itemsize
    if old == new:
        return x._alias(dtype, x.shape, x.strides)
    if x.ndim == 0 or (x.strides[-1] != 1 and x.shape[-1] != 1):
        return None
    *steps, length = (count * old for count in (*x.strides[:-1], x.shape[-1]))
    if any(count % new != 0 for count in (*steps, length)):
        return None
    return x._alias(dtype, [*x.shape[:-1], length // new], [*(step // new for step in steps), 1])


def _with_history(view: Any, x: Tensor, op: Callable[[Tensor], Tensor]) -> Tensor:
    """`view` has the contents of `op(x)`, which is computed only for its gradient."""
    if x.stop_gradient or not _core.is_grad_enabled():
        return view
    result: Any = op(x)
    result._rebind(view)
    return result


@takes_loose_sizes
@aliases(size="shape_or_dtype", dtype="shape_or_dtype")
def view(x: Tensor, shape_or_dtype: Any, name: str | None = None) -> Tensor:
    """The elements in another shape, or their bytes as another dtype, for which the last axis grows or shrinks."""
    if isinstance(shape_or_dtype, list | tuple | int | np.integer | Tensor):
        return _C_ops.reshape(x, shape_or_dtype)
    dtype = _core.to_dtype(shape_or_dtype)
    shared = x if dtype is x.dtype else _same_bytes(x, dtype)
    return _C_ops.view_dtype(x, dtype) if shared is None else shared


def view_as(x: Tensor, other: Tensor, name: str | None = None) -> Tensor:
    """`view` in the shape of another tensor."""
    return _C_ops.reshape(x, other.shape if isinstance(other, _core.Tensor) else _C_ops.shape64(other))


def _in_storage_order(x: _core.Tensor) -> Tensor:
    strides = x.strides
    ordered = _C_ops.transpose(x, sorted(range(x.ndim), key=lambda axis: -strides[axis]))
    if ordered.is_contiguous():
        return _C_ops.flatten(ordered, 0, -1)
    if not x.stop_gradient and _core.is_grad_enabled():
        raise NotImplementedError(
            f"as_strided of a view with gaps or repeats (strides {strides}) has no gradient; pass its base, or a copy"
        )
    extent = 1 + sum((size - 1) * step for size, step in zip(x.shape, strides, strict=True)) if x.size else 0
    whole: Any = x._alias(x.dtype, [extent], [1])
    return whole


def as_strided(
    x: Tensor, shape: Sequence[int], stride: Sequence[int], offset: int = 0, name: str | None = None
) -> Tensor:
    """A view with these strides, which count elements. `offset` counts bytes from the start of the storage.

    The view must lie between the first element of `x` and its last. A Value counts as row-major.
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
    """Complex numbers from the pairs along the last axis: a view if each pair is adjacent in memory."""
    has_pairs = isinstance(x, _core.Tensor) and x.dtype in _COMPLEX_OF and x.shape[-1:] == [2]
    shared = _same_bytes(x, _COMPLEX_OF[x.dtype]) if has_pairs else None
    return _C_ops.as_complex(x) if shared is None else _with_history(shared[..., 0], x, _C_ops.as_complex)


def as_real(x: Tensor, name: str | None = None) -> Tensor:
    """A view of the real and the imaginary part of each number, along a new last axis."""
    is_complex = isinstance(x, _core.Tensor) and x.dtype in _PARTS_OF
    shared = _same_bytes(x[..., None], _PARTS_OF[x.dtype]) if is_complex else None
    return _C_ops.as_real(x) if shared is None else _with_history(shared, x, _C_ops.as_real)


def view_as_complex(input: Tensor) -> Tensor:
    """The same as `as_complex`."""
    return as_complex(input)


def view_as_real(input: Tensor) -> Tensor:
    """The same as `as_real`."""
    return as_real(input)


@follows_operands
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
