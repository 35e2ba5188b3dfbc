"""Convolution layers."""

import math
from typing import Any, ClassVar

from piragua._keywords import aliases
from piragua.framework.dtype import get_default_dtype
from piragua.nn import functional as F
from piragua.nn.functional._spatial import FORMATS, Padding, PerAxis, per_axis, read_padding
from piragua.nn.initializer import Normal
from piragua.nn.layer.layers import Layer

__all__ = [
    "Conv1D",
    "Conv1DTranspose",
    "Conv1d",
    "Conv2D",
    "Conv2DTranspose",
    "Conv2d",
    "Conv3D",
    "Conv3DTranspose",
    "Conv3d",
]


class _ConvNd(Layer):
    """The settings and parameters of a convolution over `dims` spatial axes."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        transposed: bool,
        dims: int,
        stride: PerAxis = 1,
        padding: Padding = 0,
        padding_mode: str = "zeros",
        output_padding: PerAxis = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype() if dtype is None else dtype)
        kind = type(self).__name__
        if padding_mode not in ("zeros", "reflect", "replicate", "circular"):
            raise ValueError(f"{kind}: {padding_mode!r} is not a padding_mode")
        if padding_mode != "zeros" and not isinstance(padding, int):
            raise TypeError(f"{kind}: padding_mode {padding_mode!r} needs one integer as padding, not {padding!r}")
        if data_format not in FORMATS[dims]:
            raise ValueError(f"{kind}: data_format must be one of {FORMATS[dims]}, not {data_format!r}")
        if groups <= 0 or in_channels % groups or (transposed and out_channels % groups):
            raise ValueError(f"{kind}: {in_channels} and {out_channels} channels cannot be split into {groups} groups")
        if weight_attr is False:
            raise AssertionError(f"{kind}: weight_attr cannot be False")
        read_padding(padding, data_format, dims)
        self._dims = dims
        self._in_channels = in_channels
        self._out_channels = out_channels
        self._kernel_size = self._per_axis(kernel_size, "kernel_size")
        self._stride = self._per_axis(stride, "stride")
        self._padding = padding
        self._padding_mode = padding_mode
        self.output_padding = output_padding
        self._dilation = self._per_axis(dilation, "dilation")
        self._groups = groups
        self._data_format = data_format
        self._param_attr = weight_attr
        self._bias_attr = bias_attr

        channels = [in_channels, out_channels // groups] if transposed else [out_channels, in_channels // groups]
        window = max(1, in_channels * math.prod(self._kernel_size))
        initializer = None if transposed else Normal(0.0, math.sqrt(2 / window))
        self.weight = self.create_parameter(
            channels + self._kernel_size, weight_attr, dtype, default_initializer=initializer, device=device
        )
        self.bias = self.create_parameter([out_channels], bias_attr, dtype, is_bias=True, device=device)

    def _per_axis(self, setting: PerAxis, argument: str) -> list[int]:
        values = list(per_axis(setting, self._dims))
        if len(values) != self._dims:
            raise ValueError(f"{type(self).__name__}: {argument} needs one integer for each axis, but it is {setting}")
        return values

    def extra_repr(self) -> str:
        ones = [1] * self._dims
        optional = {
            "stride": (self._stride, ones),
            "padding": (self._padding, 0),
            "padding_mode": (self._padding_mode, "zeros"),
            "output_padding": (self.output_padding, 0),
            "dilation": (self._dilation, ones),
            "groups": (self._groups, 1),
        }
        changed = "".join(f"{name}={value}, " for name, (value, default) in optional.items() if value != default)
        sizes = f"{self._in_channels}, {self._out_channels}, kernel_size={self._kernel_size}"
        return f"{sizes}, {changed}data_format={self._data_format}"


class _Convolution(_ConvNd):
    _functions: ClassVar[dict[int, Any]] = {1: F.conv1d, 2: F.conv2d, 3: F.conv3d}

    @aliases(input="x")
    def forward(self, x: Any) -> Any:
        padding: Any = self._padding
        if self._padding_mode != "zeros":
            x, padding = F.pad(x, [padding] * 2 * self._dims, self._padding_mode, data_format=self._data_format), 0
        return self._functions[self._dims](
            x, self.weight, self.bias, self._stride, padding, self._dilation, self._groups, self._data_format
        )


class _TransposedConvolution(_ConvNd):
    _functions: ClassVar[dict[int, Any]] = {1: F.conv1d_transpose, 2: F.conv2d_transpose, 3: F.conv3d_transpose}

    def forward(self, x: Any, output_size: Any = None) -> Any:
        return self._functions[self._dims](
            x,
            self.weight,
            self.bias,
            self._stride,
            self._padding,
            self.output_padding if output_size is None else 0,
            groups=self._groups,
            dilation=self._dilation,
            output_size=output_size,
            data_format=self._data_format,
        )


class Conv1D(_Convolution):
    """A convolution over sequences, with a weight of shape [out_channels, in_channels / groups, *kernel_size]."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: Padding = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCL",
    ) -> None:
        geometry = (kernel_size, False, 1, stride, padding, padding_mode, 0, dilation, groups)
        attrs = (weight_attr, bias_attr if bias else False)
        super().__init__(in_channels, out_channels, *geometry, *attrs, data_format, device, dtype)


class Conv2D(_Convolution):
    """A convolution over images, with a weight of shape [out_channels, in_channels / groups, *kernel_size]."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: Padding = 0,
        dilation: PerAxis = 1,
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
        geometry = (kernel_size, False, 2, stride, padding, padding_mode, 0, dilation, groups)
        attrs = (weight_attr, bias_attr if bias else False)
        super().__init__(in_channels, out_channels, *geometry, *attrs, data_format, device, dtype)


class Conv3D(_Convolution):
    """A convolution over volumes, with a weight of shape [out_channels, in_channels / groups, *kernel_size]."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: Padding = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCDHW",
    ) -> None:
        geometry = (kernel_size, False, 3, stride, padding, padding_mode, 0, dilation, groups)
        attrs = (weight_attr, bias_attr if bias else False)
        super().__init__(in_channels, out_channels, *geometry, *attrs, data_format, device, dtype)


class Conv1DTranspose(_TransposedConvolution):
    """The adjoint of `Conv1D`, with a weight of shape [in_channels, out_channels / groups, *kernel_size]."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: Padding = 0,
        output_padding: PerAxis = 0,
        groups: int = 1,
        dilation: PerAxis = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCL",
    ) -> None:
        geometry = (kernel_size, True, 1, stride, padding, "zeros", output_padding, dilation, groups)
        super().__init__(in_channels, out_channels, *geometry, weight_attr, bias_attr, data_format)


class Conv2DTranspose(_TransposedConvolution):
    """The adjoint of `Conv2D`, with a weight of shape [in_channels, out_channels / groups, *kernel_size]."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: Padding = 0,
        output_padding: PerAxis = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
    ) -> None:
        geometry = (kernel_size, True, 2, stride, padding, "zeros", output_padding, dilation, groups)
        super().__init__(in_channels, out_channels, *geometry, weight_attr, bias_attr, data_format)


class Conv3DTranspose(_TransposedConvolution):
    """The adjoint of `Conv3D`, with a weight of shape [in_channels, out_channels / groups, *kernel_size]."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: Padding = 0,
        output_padding: PerAxis = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCDHW",
    ) -> None:
        geometry = (kernel_size, True, 3, stride, padding, "zeros", output_padding, dilation, groups)
        super().__init__(in_channels, out_channels, *geometry, weight_attr, bias_attr, data_format)


Conv1d, Conv2d, Conv3d = Conv1D, Conv2D, Conv3D
