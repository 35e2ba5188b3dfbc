"""The block that the mobile networks are made of."""

from collections.abc import Callable, Sequence
from typing import Any

from piragua import nn


class ConvNormActivation(nn.Sequential):
    """A convolution and, unless they are None, a normalization and an activation. By default it pads to fit."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any = 3,
        stride: int | Sequence[int] = 1,
        padding: Any = None,
        groups: int = 1,
        norm_layer: Callable[..., nn.Layer] | None = nn.BatchNorm2D,
        activation_layer: Callable[..., nn.Layer] | None = nn.ReLU,
        dilation: int = 1,
        bias: bool | None = None,
    ) -> None:
        if padding is None:
            padding = (kernel_size - 1) // 2 * dilation
        has_bias = norm_layer is None if bias is None else bias
        super().__init__(
            nn.Conv2D(in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias_attr=has_bias),
            *([] if norm_layer is None else [norm_layer(out_channels)]),
            *([] if activation_layer is None else [activation_layer()]),
        )
