"""Arithmetic and reductions."""

from collections.abc import Callable, Sequence

from piragua import _C_ops
from piragua._typing import Axes, DTypeLike, Number, Tensor
from piragua.tensor._arguments import deliver, every_axis_if_none
from piragua.tensor.ops import *  # noqa: F403

__all__ = [
    "add",
    "add_",
    "add_n",
    "all",
    "amax",
    "amin",
    "any",
    "atan2",
    "clip",
    "clip_",
    "conj",
    "divide",
    "divide_",
    "floor_divide",
    "floor_mod",
    "increment",
    "isfinite",
    "isinf",
    "isnan",
    "logsumexp",
    "max",
    "maximum",
    "min",
    "minimum",
    "mm",
    "mod",
    "multiply",
    "multiply_",
    "neg",
    "neg_",
    "pow",
    "prod",
    "remainder",
    "round",
    "scale",
    "scale_",
    "subtract",
    "subtract_",
    "sum",
    "trunc",
    "trunc_",
]

_DIVISIONS = {None: _C_ops.divide, "floor": _C_ops.floor_divide, "trunc": _C_ops.trunc_divide}
_ACTIVATIONS = ("relu", "sigmoid", "tanh", "softmax")


def add(x: Tensor, y: Tensor, name: str | None = None, *, alpha: Number = 1, out: Tensor | None = None) -> Tensor:
    """x + alpha * y."""
    result = _C_ops.add(x, y if alpha == 1 else y * alpha)
    return result if out is None else deliver(result, out)


def add_(x: Tensor, y: Tensor, name: str | None = None, *, alpha: Number = 1) -> Tensor:
    """`add`, written into `x`."""
    return _C_ops.add_(x, y if alpha == 1 else y * alpha)


def subtract(x: Tensor, y: Tensor, name: str | None = None, *, alpha: Number = 1, out: Tensor | None = None) -> Tensor:
    """x - alpha * y."""
    return deliver(_C_ops.subtract(x, y if alpha == 1 else y * alpha), out)


def subtract_(x: Tensor, y: Tensor, name: str | None = None, *, alpha: Number = 1) -> Tensor:
    """`subtract`, written into `x`."""
    return _C_ops.subtract_(x, y if alpha == 1 else y * alpha)


