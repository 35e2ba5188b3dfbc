"""Elementary functions of one element, and their in-place forms."""

from piragua import _C_ops
from piragua._typing import Tensor
from piragua.tensor._arguments import deliver
from piragua.tensor._elementwise import takes_input, unary, unary_with_out

__all__ = [
    "abs",
    "abs_",
    "acos",
    "acos_",
    "acosh",
    "acosh_",
    "asin",
    "asin_",
    "asinh",
    "asinh_",
    "atan",
    "atan_",
    "atanh",
    "atanh_",
    "ceil",
    "ceil_",
    "cos",
    "cos_",
    "cosh",
    "cosh_",
    "erf",
    "erf_",
    "exp",
    "exp_",
    "expm1",
    "expm1_",
    "floor",
    "floor_",
    "log",
    "log1p",
    "log1p_",
    "log2",
    "log2_",
    "log10",
    "log10_",
    "log_",
    "reciprocal",
    "reciprocal_",
    "round",
    "round_",
    "rsqrt",
    "rsqrt_",
    "sigmoid",
    "sigmoid_",
    "sign",
    "sin",
    "sin_",
    "sinh",
    "sinh_",
    "sqrt",
    "sqrt_",
    "square",
    "square_",
    "tan",
    "tan_",
    "tanh",
    "tanh_",
]

abs = unary_with_out("abs", "The magnitude.")
floor = unary_with_out("floor", "The nearest whole number downwards.")
ceil = unary_with_out("ceil", "The nearest whole number upwards.")
sqrt = unary_with_out("sqrt", "The square root.")
rsqrt = unary_with_out("rsqrt", "One over the square root.")
exp = unary_with_out("exp", "The exponential.")
expm1 = unary_with_out("expm1", "exp(x) - 1, accurate near zero.")
log = unary_with_out("log", "The natural logarithm.")
log1p = unary_with_out("log1p", "log(1 + x), accurate near zero.")
log2 = unary_with_out("log2", "The logarithm to base 2.")
log10 = unary_with_out("log10", "The logarithm to base 10.")
sin = unary_with_out("sin", "The sine.")
cos = unary_with_out("cos", "The cosine.")
tan = unary("tan", "The tangent.")
asin = unary_with_out("asin", "The inverse sine.")
acos = unary_with_out("acos", "The inverse cosine.")
atan = unary("atan", "The inverse tangent.")
sinh = unary_with_out("sinh", "The hyperbolic sine.")
cosh = unary_with_out("cosh", "The hyperbolic cosine.")
tanh = unary_with_out("tanh", "The hyperbolic tangent.")
asinh = unary("asinh", "The inverse hyperbolic sine.")
acosh = unary_with_out("acosh", "The inverse hyperbolic cosine.")
atanh = unary_with_out("atanh", "The inverse hyperbolic tangent.")
erf = unary("erf", "The error function.")
sigmoid = unary_with_out("sigmoid", "1 / (1 + exp(-x)).")
square = unary("square", "x times itself.")
reciprocal = unary("reciprocal", "1 / x.")
sign = unary_with_out("sign", "x over its magnitude, and 0 at 0.")

abs_ = unary("abs_")
floor_ = unary("floor_")
ceil_ = unary("ceil_")
sqrt_ = unary("sqrt_")
rsqrt_ = unary("rsqrt_")
exp_ = unary("exp_")
expm1_ = unary("expm1_")
log_ = unary("log_")
log1p_ = unary("log1p_")
log2_ = unary("log2_")
log10_ = unary("log10_")
sin_ = unary("sin_")
cos_ = unary("cos_")
tan_ = unary("tan_")
asin_ = unary("asin_")
acos_ = unary("acos_")
atan_ = unary("atan_")
sinh_ = unary("sinh_")
cosh_ = unary("cosh_")
tanh_ = unary("tanh_")
asinh_ = unary("asinh_")
acosh_ = unary("acosh_")
atanh_ = unary("atanh_")
erf_ = unary("erf_")
sigmoid_ = unary("sigmoid_")
square_ = unary("square_")
reciprocal_ = unary("reciprocal_")


@takes_input
def round(x: Tensor, decimals: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Rounds to a number of decimal places; halves go to the even neighbour."""
    return deliver(_C_ops.round(x, decimals), out)


def round_(x: Tensor, decimals: int = 0, name: str | None = None) -> Tensor:
    """`round`, written into `x`."""
    return _C_ops.round_(x, decimals)
