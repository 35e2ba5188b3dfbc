"""Normalisation layers."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from piragua.framework.dtype import get_default_dtype
from piragua.framework.param_attr import ParamAttr
from piragua.nn import functional as F
from piragua.nn.initializer import Constant
from piragua.nn.layer.layers import Layer, describe

__all__ = ["BatchNorm1D", "BatchNorm2D", "LayerNorm"]


class _BatchNormBase(Layer):
    """Normalises each channel: by the batch while training, and by running statistics after `eval`."""

    _ranks: ClassVar[tuple[int, ...]]
    _data_formats: ClassVar[tuple[str, ...]]

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        # Statistics need more precision than half-precision types have.
        super().__init__(dtype="float64" if get_default_dtype() == "float64" else "float32")
        if data_format not in self._data_formats:
            raise ValueError(f"{type(self).__name__}: data_format {data_format!r} is not among {self._data_formats}")
        self._num_features = num_features
        self._momentum = momentum
        self._epsilon = epsilon
        self._data_format = data_format
        self._use_global_stats = use_global_stats
        self._name = name
        self.weight = self.create_parameter([num_features], weight_attr, self._dtype, default_initializer=Constant(1.0))
        self.bias = self.create_parameter([num_features], bias_attr, self._dtype, is_bias=True)
        self._mean = self._create_statistic("mean", 0.0)
        self._variance = self._create_statistic("variance", 1.0)

    def _create_statistic(self, statistic: str, initial: float) -> Any:
        attr = ParamAttr(f"{self._name}_{statistic}" if self._name else None, Constant(initial), trainable=False)
        return self.create_parameter([self._num_features], attr, self._dtype)

    def forward(self, input: Any) -> Any:
        if input.ndim not in self._ranks:
            ranks = " or ".join(map(str, self._ranks))
            raise ValueError(f"{type(self).__name__} takes an input of rank {ranks}, but its shape is {input.shape}")
        return F.batch_norm(
            input,
            self._mean,
            self._variance,
            self.weight,
            self.bias,
            self.training,
            self._momentum,
            self._epsilon,
            self._data_format,
            self._use_global_stats,
        )

    def extra_repr(self) -> str:
        layout = () if self._data_format == "NCHW" else ("data_format",)
        return describe(self, "num_features", "momentum", "epsilon", *layout)


class BatchNorm1D(_BatchNormBase):
    """Batch normalisation of [N, C] features or of sequences."""

    _ranks = (2, 3)
    _data_formats = ("NC", "NCL", "NLC", "NCHW", "NHWC")

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCL",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, momentum, epsilon, weight_attr, bias_attr, data_format, use_global_stats, name)


class BatchNorm2D(_BatchNormBase):
    """Batch normalisation of images."""

    _ranks = (4,)
    _data_formats = ("NCHW", "NHWC")


class LayerNorm(Layer):
    """Normalises each sample over its last axes, whose sizes are `normalized_shape`."""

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
            flat, bias_attr if elementwise_affine and bias else False, dtype, is_bias=True
        )

    def forward(self, input: Any) -> Any:
        return F.layer_norm(input, self._normalized_shape, self.weight, self.bias, self._epsilon)

    def extra_repr(self) -> str:
        return describe(self, "normalized_shape", "epsilon")
