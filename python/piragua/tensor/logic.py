"""Comparisons and logic."""

from typing import Any

from piragua import _C_ops
from piragua._typing import Tensor
from piragua.tensor._arguments import deliver

__all__ = [
    "allclose",
    "bitwise_and",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_not_",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "equal",
    "equal_all",
    "greater_equal",
    "greater_than",
    "is_empty",
    "is_tensor",
    "isclose",
    "less_equal",
    "less_than",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "not_equal",
]


def equal(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """x == y, element by element."""
    return deliver(_C_ops.equal(x, y), out)


def not_equal(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """x != y, element by element."""
    return deliver(_C_ops.not_equal(x, y), out)


def less_than(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """x < y, element by element."""
    return deliver(_C_ops.less_than(x, y), out)


def less_equal(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """x <= y, element by element."""
    return deliver(_C_ops.less_equal(x, y), out)


def greater_than(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """x > y, element by element."""
    return deliver(_C_ops.greater_than(x, y), out)


def greater_equal(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """x >= y, element by element."""
    return deliver(_C_ops.greater_equal(x, y), out)


def logical_and(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Where neither is zero."""
    return deliver(_C_ops.logical_and(x, y), out)


def logical_or(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Where at least one is not zero."""
    return deliver(_C_ops.logical_or(x, y), out)


def logical_xor(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Where exactly one is not zero."""
    return deliver(_C_ops.logical_xor(x, y), out)


def logical_not(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Where `x` is zero."""
    return deliver(_C_ops.logical_not(x), out)


def bitwise_and(x: Tensor, y: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """x & y, on bool or integers."""
    return deliver(_C_ops.bitwise_and(x, y), out)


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


def bitwise_not(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """~x, on bool or integers."""
    return deliver(_C_ops.bitwise_not(x), out)


def bitwise_not_(x: Tensor, name: str | None = None) -> Tensor:
    """`bitwise_not`, written into `x`."""
    return _C_ops.bitwise_not_(x)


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


def is_tensor(x: Any) -> bool:
    """Whether `x` is a tensor, eager or in a program."""
    return isinstance(x, Tensor)
