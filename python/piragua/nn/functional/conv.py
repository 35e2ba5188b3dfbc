"""Convolution and its transpose, whose weights are [inputs, outputs / groups, *kernel]."""

from typing import Any

from piragua import _C_ops
from piragua._keywords import aliases
from piragua._typing import ShapeLike, Tensor
from piragua.nn.functional._spatial import (
    AsImages,
    Padding,
    PerAxis,
    check_format,
    per_axis,
    read_padding,
    with_height,
)

__all__ = ["conv1d", "conv1d_transpose", "conv2d", "conv2d_transpose", "conv3d", "conv3d_transpose"]


@aliases(input="x")
def conv1d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """Correlates sequences with a weight of shape [outputs, inputs / groups, length]."""
    images = AsImages(data_format)
    geometry = (with_height(stride), images.padding(padding), with_height(dilation))
    return images.leave(conv2d(images.enter(x), AsImages().enter(weight), bias, *geometry, groups, images.format))


@aliases(input="x")
def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Correlates images with a weight of shape [outputs, inputs / groups, height, width]."""
    amounts, algorithm = read_padding(padding, data_format, 2)
    strides, dilations = per_axis(stride, 2), per_axis(dilation, 2)
    return _C_ops.conv2d(x, weight, strides, amounts, algorithm, dilations, groups, data_format, bias)


@aliases(input="x")
def conv3d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """Correlates volumes with a weight of shape [outputs, inputs / groups, depth, height, width]."""
    amounts, algorithm = read_padding(padding, check_format(data_format, 3), 3)
    strides, dilations = per_axis(stride, 3), per_axis(dilation, 3)
    return _C_ops.conv3d(x, weight, strides, amounts, algorithm, groups, dilations, data_format, bias)


def _output_settings(output_padding: PerAxis, output_size: Any, rank: int) -> tuple[Any, Any]:
    extra = per_axis(output_padding, rank)
    if output_size is None:
        return extra if any(extra) else (), ()
    if any(extra):
        raise ValueError("a transposed convolution takes output_size or output_padding, not both")
    is_list = isinstance(output_size, Tensor) and list(output_size.shape) not in ([], [1])
    return (), output_size if is_list else per_axis(output_size, rank)


def conv1d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    output_padding: PerAxis = 0,
    groups: int = 1,
    dilation: PerAxis = 1,
    output_size: ShapeLike | None = None,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """The adjoint of `conv1d`. `output_size` or `output_padding` picks among the lengths that a stride allows."""
    images = AsImages(data_format)
    filters = AsImages().enter(weight)
    geometry = (with_height(stride), images.padding(padding), with_height(output_padding, 0), with_height(dilation))
    size = with_height(output_size)
    return images.leave(conv2d_transpose(images.enter(x), filters, bias, *geometry, groups, size, images.format))


def conv2d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    output_padding: PerAxis = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    output_size: ShapeLike | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """The adjoint of `conv2d`. `output_size` or `output_padding` picks among the sizes that a stride allows."""
    amounts, algorithm = read_padding(padding, data_format, 2)
    geometry = (per_axis(stride, 2), amounts, *_output_settings(output_padding, output_size, 2), algorithm)
    return _C_ops.conv2d_transpose(x, weight, *geometry, groups, per_axis(dilation, 2), data_format, bias)


def conv3d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    output_padding: PerAxis = 0,
    groups: int = 1,
    dilation: PerAxis = 1,
    output_size: ShapeLike | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """The adjoint of `conv3d`. `output_size` or `output_padding` picks among the sizes that a stride allows."""
    amounts, algorithm = read_padding(padding, check_format(data_format, 3), 3)
    geometry = (per_axis(stride, 3), amounts, *_output_settings(output_padding, output_size, 3), algorithm)
    return _C_ops.conv3d_transpose(x, weight, *geometry, groups, per_axis(dilation, 3), data_format, bias)
