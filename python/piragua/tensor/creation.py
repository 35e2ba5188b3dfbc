"""Making tensors."""

import builtins
import math
from typing import Any

import numpy as np

from piragua import _C_ops, _core
from piragua._core import DataType
from piragua._typing import DTypeLike, Number, ShapeLike, Tensor
from piragua.device import to_place
from piragua.framework.dtype import FLOAT_TYPES
from piragua.tensor._arguments import deliver, deliver_new, dtype_or_default
from piragua.tensor._conversion import convert

__all__ = [
    "arange",
    "assign",
    "clone",
    "complex",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "linspace",
    "ones",
    "ones_like",
    "to_tensor",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]


def to_tensor(data: Any, dtype: DTypeLike | None = None, place: Any = None, stop_gradient: bool = True) -> Tensor:
    """A copy of a number, a nested list, an array or a tensor. Python's floats take the default dtype."""
    if place is not None:
        to_place(place)
    result = convert(data, None if dtype is None else _core.to_dtype(dtype))
    if result.stop_gradient != stop_gradient:
        result.stop_gradient = stop_gradient
    return result


def assign(x: Any, output: Tensor | None = None) -> Tensor:
    """A copy of `x` that gradients flow through, written into `output` if that is given."""
    if isinstance(x, Tensor):
        return _C_ops.assign(x) if output is None else _C_ops.assign_out_(x, output)
    holds_tensors = isinstance(x, list | tuple) and any(isinstance(item, Tensor) for item in x)
    return deliver(convert(x if holds_tensors else np.asarray(x), None), output)


def clone(x: Tensor, name: str | None = None) -> Tensor:
    """A copy that gradients flow through."""
    return _C_ops.assign(x)


def _read_fill_value(value: Number | str | Tensor) -> Number | Tensor:
    return float(value) if isinstance(value, str) else value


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
    elif dtype is None and isinstance(fill_value, builtins.complex | np.complexfloating):
        dtype = DataType.COMPLEX128
    result = _C_ops.full(shape, _read_fill_value(fill_value), dtype_or_default(dtype))
    return deliver_new(result, out, device, requires_grad, pin_memory)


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
    return deliver_new(_C_ops.full(shape, 0, dtype_or_default(dtype)), out, device, requires_grad, pin_memory)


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
    return deliver_new(_C_ops.full(shape, 1, dtype_or_default(dtype)), out, device, requires_grad, pin_memory)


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
    return deliver_new(_C_ops.full(shape, 0, dtype_or_default(dtype)), out, device, requires_grad, pin_memory)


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


def _is_fractional(number: Any) -> bool:
    return number.dtype in FLOAT_TYPES if isinstance(number, Tensor) else isinstance(number, float | np.floating)


def _range_length(start: float, end: float, step: float) -> int:
    if step == 0:
        raise ValueError("arange: the step must not be zero in the result's dtype")
    if not all(math.isfinite(number) for number in (start, end, step)):
        raise ValueError(f"arange: start, end and step must be finite, but they are {start}, {end} and {step}")
    count = -((start - end) // step) if isinstance(step, int) else (end - start) / step
    return max(math.ceil(count), 0)


def arange(
    start: float | Tensor = 0,
    end: float | Tensor | None = None,
    step: float | Tensor = 1,
    dtype: DTypeLike | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    name: str | None = None,
) -> Tensor:
    """The numbers from `start` up to but not including `end`; a single bound is the end."""
    bounds: list[Any] = [0, start, step] if end is None else [start, end, step]
    if dtype is None:
        dtype = _core.default_dtype() if any(_is_fractional(bound) for bound in bounds) else DataType.INT64
    length = None
    if not any(isinstance(bound, _core.Value) for bound in bounds):
        read = float if _core.to_dtype(dtype) in FLOAT_TYPES else int
        bounds = [read(bound) for bound in bounds]
        length = _range_length(*bounds)
    return deliver_new(_C_ops.arange(*bounds, dtype, length), out, device, requires_grad, pin_memory)


def linspace(
    start: Number | Tensor,
    stop: Number | Tensor,
    num: int | Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    """`num` evenly spaced numbers, both ends included."""
    return deliver_new(_C_ops.linspace(start, stop, num, dtype_or_default(dtype)), out, device, requires_grad)


def eye(
    num_rows: int | Tensor,
    num_columns: int | Tensor | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A matrix with ones on its diagonal and zeros elsewhere."""
    result = _C_ops.eye(num_rows, num_rows if num_columns is None else num_columns, dtype_or_default(dtype))
    return deliver_new(result, out, device, requires_grad, pin_memory)


def tril(x: Tensor, diagonal: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The matrices of `x` with zeros above a diagonal."""
    return deliver(_C_ops.tril(x, diagonal), out)


def triu(x: Tensor, diagonal: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The matrices of `x` with zeros below a diagonal."""
    return deliver(_C_ops.triu(x, diagonal), out)


def complex(real: Tensor, imag: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Complex numbers from their parts, which broadcast."""
    return deliver(_C_ops.complex(real, imag), out)
