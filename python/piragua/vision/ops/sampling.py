"""Layers and ops that read an image between its pixels."""

import math
from collections.abc import Sequence
from typing import Any

from piragua import _C_ops, nn
from piragua._typing import Tensor
from piragua.utils import convert_to_list

__all__ = ["DeformConv2D", "RoIAlign", "deform_conv2d", "roi_align"]

Pair = int | Sequence[int]


def roi_align(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: Pair,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = True,
    name: str | None = None,
) -> Tensor:
    """Cuts each box into bins, and averages bilinear samples in each. Image `i` has `boxes_num[i]` of the boxes."""
    if boxes_num is None:
        raise AssertionError("roi_align needs boxes_num, the number of boxes in each image")
    size = convert_to_list(output_size, 2, "output_size")
    return _C_ops.roi_align(x, boxes, boxes_num, *size, spatial_scale, sampling_ratio, aligned)


class RoIAlign(nn.Layer):
    """`roi_align` as a layer."""

    def __init__(self, output_size: Pair, spatial_scale: float = 1.0) -> None:
        super().__init__()
        self._output_size = output_size
        self._spatial_scale = spatial_scale

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor, aligned: bool = True) -> Tensor:
        return roi_align(x, boxes, boxes_num, self._output_size, self._spatial_scale, aligned=aligned)


def deform_conv2d(
    x: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    deformable_groups: int = 1,
    groups: int = 1,
    mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """A convolution whose taps are moved by `offset`, as (y, x) pairs, and scaled by `mask`."""
    named = {"stride": stride, "padding": padding, "dilation": dilation}
    pairs = [convert_to_list(value, 2, label) for label, value in named.items()]
    result = _C_ops.deformable_conv(x, offset, weight, mask, *pairs, deformable_groups, groups, 1)
    return result if bias is None else result + bias.astype(result.dtype).reshape([-1, 1, 1])


class DeformConv2D(nn.Layer):
    """`deform_conv2d` with its own weight and bias."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Pair = 0,
        dilation: Pair = 1,
        deformable_groups: int = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__()
        if weight_attr is False:
            raise AssertionError("a convolution needs a weight, so weight_attr cannot be False")
        if in_channels % groups:
            raise ValueError(f"{in_channels} channels cannot be divided into {groups} groups")
        self._in_channels = in_channels
        self._out_channels = out_channels
        self._kernel_size = convert_to_list(kernel_size, 2, "kernel_size")
        self._stride = convert_to_list(stride, 2, "stride")
        self._padding = convert_to_list(padding, 2, "padding")
        self._dilation = convert_to_list(dilation, 2, "dilation")
        self._deformable_groups = deformable_groups
        self._groups = groups
        spread = math.sqrt(2 / (math.prod(self._kernel_size) * in_channels))
        self.weight = self.create_parameter(
            [out_channels, in_channels // groups, *self._kernel_size],
            weight_attr,
            default_initializer=nn.initializer.Normal(0.0, spread),
        )
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)

    def forward(self, x: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        geometry = (self._stride, self._padding, self._dilation)
        return deform_conv2d(x, offset, self.weight, self.bias, *geometry, self._deformable_groups, self._groups, mask)
