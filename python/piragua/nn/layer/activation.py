"""Activation functions as layers."""

from typing import Any

from piragua.nn import functional as F
from piragua.nn.layer.layers import Layer, describe

__all__ = [
    "GELU",
    "Hardshrink",
    "Hardsigmoid",
    "Hardswish",
    "Hardtanh",
    "LeakyReLU",
    "LogSoftmax",
    "ReLU",
    "ReLU6",
    "Sigmoid",
    "Silu",
    "Softmax",
    "Softplus",
    "Softshrink",
    "Softsign",
    "Tanh",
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

    def __init__(self, approximate: bool = False, name: str | None = None) -> None:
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

    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(name)
        self._configure(threshold=threshold)

    def forward(self, x: Any) -> Any:
        return F.hardshrink(x, self._threshold)


class Softshrink(_Activation):
    """x, moved towards 0 by at most `threshold`."""

    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(name)
        self._configure(threshold=threshold)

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
