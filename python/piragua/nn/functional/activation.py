"""Activation functions."""

from collections.abc import Callable
from typing import Any

from piragua import _C_ops, tensor
from piragua._keywords import aliases
from piragua._typing import DTypeLike, Tensor
from piragua.tensor._arguments import deliver

__all__ = [
    "celu",
    "elu",
    "elu_",
    "gelu",
    "glu",
    "gumbel_softmax",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hardtanh_",
    "leaky_relu",
    "leaky_relu_",
    "log_sigmoid",
    "log_softmax",
    "maxout",
    "mish",
    "prelu",
    "relu",
    "relu6",
    "relu_",
    "rrelu",
    "selu",
    "silu",
    "softmax",
    "softmax_",
    "softplus",
    "softshrink",
    "softsign",
    "swiglu",
    "swish",
    "tanhshrink",
    "thresholded_relu",
    "thresholded_relu_",
]


def _overwrite(x: Tensor, function: Callable[..., Tensor], *settings: Any) -> Tensor:
    # The gradient needs the old contents, which the copy keeps.
    return deliver(function(x if x.stop_gradient else _C_ops.assign(x), *settings), x)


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


def leaky_relu_(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> Tensor:
    """`leaky_relu`, written into `x`."""
    return _overwrite(x, leaky_relu, negative_slope)


def prelu(x: Tensor, weight: Tensor, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """x, times `weight` where it is not positive. There is one weight, or one for each channel."""
    if weight.ndim > 1:
        raise AssertionError(f"prelu: the weight must be 0-d or 1-d, but its shape is {weight.shape}")
    if weight.shape in ([], [1]):
        return _C_ops.prelu(x, weight, "NCHW", "all")
    if data_format not in ("NC", "NCL", "NCHW", "NCDHW", "NLC", "NHWC", "NDHWC"):
        raise ValueError(f"prelu: {data_format!r} is not a data format such as 'NCHW' or 'NLC'")
    channels_first = data_format[1] == "C"
    if x.ndim < 2 or (-1 not in (sizes := {x.shape[1 if channels_first else -1], *weight.shape}) and len(sizes) > 1):
        raise AssertionError(f"prelu: {weight.shape[0]} weights do not suit {data_format} channels of shape {x.shape}")
    return _C_ops.prelu(x, weight, "NCHW" if channels_first else "NHWC", "channel")


def rrelu(
    x: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = True, name: str | None = None
) -> Tensor:
    """`leaky_relu` with slopes drawn from [lower, upper] in training, and with their mean otherwise."""
    return _C_ops.rrelu(x, lower, upper, not training)


def thresholded_relu(x: Tensor, threshold: float = 1.0, value: float = 0.0, name: str | None = None) -> Tensor:
    """x where it exceeds the threshold, and `value` elsewhere."""
    return _C_ops.thresholded_relu(x, threshold, value)


def thresholded_relu_(x: Tensor, threshold: float = 1.0, value: float = 0.0, name: str | None = None) -> Tensor:
    """`thresholded_relu`, written into `x`."""
    return _overwrite(x, thresholded_relu, threshold, value)


def elu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """x where it is positive, and alpha * (exp(x) - 1) elsewhere."""
    return _C_ops.elu(x, alpha)


def elu_(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """`elu`, written into `x`."""
    return _overwrite(x, elu, alpha)


def celu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """x where it is positive, and alpha * (exp(x / alpha) - 1) elsewhere."""
    if alpha == 0:
        raise ZeroDivisionError("celu: alpha must not be zero")
    return _C_ops.celu(x, alpha)


def selu(
    x: Tensor, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772, name: str | None = None
) -> Tensor:
    """scale * elu(x, alpha). The defaults keep a mean of 0 and a variance of 1."""
    if scale <= 1 or alpha < 0:
        raise ValueError(f"selu needs scale > 1 and alpha >= 0, but they are {scale} and {alpha}")
    return _C_ops.selu(x, scale, alpha)


@aliases(input="x")
def gelu(x: Tensor, approximate: bool | str = False, name: str | None = None) -> Tensor:
    """x times the normal distribution function of x; True or "tanh" chooses the approximation by tanh."""
    if isinstance(approximate, str):
        if approximate not in ("tanh", "none"):
            raise ValueError(f"approximate must be a bool, 'tanh' or 'none', not {approximate!r}")
        approximate = approximate == "tanh"
    return _C_ops.gelu(x, approximate)


@aliases(input="x")
def silu(x: Tensor, inplace: bool = False, name: str | None = None) -> Tensor:
    """x * sigmoid(x)."""
    return _overwrite(x, _C_ops.silu) if inplace else _C_ops.silu(x)


def swish(x: Tensor, name: str | None = None) -> Tensor:
    """The same as `silu`."""
    return _C_ops.swish(x)


def mish(x: Tensor, name: str | None = None) -> Tensor:
    """x * tanh(softplus(x))."""
    return _C_ops.mish(x)


@aliases(input="x")
def log_sigmoid(x: Tensor, name: str | None = None) -> Tensor:
    """The logarithm of `sigmoid`, without its underflow."""
    return _C_ops.logsigmoid(x)


def tanhshrink(x: Tensor, name: str | None = None) -> Tensor:
    """x - tanh(x)."""
    return _C_ops.tanh_shrink(x)


@aliases(input="x", lambd="threshold")
def hardshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    """x where its magnitude exceeds the threshold, and 0 elsewhere."""
    return _C_ops.hardshrink(x, threshold)


@aliases(input="x", lambd="threshold")
def softshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    """x moved towards 0 by the threshold, but not past it."""
    return _C_ops.softshrink(x, threshold)


def hardtanh(x: Tensor, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Tensor:
    """x confined to [min, max]."""
    return _C_ops.hardtanh(x, min, max)


def hardtanh_(x: Tensor, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Tensor:
    """`hardtanh`, written into `x`."""
    return _overwrite(x, hardtanh, min, max)


def hardsigmoid(x: Tensor, slope: float = 0.1666667, offset: float = 0.5, name: str | None = None) -> Tensor:
    """slope * x + offset, confined to [0, 1]."""
    return _C_ops.hardsigmoid(x, slope, offset)


def hardswish(x: Tensor, name: str | None = None) -> Tensor:
    """x * relu6(x + 3) / 6."""
    return _C_ops.hardswish(x)


@aliases(input="x")
def softplus(x: Tensor, beta: float = 1, threshold: float = 20, name: str | None = None) -> Tensor:
    """log(1 + exp(beta * x)) / beta, or x itself where beta * x exceeds the threshold."""
    return _C_ops.softplus(x, beta, threshold)


def softsign(x: Tensor, name: str | None = None) -> Tensor:
    """x / (1 + |x|)."""
    return _C_ops.softsign(x)


@aliases(input="x", dim="axis")
def softmax(
    x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """exp(x), scaled to sum to 1 along an axis, after a cast to `dtype`."""
    return deliver(_C_ops.softmax(x if dtype is None else _C_ops.cast(x, dtype), axis), out)


@aliases(input="x", dim="axis")
def log_softmax(x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """The logarithm of `softmax`, without its underflow."""
    return _C_ops.log_softmax(x if dtype is None else _C_ops.cast(x, dtype), axis)


def softmax_(x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """`softmax`, written into `x`. With a `dtype`, it is written into the converted copy instead."""
    return softmax(x, axis, dtype, out=x if dtype is None else None)


def gumbel_softmax(
    x: Tensor, temperature: float = 1.0, hard: bool = False, axis: int = -1, name: str | None = None
) -> Tensor:
    """A differentiable draw from the classes whose logits are x. A `hard` one is one-hot, with the soft gradient."""
    return _C_ops.gumbel_softmax(x, temperature, hard, axis)


def maxout(x: Tensor, groups: int, axis: int = 1, name: str | None = None) -> Tensor:
    """The largest of each `groups` neighbouring channels of an image."""
    return _C_ops.maxout(x, groups, axis)


@aliases(input="x", dim="axis")
def glu(x: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    """The first half of an axis, times the sigmoid of its second half."""
    values, gates = tensor.split(x, 2, axis)
    return values * tensor.sigmoid(gates)


def swiglu(x: Tensor, y: Tensor | None = None, name: str | None = None) -> Tensor:
    """silu(x) * y. Without `y`, the two are the halves of the last axis of `x`."""
    return _C_ops.swiglu(x, y)
