"""First values for parameters. They are made of ordinary ops, so a startup program can hold them."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from piragua import _C_ops, tensor
from piragua._core import DataType, Tensor, Value
from piragua._missing import missing_name_hook
from piragua.autograd.grad_mode import no_grad
from piragua.device.current import making_beside
from piragua.framework.mode import in_dynamic_mode, in_startup_program, mode_guard
from piragua.tensor import linalg
from piragua.tensor.random import gaussian

__all__ = [
    "Assign",
    "Bilinear",
    "Constant",
    "Dirac",
    "KaimingNormal",
    "KaimingUniform",
    "Normal",
    "Orthogonal",
    "TruncatedNormal",
    "Uniform",
    "XavierNormal",
    "XavierUniform",
    "calculate_gain",
    "set_global_initializer",
]

_FIXED_GAINS = {
    **dict.fromkeys(["sigmoid", "linear"], 1.0),
    **{f"conv{rank}d{suffix}": 1.0 for rank in (1, 2, 3) for suffix in ("", "_transpose")},
    **{f"conv_transpose{rank}d": 1.0 for rank in (1, 2, 3)},
    "tanh": 5 / 3,
    "relu": math.sqrt(2),
    "selu": 3 / 4,
}

# For weights (False) and for biases (True).
_global_initializers: dict[bool, Callable[..., Any] | None] = {False: None, True: None}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that keeps a signal's variance through `nonlinearity`. `param` is the slope of leaky_relu."""
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _FIXED_GAINS:
        raise ValueError(f"no gain is known for {nonlinearity!r}; choose from {[*_FIXED_GAINS, 'leaky_relu']}")
    return _FIXED_GAINS[nonlinearity]


def set_global_initializer(weight_init: "Initializer | None", bias_init: "Initializer | None" = None) -> None:
    """Replaces the layers' defaults from now on; a ParamAttr still wins. None restores them."""
    for initializer in (weight_init, bias_init):
        if not isinstance(initializer, Initializer | None):
            raise TypeError(f"set_global_initializer takes initializers or None, not {type(initializer).__name__}")
    _global_initializers.update({False: weight_init, True: bias_init})


def global_initializer(is_bias: bool) -> Callable[..., Any] | None:
    return _global_initializers[bool(is_bias)]


class Initializer:
    """Called on a tensor, it fills it. Called on a persistable Value, it has the startup program do so."""

    def sample(self, shape: list[int], dtype: DataType) -> Any:
        """The contents, in the current mode. A result of another dtype is converted."""
        raise NotImplementedError(f"{type(self).__name__} must define sample or forward")

    def forward(self, param: Any, block: Any = None) -> None:
        if isinstance(param, Value):
            with in_startup_program(None if block is None else block.program):
                _C_ops.set_parameter(self.sample(param.shape, param.dtype).astype(param.dtype), param.name)
        elif isinstance(param, Tensor):
            with mode_guard(static=False), no_grad(), making_beside(param):
                param._rebind(self.sample(param.shape, param.dtype).astype(param.dtype))
        else:
            raise TypeError(f"an initializer fills a Tensor or a Value, not {type(param).__name__}")

    def __call__(self, param: Any, block: Any = None) -> None:
        self.forward(param, block)


class Constant(Initializer):
    """Every element is `value`."""

    def __init__(self, value: float = 0.0) -> None:
        self._value = value

    def sample(self, shape: list[int], dtype: DataType) -> Any:
        return tensor.full(shape, self._value, dtype)


class Assign(Initializer):
    """A copy of an array, a list or a tensor.

    As in Paddle, an eager parameter with another number of elements takes the value's shape.
    """

    def __init__(self, value: Any, name: str | None = None) -> None:
        if not isinstance(value, np.ndarray | list | tuple | Tensor):
            raise TypeError(f"Assign takes an array, a list or a Tensor, not {type(value).__name__}")
        is_bfloat = isinstance(value, Tensor) and value.dtype is DataType.BFLOAT16
        # Its numbers, which NumPy would otherwise get as bits.
        self._value = np.array(value, np.float32 if is_bfloat else None)

    def sample(self, shape: list[int], dtype: DataType) -> Any:
        if self._value.size != math.prod(shape):
            mismatch = f"Assign has a value of shape {list(self._value.shape)} for a parameter of shape {shape}"
            if not in_dynamic_mode():
                raise ValueError(mismatch)
            warnings.warn(mismatch, stacklevel=2)
            shape = list(self._value.shape)
        return tensor.to_tensor(self._value.reshape(shape), dtype=dtype)


class Uniform(Initializer):
    """Uniform from `low` up to `high`."""

    def __init__(self, low: float = -1.0, high: float = 1.0, name: str | None = None) -> None:
        if high < low:
            raise AssertionError(f"Uniform: high ({high}) is below low ({low})")
        self._low, self._high = float(low), float(high)

    def sample(self, shape: list[int], dtype: DataType) -> Any:
        if self._low == self._high:
            return tensor.full(shape, self._low, dtype)
        return tensor.uniform(shape, dtype, self._low, self._high)


