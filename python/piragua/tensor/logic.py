"""Comparisons and logic. The in-place comparisons turn `x` into a bool tensor."""

from typing import Any

from piragua import _C_ops
from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.tensor._arguments import deliver
from piragua.tensor._elementwise import binary_with_out, overwrite, overwriting, takes_input_and_other, unary_with_out

__all__ = [
    "allclose",
    "bitwise_and",
    "bitwise_and_",
    "bitwise_invert",
    "bitwise_invert_",
    "bitwise_left_shift",
    "bitwise_left_shift_",
    "bitwise_not",
    "bitwise_not_",
    "bitwise_or",
    "bitwise_or_",
    "bitwise_right_shift",
    "bitwise_right_shift_",
    "bitwise_xor",
    "bitwise_xor_",
    "eq",
    "equal",
    "equal_",
    "equal_all",
    "ge",
    "greater",
    "greater_equal",
    "greater_equal_",
    "greater_than",
    "greater_than_",
    "gt",
    "is_empty",
    "is_tensor",
    "isclose",
    "le",
    "less",
    "less_",
    "less_equal",
    "less_equal_",
    "less_than",
    "less_than_",
    "logical_and",
    "logical_and_",
    "logical_not",
    "logical_not_",
    "logical_or",
    "logical_or_",
    "logical_xor",
    "logical_xor_",
    "lt",
    "ne",
    "not_equal",
    "not_equal_",
]

equal = eq = binary_with_out("equal", "x == y, element by element.")
not_equal = ne = binary_with_out("not_equal", "x != y, element by element.")
less_than = less = lt = binary_with_out("less_than", "x < y, element by element.")
less_equal = le = binary_with_out("less_equal", "x <= y, element by element.")
greater_than = greater = gt = binary_with_out("greater_than", "x > y, element by element.")
greater_equal = ge = binary_with_out("greater_equal", "x >= y, element by element.")
logical_and = binary_with_out("logical_and", "Where neither is zero.")
logical_or = binary_with_out("logical_or", "Where at least one is not zero.")
logical_xor = binary_with_out("logical_xor", "Where exactly one is not zero.")
logical_not = unary_with_out("logical_not", "Where `x` is zero.")

equal_ = overwriting("equal")
not_equal_ = overwriting("not_equal")
less_than_ = less_ = overwriting("less_than")
less_equal_ = overwriting("less_equal")
greater_than_ = overwriting("greater_than")
greater_equal_ = overwriting("greater_equal")
logical_and_ = overwriting("logical_and")
logical_or_ = overwriting("logical_or")
logical_xor_ = overwriting("logical_xor")
bitwise_and_ = overwriting("bitwise_and")
bitwise_or_ = takes_input_and_other(overwriting("bitwise_or"))
bitwise_xor_ = overwriting("bitwise_xor")


def logical_not_(x: Tensor, name: str | None = None) -> Tensor:
    """`logical_not`, written into `x`."""
    return overwrite(x, _C_ops.logical_not(x))


def bitwise_and(x: Tensor, y: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """x & y, on bool or integers."""
    return deliver(_C_ops.bitwise_and(x, y), out)


@takes_input_and_other
def bitwise_or(x: Tensor, y: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """x | y, on bool or integers."""
    return deliver(_C_ops.bitwise_or(x, y), out)


def bitwise_xor(x: Tensor, y: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """x ^ y, on bool or integers."""
    return deliver(_C_ops.bitwise_xor(x, y), out)


def bitwise_left_shift(
    x: Tensor, y: Tensor, is_arithmetic: bool = True, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """x << y, which is the same whether it is arithmetic or not. A count outside the width gives 0."""
    return deliver(_C_ops.bitwise_left_shift(x, y, is_arithmetic), out)


def bitwise_right_shift(
    x: Tensor, y: Tensor, is_arithmetic: bool = True, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """x >> y, filling with the sign if `is_arithmetic` and with zeros otherwise."""
    return deliver(_C_ops.bitwise_right_shift(x, y, is_arithmetic), out)


def bitwise_left_shift_(
    x: Tensor, y: Tensor, is_arithmetic: bool = True, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """`bitwise_left_shift`, written into `x`."""
    return deliver(overwrite(x, _C_ops.bitwise_left_shift(x, y, is_arithmetic)), out)


def bitwise_right_shift_(
    x: Tensor, y: Tensor, is_arithmetic: bool = True, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """`bitwise_right_shift`, written into `x`."""
    return deliver(overwrite(x, _C_ops.bitwise_right_shift(x, y, is_arithmetic)), out)


def bitwise_not(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """~x, on bool or integers."""
    return deliver(_C_ops.bitwise_not(x), out)


def bitwise_not_(x: Tensor, name: str | None = None) -> Tensor:
    """`bitwise_not`, written into `x`."""
    return _C_ops.bitwise_not_(x)


bitwise_invert = bitwise_not
bitwise_invert_ = bitwise_not_


@takes_input_and_other
def isclose(
    x: Tensor, y: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False, name: str | None = None
) -> Tensor:
    """Where |x - y| <= atol + rtol * |y|."""
    return _C_ops.isclose(x, y, rtol, atol, equal_nan)


def allclose(
    x: Tensor, y: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False, name: str | None = None
) -> Tensor:
    """Whether `isclose` holds everywhere, as a 0-d tensor."""
    return _C_ops.allclose(x, y, rtol, atol, equal_nan)


def equal_all(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Whether shapes and elements agree, as a 0-d tensor."""
    return _C_ops.equal_all(x, y)


def is_empty(x: Tensor, name: str | None = None) -> Tensor:
    """Whether `x` has no elements, as a 0-d tensor."""
    return _C_ops.equal(_C_ops.numel(x), 0)


@aliases(obj="x")
def is_tensor(x: Any) -> bool:
    """Whether `x` is a tensor, eager or in a program."""
    return isinstance(x, Tensor)
