"""Normalisation that keeps no running statistics."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from piragua import _C_ops
from piragua._keywords import aliases
from piragua.framework.dtype import get_default_dtype
from piragua.framework.param_attr import ParamAttr
from piragua.nn import functional as F
from piragua.nn.functional.norm import channel_layout
from piragua.nn.initializer import Constant, Normal
from piragua.nn.layer.layers import Layer, describe

__all__ = [
    "GroupNorm",
    "InstanceNorm1D",
    "InstanceNorm2D",
    "InstanceNorm3D",
    "LayerNorm",
    "LocalResponseNorm",
    "SpectralNorm",
]


class LayerNorm(Layer):
    """Normalises each sample over its last axes, whose sizes are `normalized_shape`."""

    @aliases(eps="epsilon")
    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        epsilon: float = 1e-5,
        *,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype() if dtype is None else dtype)
        sizes = list(normalized_shape) if isinstance(normalized_shape, Sequence) else [normalized_shape]
        self._normalized_shape = sizes
        self._epsilon = epsilon
        flat = [math.prod(sizes)]
        self.weight = self.create_parameter(
            flat, weight_attr if elementwise_affine else False, dtype, default_initializer=Constant(1.0), device=device
        )
        self.bias = self.create_parameter(
            flat, bias_attr if elementwise_affine and bias else False, dtype, is_bias=True, device=device
        )

    def forward(self, input: Any) -> Any:
        return F.layer_norm(input, self._normalized_shape, self.weight, self.bias, self._epsilon)

    def extra_repr(self) -> str:
        return describe(self, "normalized_shape", "epsilon")


class GroupNorm(Layer):
    """Normalises each of `num_groups` groups of channels of each sample."""

    @aliases(eps="epsilon")
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        epsilon: float = 1e-5,
        *,
        affine: bool = True,
        device: Any = None,
        dtype: Any = None,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype() if dtype is None else dtype)
        self._num_groups = num_groups
        self._num_channels = num_channels
        self._epsilon = epsilon
        self._data_format = channel_layout(data_format)
        self._weight_attr = weight_attr if affine else False
        self._bias_attr = bias_attr if affine else False
        self.weight = self.create_parameter(
            [num_channels], self._weight_attr, dtype, default_initializer=Constant(1.0), device=device
        )
        self.bias = self.create_parameter([num_channels], self._bias_attr, dtype, is_bias=True, device=device)
        for parameter, attr in ((self.weight, self._weight_attr), (self.bias, self._bias_attr)):
            if getattr(attr, "learning_rate", None) == 0:
                parameter.stop_gradient = True

    def forward(self, input: Any) -> Any:
        return F.group_norm(input, self._num_groups, self._epsilon, self.weight, self.bias, self._data_format)

    def extra_repr(self) -> str:
        return describe(self, "num_groups", "num_channels", "epsilon")


class _InstanceNormBase(Layer):
    _ranks: ClassVar[tuple[int, ...]]

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        if (weight_attr is False) != (bias_attr is False):
            raise AssertionError(f"{type(self).__name__}: weight_attr and bias_attr can only be False together")
        self._num_features = num_features
        self._epsilon = epsilon
        self._momentum = momentum
        self._data_format = channel_layout(data_format)
        self.scale = self.create_parameter([num_features], weight_attr, default_initializer=Constant(1.0))
        self.bias = self.create_parameter([num_features], bias_attr, is_bias=True)

    def forward(self, input: Any) -> Any:
        if input.ndim not in self._ranks:
            ranks = " or ".join(map(str, self._ranks))
            raise ValueError(f"{type(self).__name__} takes an input of rank {ranks}, but its shape is {input.shape}")
        return F.instance_norm(
            input, weight=self.scale, bias=self.bias, eps=self._epsilon, data_format=self._data_format
        )

    def extra_repr(self) -> str:
        return describe(self, "num_features", "epsilon")


class InstanceNorm1D(_InstanceNormBase):
    """Normalises each channel of each sequence."""

    _ranks = (2, 3)

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, epsilon, momentum, weight_attr, bias_attr, data_format, name)


class InstanceNorm2D(_InstanceNormBase):
    """Normalises each channel of each image."""

    _ranks = (4,)


class InstanceNorm3D(_InstanceNormBase):
    """Normalises each channel of each volume."""

    _ranks = (5,)

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, epsilon, momentum, weight_attr, bias_attr, data_format, name)


class LocalResponseNorm(Layer):
    """x / (k + alpha * m)^beta, where m is the mean square of the `size` channels around each element."""

    def __init__(
        self,
        size: int,
        alpha: float = 1e-4,
        beta: float = 0.75,
        k: float = 1.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.size = size
        self.alpha = alpha
        self.beta = beta
        self.k = k
        self.data_format = data_format
        self.name = name

    def forward(self, input: Any) -> Any:
        return F.local_response_norm(input, self.size, self.alpha, self.beta, self.k, self.data_format)

    def extra_repr(self) -> str:
        layout = "" if self.data_format == "NCHW" else f", data_format={self.data_format}"
        name = "" if self.name is None else f", name={self.name}"
        return f"size={self.size}, alpha={self.alpha}, beta={self.beta}, k={self.k}{layout}{name}"


class SpectralNorm(Layer):
    """Divides a weight by its largest singular value, as estimated by `power_iters` steps from fixed random vectors."""

    def __init__(
        self,
        weight_shape: Sequence[int],
        dim: int = 0,
        power_iters: int = 1,
        eps: float = 1e-12,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._weight_shape = list(weight_shape)
        if math.prod(self._weight_shape) <= 0 or dim >= len(self._weight_shape):
            raise AssertionError(f"SpectralNorm needs positive sizes and an axis of them, not {weight_shape} and {dim}")
        self._dim = dim
        self._power_iters = power_iters
        self._eps = eps
        rows = self._weight_shape[dim]
        self.weight_u, self.weight_v = (
            self.create_parameter([length], ParamAttr(initializer=Normal(0.0, 1.0), trainable=False), dtype)
            for length in (rows, math.prod(self._weight_shape) // rows)
        )

    def forward(self, x: Any) -> Any:
        return _C_ops.spectral_norm(x, self.weight_u, self.weight_v, self._dim, self._power_iters, self._eps)
