"""Functions of single elements and of pairs, beyond arithmetic."""

import math

from piragua import _C_ops
from piragua._typing import Tensor
from piragua.tensor._arguments import deliver
from piragua.tensor._elementwise import binary, takes_input, unary

__all__ = [
    "angle",
    "atan2",
    "conj",
    "copysign",
    "copysign_",
    "deg2rad",
    "frac",
    "frac_",
    "frexp",
    "heaviside",
    "hypot",
    "hypot_",
    "isfinite",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "isreal",
    "ldexp",
    "ldexp_",
    "lerp",
    "lerp_",
    "logaddexp",
    "logit",
    "logit_",
    "nan_to_num",
    "nan_to_num_",
    "nextafter",
    "rad2deg",
    "sgn",
    "signbit",
    "sinc",
    "sinc_",
    "stanh",
    "trunc",
    "trunc_",
]

atan2 = binary("atan2", "The angle whose tangent is x / y, in the quadrant that their signs give.")
hypot = binary("hypot", "sqrt(x * x + y * y), without overflow.")
hypot_ = binary("hypot_")
logaddexp = binary("logaddexp", "log(exp(x) + exp(y)), without overflow.")
heaviside = binary("heaviside", "1 where `x` is positive, `y` where it is zero, and 0 elsewhere.")
copysign = binary("copysign", "The magnitude of `x` with the sign bit of `y`.")
copysign_ = binary("copysign_")
nextafter = binary("nextafter", "The neighbour of `x` in its dtype, on the side of `y`.")
ldexp = binary("ldexp", "x times 2 to the power y.")
ldexp_ = binary("ldexp_")
sinc = unary("sinc", "sin(pi * x) / (pi * x), and 1 at 0.")
sinc_ = unary("sinc_")
signbit = unary("signbit", "Which elements have a minus sign, as -0.0 does.")
conj = unary("conj", "The complex conjugate.")
angle = unary("angle", "The angle to the positive real axis, in [-pi, pi].")
isnan = takes_input(unary("isnan", "Which elements are NaN."))
isinf = takes_input(unary("isinf", "Which elements are infinite."))
isfinite = takes_input(unary("isfinite", "Which elements are neither infinite nor NaN."))


def isposinf(x: Tensor, name: str | None = None) -> Tensor:
    """Which elements are plus infinity."""
    return _C_ops.equal(x, math.inf)


def isneginf(x: Tensor, name: str | None = None) -> Tensor:
    """Which elements are minus infinity."""
    return _C_ops.equal(x, -math.inf)


def isreal(x: Tensor, name: str | None = None) -> Tensor:
    """Which elements have no imaginary part."""
    return _C_ops.logical_not(_C_ops.imag(x))


def sgn(x: Tensor, name: str | None = None) -> Tensor:
    """x over its magnitude, and 0 at 0."""
    return _C_ops.sign(x)


def trunc(input: Tensor, name: str | None = None) -> Tensor:
    """The nearest whole number towards zero."""
    return _C_ops.trunc(input)


def trunc_(input: Tensor, name: str | None = None) -> Tensor:
    """`trunc`, written into `input`."""
    return _C_ops.trunc_(input)


@takes_input
def frac(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """What `trunc` leaves over; it has the sign of `x`."""
    return deliver(_C_ops.subtract(x, _C_ops.trunc(x)), out)


def frac_(x: Tensor, name: str | None = None) -> Tensor:
    """`frac`, written into `x`."""
    return _C_ops.subtract_(x, _C_ops.trunc(x))


def frexp(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """A mantissa of magnitude in [0.5, 1) and an exponent, both in the dtype of `x`, that `ldexp` puts together."""
    mantissa, exponent = _C_ops.frexp(x)
    return mantissa, exponent


def rad2deg(x: Tensor, name: str | None = None) -> Tensor:
    """Radians as degrees."""
    return _C_ops.multiply(x, 180 / math.pi)


def deg2rad(x: Tensor, name: str | None = None) -> Tensor:
    """Degrees as radians."""
    return _C_ops.multiply(x, math.pi / 180)


def lerp(x: Tensor, y: Tensor, weight: float | Tensor, name: str | None = None) -> Tensor:
    """x + weight * (y - x)."""
    return _C_ops.lerp(x, y, weight)


def lerp_(x: Tensor, y: Tensor, weight: float | Tensor, name: str | None = None) -> Tensor:
    """`lerp`, written into `x`."""
    return _C_ops.lerp_(x, y, weight)


def logit(x: Tensor, eps: float | None = None, name: str | None = None) -> Tensor:
    """log(x / (1 - x)), after `x` is confined to [eps, 1 - eps] if `eps` is given."""
    return _C_ops.logit(x, eps)


def logit_(x: Tensor, eps: float | None = None, name: str | None = None) -> Tensor:
    """`logit`, written into `x`."""
    return _C_ops.logit_(x, eps)


def stanh(x: Tensor, scale_a: float = 0.67, scale_b: float = 1.7159, name: str | None = None) -> Tensor:
    """scale_b * tanh(scale_a * x)."""
    return _C_ops.stanh(x, scale_a, scale_b)


def nan_to_num(
    x: Tensor, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None, name: str | None = None
) -> Tensor:
    """Replaces NaN and the infinities; by default, these become the extreme finite numbers of the dtype."""
    return _C_ops.nan_to_num(x, nan, posinf, neginf)


def nan_to_num_(
    x: Tensor, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None, name: str | None = None
) -> Tensor:
    """`nan_to_num`, written into `x`."""
    return _C_ops.nan_to_num_(x, nan, posinf, neginf)
