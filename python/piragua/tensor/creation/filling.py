"""Tensors with one value throughout."""

from typing import Any

import numpy as np

from piragua import _C_ops
from piragua._core import DataType
from piragua._keywords import aliases
from piragua._typing import DTypeLike, Number, ShapeLike, Tensor
from piragua.tensor._arguments import create, deliver_new, dtype_or_default
from piragua.tensor._calling_forms import takes_loose_shape

__all__ = [
    "create_tensor",
    "empty",
    "empty_like",
    "fill_constant",
    "full",
    "full_like",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]


def _read_fill_value(value: Number | str | Tensor) -> Number | Tensor:
    return float(value) if isinstance(value, str) else value


@aliases(size="shape")
def full(
    shape: ShapeLike,
    fill_value: Number | str | Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor with one value throughout. Without a dtype, a real number gives the default one."""
    if dtype is None and isinstance(fill_value, bool | np.bool_):
        dtype = DataType.BOOL
    elif dtype is None and isinstance(fill_value, complex | np.complexfloating):
        dtype = DataType.COMPLEX128
    return create(
        _C_ops.full,
        (shape, _read_fill_value(fill_value), dtype_or_default(dtype)),
        out,
        device,
        requires_grad,
        pin_memory,
    )


@takes_loose_shape
def zeros(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of zeros."""
    return create(_C_ops.full, (shape, 0, dtype_or_default(dtype)), out, device, requires_grad, pin_memory)


@takes_loose_shape
def ones(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of ones."""
    return create(_C_ops.full, (shape, 1, dtype_or_default(dtype)), out, device, requires_grad, pin_memory)


@takes_loose_shape
def empty(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor whose contents are not specified."""
    return create(_C_ops.full, (shape, 0, dtype_or_default(dtype)), out, device, requires_grad, pin_memory)


@aliases(input="x")
def full_like(
    x: Tensor,
    fill_value: Number | str | Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor with one value throughout, in the shape of `x` and by default in its dtype."""
    result = _C_ops.full_like(x, _read_fill_value(fill_value), dtype)
    return deliver_new(result, None, device, requires_grad, pin_memory)


@aliases(input="x")
def zeros_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Zeros, in the shape of `x` and by default in its dtype."""
    return deliver_new(_C_ops.full_like(x, 0, dtype), None, device, requires_grad, pin_memory)


@aliases(input="x")
def ones_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Ones, in the shape of `x` and by default in its dtype."""
    return deliver_new(_C_ops.full_like(x, 1, dtype), None, device, requires_grad, pin_memory)


@aliases(input="x")
def empty_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Unspecified contents, in the shape of `x` and by default in its dtype."""
    return deliver_new(_C_ops.full_like(x, 0, dtype), None, device, requires_grad, pin_memory)


def create_tensor(dtype: DTypeLike, name: str | None = None, persistable: bool = False) -> Tensor:
    """A placeholder, to `assign` to later."""
    result = _C_ops.full((), 0, dtype)
    if name is not None:
        result.name = name
    result.persistable = persistable
    return result


def fill_constant(
    shape: ShapeLike,
    dtype: DTypeLike,
    value: Number | str | Tensor,
    force_cpu: bool = False,
    out: Tensor | None = None,
    place: Any = None,
    name: str | None = None,
) -> Tensor:
    """`full`, with its arguments in an older order."""
    return full(shape, value, dtype, out=out, device=place)
