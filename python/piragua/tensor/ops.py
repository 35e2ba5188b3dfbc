"""Functions of one element, and their in-place forms."""

from collections.abc import Callable

from piragua import _core
from piragua._typing import Tensor
from piragua.tensor._arguments import deliver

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
    "erfinv",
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
    "negative",
    "reciprocal",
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
    "tan",
    "tan_",
    "tanh",
    "tanh_",
]

Function = Callable[..., Tensor]


def _named(function: Function, name: str, doc: str) -> Function:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


def _plain(op_name: str, doc: str) -> Function:
    op = _core.ops[op_name]

    def function(x: Tensor, name: str | None = None) -> Tensor:
        return op(x)

    return _named(function, op_name, doc)


def _with_out(op_name: str, doc: str) -> Function:
    op = _core.ops[op_name]

    def function(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
        return op(x) if out is None else deliver(op(x), out)

    return _named(function, op_name, doc)


def _in_place(op_name: str) -> Function:
    return _plain(f"{op_name}_", f"`{op_name}`, written into `x`.")


abs = _with_out("abs", "The magnitude.")
floor = _with_out("floor", "The nearest whole number downwards.")
ceil = _with_out("ceil", "The nearest whole number upwards.")
sqrt = _with_out("sqrt", "The square root.")
rsqrt = _with_out("rsqrt", "One over the square root.")
exp = _with_out("exp", "The exponential.")
expm1 = _with_out("expm1", "exp(x) - 1, accurate near zero.")
log = _with_out("log", "The natural logarithm.")
log1p = _with_out("log1p", "log(1 + x), accurate near zero.")
log2 = _with_out("log2", "The logarithm to base 2.")
log10 = _with_out("log10", "The logarithm to base 10.")
sin = _with_out("sin", "The sine.")
cos = _with_out("cos", "The cosine.")
tan = _plain("tan", "The tangent.")
asin = _plain("asin", "The inverse sine.")
acos = _with_out("acos", "The inverse cosine.")
atan = _plain("atan", "The inverse tangent.")
sinh = _with_out("sinh", "The hyperbolic sine.")
cosh = _with_out("cosh", "The hyperbolic cosine.")
tanh = _with_out("tanh", "The hyperbolic tangent.")
asinh = _plain("asinh", "The inverse hyperbolic sine.")
acosh = _with_out("acosh", "The inverse hyperbolic cosine.")
atanh = _with_out("atanh", "The inverse hyperbolic tangent.")
erf = _plain("erf", "The error function.")
sigmoid = _with_out("sigmoid", "1 / (1 + exp(-x)).")
erfinv = _plain("erfinv", "The inverse of the error function.")
square = _plain("square", "x times itself.")
reciprocal = _plain("reciprocal", "1 / x.")
sign = _with_out("sign", "x over its magnitude, and 0 at 0.")
negative = _plain("negative", "-x.")

abs_ = _in_place("abs")
floor_ = _in_place("floor")
ceil_ = _in_place("ceil")
sqrt_ = _in_place("sqrt")
rsqrt_ = _in_place("rsqrt")
exp_ = _in_place("exp")
expm1_ = _in_place("expm1")
log_ = _in_place("log")
log1p_ = _in_place("log1p")
log2_ = _in_place("log2")
log10_ = _in_place("log10")
sin_ = _in_place("sin")
cos_ = _in_place("cos")
tan_ = _in_place("tan")
asin_ = _in_place("asin")
acos_ = _in_place("acos")
atan_ = _in_place("atan")
sinh_ = _in_place("sinh")
cosh_ = _in_place("cosh")
tanh_ = _in_place("tanh")
asinh_ = _in_place("asinh")
acosh_ = _in_place("acosh")
atanh_ = _in_place("atanh")
erf_ = _in_place("erf")
sigmoid_ = _in_place("sigmoid")
