"""Activation functions as layers."""

from typing import Any

from piragua._keywords import aliases
from piragua.framework.dtype import get_default_dtype
from piragua.nn import functional as F
from piragua.nn.initializer import Constant
from piragua.nn.layer.layers import Layer, describe, second_name

__all__ = [
    "CELU",
    "ELU",
    "GELU",
    "GLU",
    "SELU",
    "Hardshrink",
    "Hardsigmoid",
    "Hardswish",
    "Hardtanh",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "Maxout",
    "Mish",
    "PReLU",
    "RReLU",
    "ReLU",
    "ReLU6",
    "Sigmoid",
    "Silu",
    "Softmax",
    "Softmax2D",
    "Softplus",
    "Softshrink",
    "Softsign",
    "Swish",
    "Tanh",
    "Tanhshrink",
    "ThresholdedReLU",
]


class _Activation(Layer):
    """Keeps each setting as an attribute with a leading underscore, where Paddle programs look for it."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self._name = name
        self._settings: tuple[str, ...] = ()

    def _configure(self, **settings: Any) -> None:
        self._settings = tuple(settings)
        for setting, value in settings.items():
            setattr(self, "_" + setting, value)

    def extra_repr(self) -> str:
        return describe(self, *self._settings)


class ReLU(_Activation):
    """max(x, 0)."""

    def forward(self, x: Any) -> Any:
        return F.relu(x)


class ReLU6(_Activation):
    """x, clamped to [0, 6]."""

    def forward(self, x: Any) -> Any:
        return F.relu6(x)


class LeakyReLU(_Activation):
    """x where it is positive, else negative_slope * x."""

    def __init__(self, negative_slope: float = 0.01, name: str | None = None) -> None:
        super().__init__(name)
        self._configure(negative_slope=negative_slope)

    def forward(self, x: Any) -> Any:
        return F.leaky_relu(x, self._negative_slope)


class GELU(_Activation):
    """x times the standard normal distribution function of x, or its approximation by tanh."""

    def __init__(self, approximate: bool | str = False, name: str | None = None) -> None:
        super().__init__(name)
        self._configure(approximate=approximate)

    def forward(self, x: Any) -> Any:
        return F.gelu(x, self._approximate)


class Silu(_Activation):
    """x * sigmoid(x)."""

    def __init__(self, inplace: bool = False, name: str | None = None) -> None:
        super().__init__(name)
        self._configure(inplace=inplace)

    def forward(self, x: Any) -> Any:
        return F.silu(x, self._inplace)


class Tanh(_Activation):
    """The hyperbolic tangent."""

    def forward(self, x: Any) -> Any:
        return F.tanh(x)


class Sigmoid(_Activation):
    """1 / (1 + exp(-x))."""

    def forward(self, x: Any) -> Any:
        return F.sigmoid(x)


class Softmax(_Activation):
    """exp(x), scaled to sum to 1 along `axis`."""

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name)
        self._configure(axis=axis)

    def forward(self, x: Any) -> Any:
        return F.softmax(x, self._axis)


class LogSoftmax(_Activation):
    """The logarithm of softmax."""

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name)
        self._configure(axis=axis)

    def forward(self, x: Any) -> Any:
        return F.log_softmax(x, self._axis)


class Hardshrink(_Activation):
    """x where its magnitude exceeds `threshold`, else 0."""

    lambd = second_name("_threshold")

    @aliases(lambd="threshold")
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(name)
        self._configure(threshold=threshold)

    @aliases(input="x")
    def forward(self, x: Any) -> Any:
        return F.hardshrink(x, self._threshold)


class Softshrink(_Activation):
    """x, moved towards 0 by at most `threshold`."""

    lambd = second_name("_threshold")

    @aliases(lambd="threshold")
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(name)
        self._configure(threshold=threshold)

    @aliases(input="x")
    def forward(self, x: Any) -> Any:
        return F.softshrink(x, self._threshold)


class Hardtanh(_Activation):
    """x, clamped to [min, max]."""

    def __init__(self, min: float = -1.0, max: float = 1.0, name: str | None = None) -> None:
        super().__init__(name)
        self._configure(min=min, max=max)

    def forward(self, x: Any) -> Any:
        return F.hardtanh(x, self._min, self._max)


class Hardsigmoid(_Activation):
    """x / 6 + 1 / 2, clamped to [0, 1]."""

    def forward(self, x: Any) -> Any:
        return F.hardsigmoid(x)


class Hardswish(_Activation):
    """x * relu6(x + 3) / 6."""

    def forward(self, x: Any) -> Any:
        return F.hardswish(x)


class Softplus(_Activation):
    """log(1 + exp(beta * x)) / beta, or x itself where beta * x exceeds `threshold`."""

    def __init__(self, beta: float = 1, threshold: float = 20, name: str | None = None) -> None:
        super().__init__(name)
        self._configure(beta=beta, threshold=threshold)

    def forward(self, x: Any) -> Any:
        return F.softplus(x, self._beta, self._threshold)


class Softsign(_Activation):
    """x / (1 + abs(x))."""

    def forward(self, x: Any) -> Any:
        return F.softsign(x)


class ELU(_Activation):
    """x where it is positive, else alpha * (exp(x) - 1)."""

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(name)
        self._configure(alpha=alpha)

    def forward(self, x: Any) -> Any:
        return F.elu(x, self._alpha)


class CELU(_Activation):
    """x where it is positive, else alpha * (exp(x / alpha) - 1)."""

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(name)
        self._configure(alpha=alpha)

    def forward(self, x: Any) -> Any:
        return F.celu(x, self._alpha)


class SELU(_Activation):
    """scale * elu(x, alpha)."""

    def __init__(
        self, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772, name: str | None = None
    ) -> None:
        super().__init__(name)
        self._configure(scale=scale, alpha=alpha)

    def forward(self, x: Any) -> Any:
        return F.selu(x, self._scale, self._alpha)


class Swish(_Activation):
    """x * sigmoid(x)."""

    def forward(self, x: Any) -> Any:
        return F.swish(x)


class Mish(_Activation):
    """x * tanh(softplus(x))."""

    def forward(self, x: Any) -> Any:
        return F.mish(x)


class LogSigmoid(_Activation):
    """The logarithm of the sigmoid."""

    def forward(self, x: Any) -> Any:
        return F.log_sigmoid(x)


class Tanhshrink(_Activation):
    """x - tanh(x)."""

    def forward(self, x: Any) -> Any:
        return F.tanhshrink(x)


class ThresholdedReLU(_Activation):
    """x where it exceeds `threshold`, else `value`."""

    def __init__(self, threshold: float = 1.0, value: float = 0.0, name: str | None = None) -> None:
        super().__init__(name)
        self._configure(threshold=threshold, value=value)

    def forward(self, x: Any) -> Any:
        return F.thresholded_relu(x, self._threshold, self._value)


class RReLU(_Activation):
    """A leaky ReLU whose slopes are drawn from [lower, upper] while training."""

    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3, name: str | None = None) -> None:
        super().__init__(name)
        self._configure(lower=lower, upper=upper)

    def forward(self, x: Any) -> Any:
        return F.rrelu(x, self._lower, self._upper, self.training)


class Maxout(_Activation):
    """The largest of each `groups` neighbouring channels."""

    def __init__(self, groups: int, axis: int = 1, name: str | None = None) -> None:
        super().__init__(name)
        self._configure(groups=groups, axis=axis)

    def forward(self, x: Any) -> Any:
        return F.maxout(x, self._groups, self._axis)


class GLU(_Activation):
    """The first half of an axis, times the sigmoid of its second half."""

    dim = second_name("_axis")

    @aliases(dim="axis")
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name)
        self._configure(axis=axis)

    @aliases(input="x")
    def forward(self, x: Any) -> Any:
        return F.glu(x, self._axis)


class Softmax2D(_Activation):
    """Softmax over the channels of [C, H, W] or [N, C, H, W]."""

    def forward(self, x: Any) -> Any:
        if x.ndim not in (3, 4):
            raise AssertionError(f"Softmax2D takes an input of 3 or 4 axes, but its shape is {x.shape}")
        return F.softmax(x, -3)


class PReLU(_Activation):
    """A leaky ReLU that learns its slope: one in all, or one for each channel."""

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        weight_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self._configure(num_parameters=num_parameters, data_format=data_format, init=init, dtype=get_default_dtype())
        self._weight = self.create_parameter([num_parameters], weight_attr, default_initializer=Constant(init))

    def forward(self, x: Any) -> Any:
        return F.prelu(x, self._weight, self._data_format)
