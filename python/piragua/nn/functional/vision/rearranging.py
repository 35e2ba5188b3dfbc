"""Functions that move elements between pixels, channels, frames and blocks."""

from collections.abc import Sequence
from typing import Any

from piragua import _C_ops
from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.nn.functional._spatial import PerAxis, per_axis

__all__ = ["channel_shuffle", "fold", "pixel_shuffle", "pixel_unshuffle", "temporal_shift", "unfold"]


def pixel_shuffle(x: Tensor, upscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """Spreads each run of `upscale_factor` squared channels over a square of pixels."""
    return _C_ops.pixel_shuffle(x, upscale_factor, data_format)


def pixel_unshuffle(x: Tensor, downscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """The inverse of `pixel_shuffle`: stacks each square of pixels as channels."""
    return _C_ops.pixel_unshuffle(x, downscale_factor, data_format)


def channel_shuffle(x: Tensor, groups: int, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """Interleaves `groups` equal runs of channels."""
    return _C_ops.channel_shuffle(x, groups, data_format)


def temporal_shift(
    x: Tensor, seg_num: int, shift_ratio: float = 0.25, name: str | None = None, data_format: str = "NCHW"
) -> Tensor:
    """In clips of `seg_num` frames, takes `shift_ratio` of the channels from each neighbouring frame."""
    return _C_ops.temporal_shift(x, seg_num, shift_ratio, data_format)


def _blocks(kernel_sizes: PerAxis, strides: PerAxis, paddings: PerAxis, dilations: PerAxis) -> list[Sequence[Any]]:
    amounts = list(per_axis(paddings, 2))
    sides = amounts * 2 if len(amounts) == 2 else amounts
    return [per_axis(kernel_sizes, 2), per_axis(strides, 2), sides, per_axis(dilations, 2)]


def unfold(
    x: Tensor,
    kernel_sizes: PerAxis,
    strides: PerAxis = 1,
    paddings: PerAxis = 0,
    dilations: PerAxis = 1,
    name: str | None = None,
) -> Tensor:
    """Sliding blocks as columns: [batch, channels * block size, blocks]. Four paddings are top, left, bottom, right."""
    return _C_ops.unfold(x, *_blocks(kernel_sizes, strides, paddings, dilations))


BLOCK_ALIASES = {name: name + "s" for name in ("output_size", "kernel_size", "stride", "padding", "dilation")}


@aliases(input="x", **BLOCK_ALIASES)
def fold(
    x: Tensor,
    output_sizes: PerAxis,
    kernel_sizes: PerAxis,
    strides: PerAxis = 1,
    paddings: PerAxis = 0,
    dilations: PerAxis = 1,
    name: str | None = None,
) -> Tensor:
    """The adjoint of `unfold`: adds the blocks up into images of `output_sizes`."""
    return _C_ops.fold(x, per_axis(output_sizes, 2), *_blocks(kernel_sizes, strides, paddings, dilations))
