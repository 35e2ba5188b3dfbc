"""Convolution layers."""

import math
from collections.abc import Sequence
from typing import Any

from piragua.framework.dtype import get_default_dtype
from piragua.nn import functional as F
from piragua.nn.initializer import Normal
from piragua.nn.layer.layers import Layer, describe

__all__ = ["Conv2D"]


def _per_axis(setting: int | Sequence[int], argument: str) -> list[int]:
    values = list(setting) if isinstance(setting, Sequence) else [setting, setting]
    if len(values) != 2:
        raise ValueError(f"Conv2D: {argument} must be one integer or two, not {setting}")
    return values


class Conv2D(Layer):
    """A convolution over images, with a weight of shape [out_channels, in_channels / groups, *kernel_size]."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] = 1,
        padding: Any = 0,
        dilation: int | Sequence[int] = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
    ) -> None:
        super().__init__(dtype=get_default_dtype() if dtype is None else dtype)
        if padding_mode not in ("zeros", "reflect", "replicate", "circular"):
            raise ValueError(f"Conv2D: {padding_mode!r} is not a padding_mode")
        if padding_mode != "zeros" and not isinstance(padding, int):
            raise TypeError(f"Conv2D: padding_mode {padding_mode!r} needs one integer as padding, not {padding!r}")
        if data_format not in ("NCHW", "NHWC"):
            raise ValueError(f"Conv2D: data_format must be 'NCHW' or 'NHWC', not {data_format!r}")
        if groups <= 0 or in_channels % groups:
            raise ValueError(f"Conv2D: {in_channels} input channels cannot be split into {groups} groups")
        if weight_attr is False:
            raise AssertionError("Conv2D: weight_attr cannot be False")
        self._in_channels = in_channels
        self._out_channels = out_channels
        self._kernel_size = _per_axis(kernel_size, "kernel_size")
        self._stride = _per_axis(stride, "stride")
        self._padding = padding
        self._padding_mode = padding_mode
        self._dilation = _per_axis(dilation, "dilation")
        self._groups = groups
        self._data_format = data_format

        window = max(1, in_channels * math.prod(self._kernel_size))
        shape = [out_channels, in_channels // groups, *self._kernel_size]
        self.weight = self.create_parameter(
            shape, weight_attr, dtype, default_initializer=Normal(0.0, math.sqrt(2 / window)), device=device
        )
        self.bias = self.create_parameter([out_channels], bias_attr if bias else False, dtype, is_bias=True)

    def forward(self, x: Any) -> Any:
        padding = self._padding
        if self._padding_mode != "zeros":
            x, padding = F.pad(x, [padding] * 4, self._padding_mode, data_format=self._data_format), 0
        return F.conv2d(
            x, self.weight, self.bias, self._stride, padding, self._dilation, self._groups, self._data_format
        )

    def extra_repr(self) -> str:
        defaults = {"stride": [1, 1], "padding": 0, "padding_mode": "zeros", "dilation": [1, 1], "groups": 1}
        changed = [setting for setting, default in defaults.items() if getattr(self, "_" + setting) != default]
        return f"{self._in_channels}, {self._out_channels}, {describe(self, 'kernel_size', *changed, 'data_format')}"
