"""Activation functions."""

from piragua import _C_ops
from piragua._typing import DTypeLike, Tensor
from piragua.tensor._arguments import deliver

__all__ = [
    "gelu",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "leaky_relu",
    "log_softmax",
    "relu",
    "relu6",
    "relu_",
    "silu",
    "softmax",
    "softplus",
    "softshrink",
    "softsign",
    "swish",
]


def relu(x: Tensor, name: str | None = None) -> Tensor:
    """max(x, 0)."""
    return _C_ops.relu(x)


def relu_(x: Tensor, name: str | None = None) -> Tensor:
    """`relu`, written into `x`."""
    return _C_ops.relu_(x)


def relu6(x: Tensor, name: str | None = None) -> Tensor:
    """x confined to [0, 6]."""
    return _C_ops.relu6(x)


def leaky_relu(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> Tensor:
    """x, times `negative_slope` where it is negative."""
    return _C_ops.leaky_relu(x, negative_slope)


def gelu(x: Tensor, approximate: bool | str = False, name: str | None = None) -> Tensor:
    """x times the normal distribution function of x; True or "tanh" chooses the approximation by tanh."""
    if isinstance(approximate, str):
        if approximate not in ("tanh", "none"):
            raise ValueError(f"approximate must be a bool, 'tanh' or 'none', not {approximate!r}")
        approximate = approximate == "tanh"
    return _C_ops.gelu(x, approximate)


def silu(x: Tensor, inplace: bool = False, name: str | None = None) -> Tensor:
    """x * sigmoid(x)."""
    # The gradient needs the old contents, which the copy keeps.
    return deliver(_C_ops.silu(_C_ops.assign(x)), x) if inplace else _C_ops.silu(x)


def swish(x: Tensor, name: str | None = None) -> Tensor:
    """The same as `silu`."""
    return _C_ops.silu(x)


def hardshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    """x where its magnitude exceeds the threshold, and 0 elsewhere."""
    return _C_ops.hardshrink(x, threshold)


def softshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    """x moved towards 0 by the threshold, but not past it."""
    return _C_ops.softshrink(x, threshold)


def hardtanh(x: Tensor, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Tensor:
    """x confined to [min, max]."""
    return _C_ops.hardtanh(x, min, max)


def hardsigmoid(x: Tensor, slope: float = 0.1666667, offset: float = 0.5, name: str | None = None) -> Tensor:
    """slope * x + offset, confined to [0, 1]."""
    return _C_ops.hardsigmoid(x, slope, offset)


def hardswish(x: Tensor, name: str | None = None) -> Tensor:
    """x * relu6(x + 3) / 6."""
    return _C_ops.hardswish(x)


def softplus(x: Tensor, beta: float = 1, threshold: float = 20, name: str | None = None) -> Tensor:
    """log(1 + exp(beta * x)) / beta, or x itself where beta * x exceeds the threshold."""
    return _C_ops.softplus(x, beta, threshold)


def softsign(x: Tensor, name: str | None = None) -> Tensor:
    """x / (1 + |x|)."""
    return _C_ops.softsign(x)


def softmax(
    x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """exp(x), scaled to sum to 1 along an axis, after a cast to `dtype`."""
    return deliver(_C_ops.softmax(x if dtype is None else _C_ops.cast(x, dtype), axis), out)


def log_softmax(x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """The logarithm of `softmax`, without its underflow."""
    return _C_ops.log_softmax(x if dtype is None else _C_ops.cast(x, dtype), axis)