def multiply(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """x * y."""
    return deliver(_C_ops.multiply(x, y), out)


def multiply_(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """`multiply`, written into `x`."""
    return _C_ops.multiply_(x, y)


def divide(
    x: Tensor, y: Tensor, name: str | None = None, *, rounding_mode: str | None = None, out: Tensor | None = None
) -> Tensor:
    """x / y. Integers give float32, unless the quotient is rounded by "floor" or "trunc"."""
    if rounding_mode not in _DIVISIONS:
        raise ValueError(f"rounding_mode must be None, 'floor' or 'trunc', not {rounding_mode!r}")
    return deliver(_DIVISIONS[rounding_mode](x, y), out)


def divide_(x: Tensor, y: Tensor, name: str | None = None, *, rounding_mode: str | None = None) -> Tensor:
    """`divide`, written into `x`."""
    return _C_ops.divide_(x, y) if rounding_mode is None else divide(x, y, rounding_mode=rounding_mode, out=x)


def floor_divide(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """x / y, rounded down."""
    return deliver(_C_ops.floor_divide(x, y), out)


def remainder(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """What `floor_divide` leaves over; it has the sign of `y`."""
    return deliver(_C_ops.remainder(x, y), out)


mod = floor_mod = remainder


def pow(x: Tensor, y: float | Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """x to the power y."""
    return deliver(_C_ops.elementwise_pow(x, y) if isinstance(y, Tensor) else _C_ops.pow(x, y), out)


def maximum(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The larger of each pair; NaN wins."""
    return deliver(_C_ops.maximum(x, y), out)


def minimum(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The smaller of each pair; NaN wins."""
    return deliver(_C_ops.minimum(x, y), out)


def atan2(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The angle whose tangent is x / y, in the quadrant that their signs give."""
    return _C_ops.atan2(x, y)


def _activation(act: str) -> Callable[[Tensor], Tensor]:
    if act not in _ACTIVATIONS:
        raise ValueError(f"act must be None or one of {_ACTIVATIONS}, not {act!r}")
    return getattr(_C_ops, act)


def scale(
    x: Tensor,
    scale: float | Tensor = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """x * scale + bias, or (x + bias) * scale, in the dtype of `x`; then the activation that `act` names."""
    result = _C_ops.scale(x, scale, bias, bias_after_scale)
    return result if act is None else _activation(act)(result)


def scale_(
    x: Tensor,
    scale: float | Tensor = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """`scale`, written into `x`."""
    if act is None:
        return _C_ops.scale_(x, scale, bias, bias_after_scale)
    return deliver(_activation(act)(_C_ops.scale(x, scale, bias, bias_after_scale)), x)


def neg(x: Tensor, name: str | None = None) -> Tensor:
    """-x."""
    return _C_ops.negative(x)


def neg_(x: Tensor, name: str | None = None) -> Tensor:
    """`neg`, written into `x`."""
    return _C_ops.negative_(x)


def trunc(input: Tensor, name: str | None = None) -> Tensor:
    """The nearest whole number towards zero."""
    return _C_ops.trunc(input)


def trunc_(input: Tensor, name: str | None = None) -> Tensor:
    """`trunc`, written into `input`."""
    return _C_ops.trunc_(input)


def round(x: Tensor, decimals: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Rounds to a number of decimal places; halves go to the even neighbour."""
    return deliver(_C_ops.round(x, decimals), out)


def clip(
    x: Tensor,
    min: float | Tensor | None = None,
    max: float | Tensor | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Confines the elements to [min, max]."""
    return deliver(_C_ops.clip(x, min, max), out)


def clip_(
    x: Tensor, min: float | Tensor | None = None, max: float | Tensor | None = None, name: str | None = None
) -> Tensor:
    """`clip`, written into `x`."""
    return _C_ops.clip_(x, min, max)


def conj(x: Tensor, name: str | None = None) -> Tensor:
    """The complex conjugate."""
    return _C_ops.conj(x)


def add_n(inputs: Tensor | Sequence[Tensor], name: str | None = None) -> Tensor:
    """The sum of tensors of one shape."""
    return _C_ops.add_n([inputs] if isinstance(inputs, Tensor) else inputs)


def increment(x: Tensor, value: float = 1.0, name: str | None = None) -> Tensor:
    """Adds to a tensor of one element in place, and returns that same tensor."""
    return _C_ops.increment_(x, value)


def isnan(x: Tensor, name: str | None = None) -> Tensor:
    """Which elements are NaN."""
    return _C_ops.isnan(x)


def isinf(x: Tensor, name: str | None = None) -> Tensor:
    """Which elements are infinite."""
    return _C_ops.isinf(x)


def isfinite(x: Tensor, name: str | None = None) -> Tensor:
    """Which elements are neither infinite nor NaN."""
    return _C_ops.isfinite(x)


def mm(input: Tensor, mat2: Tensor, name: str | None = None) -> Tensor:
    """`matmul` with nothing transposed."""
    return _C_ops.matmul(input, mat2)


def sum(
    x: Tensor,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The sum along axes, after a cast to `dtype`. By default bool and int32 are summed as int64."""
    return deliver(_C_ops.sum(x, every_axis_if_none(axis), dtype, keepdim), out)


def prod(
    x: Tensor,
    axis: Axes | None = None,
    keepdim: bool = False,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The product along axes, after a cast to `dtype`."""
    return deliver(_C_ops.prod(x if dtype is None else _C_ops.cast(x, dtype), every_axis_if_none(axis), keepdim), out)


def max(x: Tensor, axis: Axes | None = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """The largest element along axes. Ties share the gradient."""
    return _C_ops.max(x, every_axis_if_none(axis), keepdim)


def min(x: Tensor, axis: Axes | None = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """The smallest element along axes. Ties share the gradient."""
    return _C_ops.min(x, every_axis_if_none(axis), keepdim)


def amax(
    x: Tensor, axis: Axes | None = None, keepdim: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The largest element along axes. Ties share the gradient."""
    return deliver(_C_ops.amax(x, every_axis_if_none(axis), keepdim), out)


def amin(
    x: Tensor, axis: Axes | None = None, keepdim: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The smallest element along axes. Ties share the gradient."""
    return deliver(_C_ops.amin(x, every_axis_if_none(axis), keepdim), out)


def all(
    x: Tensor, axis: Axes | None = None, keepdim: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Whether no element along axes is zero."""
    return deliver(_C_ops.all(x, every_axis_if_none(axis), keepdim), out)


def any(
    x: Tensor, axis: Axes | None = None, keepdim: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Whether some element along axes is not zero."""
    return deliver(_C_ops.any(x, every_axis_if_none(axis), keepdim), out)


def logsumexp(
    x: Tensor, axis: Axes | None = None, keepdim: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """log(sum(exp(x))) along axes, without overflow."""
    return deliver(_C_ops.logsumexp(x, every_axis_if_none(axis), keepdim), out)
