"""Batch normalisation: each channel by the batch while training, and by running statistics after `eval`."""

from typing import Any, ClassVar

from piragua import _C_ops, _core
from piragua.device.current import making_beside
from piragua.framework.dtype import get_default_dtype
from piragua.framework.param_attr import ParamAttr
from piragua.nn import functional as F
from piragua.nn.functional.norm import channel_layout
from piragua.nn.initializer import Constant
from piragua.nn.layer.layers import Layer, describe

__all__ = ["BatchNorm", "BatchNorm1D", "BatchNorm2D", "BatchNorm3D", "SyncBatchNorm"]


class _WithStatistics(Layer):
    def __init__(self, channels: int, dtype: Any, attrs: tuple[Any, Any], names: tuple[str | None, str | None]) -> None:
        # Statistics need more precision than half-precision types have.
        super().__init__(dtype="float64" if _core.to_dtype(dtype) is _core.DataType.FLOAT64 else "float32")
        self.weight = self.create_parameter([channels], attrs[0], self._dtype, default_initializer=Constant(1.0))
        self.bias = self.create_parameter([channels], attrs[1], self._dtype, is_bias=True)
        self._mean, self._variance = (
            self.create_parameter([channels], ParamAttr(name, Constant(initial), trainable=False), self._dtype)
            for name, initial in zip(names, (0.0, 1.0), strict=True)
        )


class _BatchNormBase(_WithStatistics):
    _ranks: ClassVar[tuple[int, ...]] = (2, 3, 4, 5)
    _data_formats: ClassVar[tuple[str, ...]] = ("NC", "NCL", "NLC", "NCHW", "NHWC", "NCDHW", "NDHWC")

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
        if data_format not in self._data_formats:
            raise ValueError(f"{type(self).__name__}: data_format {data_format!r} is not among {self._data_formats}")
        names = (f"{name}_mean", f"{name}_variance") if name else (None, None)
        super().__init__(num_features, get_default_dtype(), (weight_attr, bias_attr), names)
        self._num_features = num_features
        self._momentum = momentum
        self._epsilon = epsilon
        self._weight_attr = weight_attr
        self._bias_attr = bias_attr
        self._data_format = data_format
        self._use_global_stats = use_global_stats
        self._name = name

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


class BatchNorm3D(_BatchNormBase):
    """Batch normalisation of volumes."""

    _ranks = (5,)
    _data_formats = ("NCDHW", "NDHWC", "NCHW", "NHWC")

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCDHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, momentum, epsilon, weight_attr, bias_attr, data_format, use_global_stats, name)


class SyncBatchNorm(_BatchNormBase):
    """Batch normalisation over the batches of all ranks, which may differ in size. In training, all must call it."""

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, momentum, epsilon, weight_attr, bias_attr, data_format, None, name)
        # Paddle's checkpoints hold both parameters even where they were turned off.
        for member, initial in (("weight", 1.0), ("bias", 0.0)):
            if getattr(self, member) is None:
                attr = ParamAttr(initializer=Constant(initial), trainable=False)
                setattr(self, member, self.create_parameter([num_features], attr, self._dtype, member == "bias"))

    def forward(self, x: Any) -> Any:
        # Those packages import this one.
        from piragua.amp.auto_cast import casting_by
        from piragua.distributed import world

        if not self.training or not world.is_initialized():
            return super().forward(x)
        operands = (x, self._mean, self._variance, self.weight, self.bias)
        settings = (self._momentum, self._epsilon, channel_layout(self._data_format), world.resolve_group(None).handle)
        with casting_by(None):
            return _C_ops.sync_batch_norm(*operands, False, *settings)

    @classmethod
    def convert_sync_batchnorm(cls, layer: Layer) -> Layer:
        """Replaces each BatchNorm1D, 2D and 3D in `layer` by a SyncBatchNorm that has its parameters and its mode."""
        return _synchronised(layer, {})


def _synchronised(layer: Layer, done: dict[Layer, Layer]) -> Layer:
    """A layer that stands in several places has one replacement in all of them."""
    if layer in done:
        return done[layer]
    converted = layer
    if isinstance(layer, _BatchNormBase) and not isinstance(layer, SyncBatchNorm):
        with making_beside(layer._mean):
            converted = SyncBatchNorm(
                layer._num_features, layer._momentum, layer._epsilon, False, False, layer._data_format
            )
        for member in ("weight", "bias", "_mean", "_variance", "_weight_attr", "_bias_attr", "_name", "training"):
            if getattr(layer, member) is not None:
                setattr(converted, member, getattr(layer, member))
    done[layer] = converted
    for name, child in list(layer._sub_layers.items()):
        if child is not None:
            converted.add_sublayer(name, _synchronised(child, done))
    return converted


class BatchNorm(_WithStatistics):
    """Batch normalisation of an input of any rank, followed by the activation that `act` names."""

    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        param_attr: Any = None,
        bias_attr: Any = None,
        dtype: Any = "float32",
        data_layout: str = "NCHW",
        in_place: bool = False,
        moving_mean_name: str | None = None,
        moving_variance_name: str | None = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
    ) -> None:
        super().__init__(num_channels, dtype, (param_attr, bias_attr), (moving_mean_name, moving_variance_name))
        if act is not None and not hasattr(F, act):
            raise ValueError(f"BatchNorm: {act!r} is not the name of an activation")
        self._mean.do_model_average = self._variance.do_model_average = do_model_average_for_mean_and_var
        self._act = act
        self._momentum = momentum
        self._epsilon = epsilon
        self._param_attr = param_attr
        self._bias_attr = bias_attr
        self._data_layout = channel_layout(data_layout)
        self._in_place = in_place
        self._is_test = is_test
        self._use_global_stats = use_global_stats
        self._trainable_statistics = trainable_statistics
        self.training = not is_test

    def forward(self, input: Any) -> Any:
        operands = (input, self._mean, self._variance, self.weight, self.bias)
        settings = (
            self._momentum,
            self._epsilon,
            self._data_layout,
            self._use_global_stats,
            self._trainable_statistics,
        )
        result = _C_ops.batch_norm(*operands, not self.training, *settings)[0]
        return result if self._act is None else getattr(F, self._act)(result)
