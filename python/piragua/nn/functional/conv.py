"""Convolution."""

from piragua import _C_ops
from piragua._typing import Tensor
from piragua.nn.functional._spatial import Padding, Pair, pair, read_padding

__all__ = ["conv2d"]


def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Pair = 1,
    padding: Padding = 0,
    dilation: Pair = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Correlates images with a weight of shape [outputs, inputs / groups, height, width]."""
    amounts, algorithm = read_padding(padding, data_format)
    return _C_ops.conv2d(x, weight, pair(stride), amounts, algorithm, pair(dilation), groups, data_format, bias)
