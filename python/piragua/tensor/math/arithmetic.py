"""Arithmetic, element by element."""

from collections.abc import Callable, Sequence

from piragua import _C_ops, _core
from piragua._core import DataType
from piragua._keywords import aliases
from piragua._typing import Number, Tensor
from piragua.tensor._arguments import deliver
from piragua.tensor._elementwise import binary, binary_with_out, takes_input, takes_input_and_other

__all__ = [
    "add",
    "add_",
    "add_n",
    "clamp",
    "clamp_",
    "clip",
    "clip_",
    "div",
    "div_",
    "divide",
    "divide_",
    "floor_divide",
    "floor_divide_",
    "floor_mod",
    "floor_mod_",
    "fmax",
    "fmin",
    "gcd",
    "gcd_",
    "increment",
    "lcm",
    "lcm_",
    "maximum",
    "minimum",
    "mm",
    "mod",
    "mod_",
    "mul",
    "mul_",
    "multiply",
    "multiply_",
    "neg",
    "neg_",
    "negative",
    "positive",
    "pow",
    "pow_",
    "remainder",
    "remainder_",
    "scale",
    "scale_",
    "sub",
    "sub_",
    "subtract",
    "subtract_",
    "true_divide",
]

_DIVISIONS = {None: _C_ops.divide, "floor": _C_ops.floor_divide, "trunc": _C_ops.trunc_divide}
_ACTIVATIONS = ("relu", "sigmoid", "tanh", "softmax")


@takes_input_and_other
def add(x: Tensor, y: Tensor, name: str | None = None, *, alpha: Number = 1, out: Tensor | None = None) -> Tensor:
    """x + alpha * y."""
    result = _C_ops.add(x, y if alpha == 1 else y * alpha)
    return result if out is None else deliver(result, out)


@takes_input_and_other
def add_(x: Tensor, y: Tensor, name: str | None = None, *, alpha: Number = 1) -> Tensor:
    """`add`, written into `x`."""
    return _C_ops.add_(x, y if alpha == 1 else y * alpha)


@takes_input_and_other
def subtract(x: Tensor, y: Tensor, name: str | None = None, *, alpha: Number = 1, out: Tensor | None = None) -> Tensor:
    """x - alpha * y."""
    return deliver(_C_ops.subtract(x, y if alpha == 1 else y * alpha), out)


@takes_input_and_other
def subtract_(x: Tensor, y: Tensor, name: str | None = None, *, alpha: Number = 1) -> Tensor:
    """`subtract`, written into `x`."""
    return _C_ops.subtract_(x, y if alpha == 1 else y * alpha)


multiply = mul = binary_with_out("multiply", "x * y.")
multiply_ = mul_ = takes_input_and_other(binary("multiply_"))


def _division(rounding_mode: str | None) -> _core.Op:
    if rounding_mode not in _DIVISIONS:
        raise ValueError(f"rounding_mode must be None, 'floor' or 'trunc', not {rounding_mode!r}")
    return _DIVISIONS[rounding_mode]


@takes_input_and_other
def divide(
    x: Tensor, y: Tensor, name: str | None = None, *, rounding_mode: str | None = None, out: Tensor | None = None
) -> Tensor:
    """x / y. Integers give float32, unless the quotient is rounded by "floor" or "trunc"."""
    return deliver(_division(rounding_mode)(x, y), out)


@takes_input_and_other
def divide_(x: Tensor, y: Tensor, name: str | None = None, *, rounding_mode: str | None = None) -> Tensor:
    """`divide`, written into `x`."""
    return _core.ops[f"{_division(rounding_mode).name}_"](x, y)


def true_divide(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`divide` without rounding."""
    return deliver(_C_ops.divide(input, other), out)


sub = subtract
sub_ = subtract_
div = divide
div_ = divide_

floor_divide = binary_with_out("floor_divide", "x / y, rounded down.")
floor_divide_ = binary("floor_divide_")
remainder = mod = floor_mod = binary_with_out("remainder", "What `floor_divide` leaves over; it has the sign of `y`.")
remainder_ = mod_ = floor_mod_ = binary("remainder_")
maximum = binary_with_out("maximum", "The larger of each pair; NaN wins.")
minimum = binary_with_out("minimum", "The smaller of each pair; NaN wins.")
fmax = binary("fmax", "The larger of each pair; NaN loses.")
fmin = binary("fmin", "The smaller of each pair; NaN loses.")
gcd = takes_input_and_other(binary("gcd", "The greatest common divisor, which is never negative."))
gcd_ = takes_input_and_other(binary("gcd_"))
lcm = takes_input_and_other(binary("lcm", "The least common multiple, which is never negative."))
lcm_ = takes_input_and_other(binary("lcm_"))


@aliases(input="x", exponent="y")
def pow(x: Tensor, y: float | Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """x to the power y."""
    return deliver(_C_ops.elementwise_pow(x, y) if isinstance(y, Tensor) else _C_ops.pow(x, y), out)


def pow_(x: Tensor, y: float, name: str | None = None) -> Tensor:
    """`pow` with a number as the exponent, written into `x`."""
    if isinstance(y, Tensor):
        raise TypeError("pow_ takes a number as the exponent, not a tensor")
    return _C_ops.pow_(x, y)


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


def _require_signed(x: Tensor) -> Tensor:
    if x.dtype == DataType.BOOL:
        raise TypeError("a bool tensor has no sign; use logical_not to invert it")
    return x


def negative(x: Tensor, name: str | None = None) -> Tensor:
    """-x."""
    return _C_ops.negative(_require_signed(x))


def positive(x: Tensor, name: str | None = None) -> Tensor:
    """+x, which is `x` itself."""
    return _require_signed(x)


@takes_input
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


clamp = clip
clamp_ = clip_


def add_n(inputs: Tensor | Sequence[Tensor], name: str | None = None) -> Tensor:
    """The sum of tensors of one shape."""
    return _C_ops.add_n([inputs] if isinstance(inputs, Tensor) else inputs)


def increment(x: Tensor, value: float = 1.0, name: str | None = None) -> Tensor:
    """Adds to a tensor of one element in place, and returns that same tensor."""
    return _C_ops.increment_(x, value)


def mm(input: Tensor, mat2: Tensor, name: str | None = None) -> Tensor:
    """`matmul` with nothing transposed."""
    return _C_ops.matmul(input, mat2)