class Normal(Initializer):
    """Gaussian."""

    def __init__(self, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> None:
        self._mean, self._std = mean, std

    def sample(self, shape: list[int], dtype: DataType) -> Any:
        return gaussian(shape, self._mean, self._std, dtype=dtype)


class TruncatedNormal(Initializer):
    """Gaussian, confined to [a, b]. The bounds are values, not multiples of `std`."""

    def __init__(
        self, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0, name: str | None = None
    ) -> None:
        if std <= 0 or a >= b:
            raise ValueError(f"TruncatedNormal needs std > 0 and a < b, but std={std}, a={a} and b={b}")
        self._mean, self._std, self._a, self._b = float(mean), float(std), float(a), float(b)

    def sample(self, shape: list[int], dtype: DataType) -> Any:
        return _C_ops.truncated_gaussian_random(shape, self._mean, self._std, self._a, self._b, dtype)


def fans(shape: list[int]) -> tuple[int, int]:
    """Inputs and outputs of a unit. Matrices are [in, out], but filters are [out, in, ...]."""
    if len(shape) <= 2:
        return (shape[0], shape[-1]) if shape else (1, 1)
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


class _FanScaled(Initializer):
    """Zero mean, and a deviation that depends on the shape."""

    _uniform: bool

    def _deviation(self, fan_in: float, fan_out: float) -> float:
        raise NotImplementedError

    def sample(self, shape: list[int], dtype: DataType) -> Any:
        if 0 in shape:
            return tensor.zeros(shape, dtype)
        deviation = self._deviation(*fans(shape))
        bound = math.sqrt(3) * deviation
        return (Uniform(-bound, bound) if self._uniform else Normal(0.0, deviation)).sample(shape, dtype)


class _Xavier(_FanScaled):
    def __init__(
        self, fan_in: float | None = None, fan_out: float | None = None, gain: float = 1.0, name: str | None = None
    ) -> None:
        self._fan_in, self._fan_out, self._gain = fan_in, fan_out, gain

    def _deviation(self, fan_in: float, fan_out: float) -> float:
        fan_in = fan_in if self._fan_in is None else self._fan_in
        fan_out = fan_out if self._fan_out is None else self._fan_out
        return self._gain * math.sqrt(2 / (fan_in + fan_out))


class XavierNormal(_Xavier):
    """Gaussian with the variance gain^2 * 2 / (fan_in + fan_out)."""

    _uniform = False


class XavierUniform(_Xavier):
    """Uniform with the variance gain^2 * 2 / (fan_in + fan_out)."""

    _uniform = True


class _Kaiming(_FanScaled):
    def __init__(
        self, fan_in: float | None = None, negative_slope: float = 0.0, nonlinearity: str = "relu", mode: str = "fan_in"
    ) -> None:
        if mode not in ("fan_in", "fan_out"):
            raise ValueError(f"mode must be 'fan_in' or 'fan_out', not {mode!r}")
        if mode == "fan_out" and fan_in is not None:
            raise ValueError("fan_in cannot be given when mode is 'fan_out'")
        self._fan_in, self._mode = fan_in, mode
        self._gain = calculate_gain(nonlinearity, negative_slope)

    def _deviation(self, fan_in: float, fan_out: float) -> float:
        fan_in = fan_in if self._fan_in is None else self._fan_in
        return self._gain / math.sqrt(fan_in if self._mode == "fan_in" else fan_out)


class KaimingNormal(_Kaiming):
    """Gaussian with the variance gain^2 / fan, where the gain is that of `nonlinearity`."""

    _uniform = False


class KaimingUniform(_Kaiming):
    """Uniform with the variance gain^2 / fan, where the gain is that of `nonlinearity`."""

    _uniform = True


class Orthogonal(Initializer):
    """`gain` times a random matrix with orthonormal rows or columns. The axes after the first count as one."""

    def __init__(self, gain: float = 1.0, name: str | None = None) -> None:
        self._gain = gain

    def sample(self, shape: list[int], dtype: DataType) -> Any:
        if len(shape) < 2:
            raise AssertionError(f"Orthogonal fills tensors of at least 2 axes, but the shape is {shape}")
        rows, columns = shape[0], math.prod(shape[1:])
        wide = dtype if dtype is DataType.FLOAT64 else DataType.FLOAT32
        q, r = linalg.qr(gaussian([max(rows, columns), min(rows, columns)], dtype=wide))
        # The signs that the factorization picks would bias the draw.
        q = q * tensor.sign(tensor.diagonal(r)) * self._gain
        return tensor.reshape(tensor.transpose(q, [1, 0]) if rows < columns else q, shape)


class Dirac(Initializer):
    """Filters that pass their input on, in as many channels of each group as there is room for."""

    def __init__(self, groups: int = 1, name: str | None = None) -> None:
        if not isinstance(groups, int) or groups <= 0:
            raise AssertionError(f"Dirac: groups must be a positive integer, not {groups!r}")
        self._groups = groups

    def sample(self, shape: list[int], dtype: DataType) -> Any:
        if len(shape) not in (3, 4, 5) or shape[0] % self._groups:
            raise AssertionError(f"Dirac fills 1-d, 2-d or 3-d filters in {self._groups} groups, not shape {shape}")
        filters = np.zeros(shape, np.float32)
        if filters.size:
            centre: Any = (..., *(size // 2 for size in shape[2:]))
            filters[centre] = np.tile(np.eye(shape[0] // self._groups, shape[1]), (self._groups, 1))
        return tensor.to_tensor(filters)


class Bilinear(Initializer):
    """Square filters with which a transposed convolution interpolates bilinearly."""

    def sample(self, shape: list[int], dtype: DataType) -> Any:
        if len(shape) != 4 or shape[2] != shape[3]:
            raise ValueError(f"Bilinear fills square 2-d filters, but the shape is {shape}")
        factor = max((shape[3] + 1) // 2, 1)
        profile = 1 - np.abs(np.arange(shape[3]) - (shape[3] - 1) / 2) / factor
        return tensor.to_tensor(np.broadcast_to(np.outer(profile, profile), shape).copy())


__getattr__ = missing_name_hook(__name__)
