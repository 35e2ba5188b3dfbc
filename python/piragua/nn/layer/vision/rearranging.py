"""Layers that move elements between pixels, channels and blocks."""

from typing import Any

from piragua._keywords import aliases
from piragua.nn import functional as F
from piragua.nn.functional._spatial import PerAxis, check_format
from piragua.nn.functional.vision.rearranging import BLOCK_ALIASES
from piragua.nn.layer._members import second_name
from piragua.nn.layer.layers import Layer, describe

__all__ = ["ChannelShuffle", "Fold", "PixelShuffle", "PixelUnshuffle", "Unfold"]


class _Shuffle(Layer):
    def __init__(self, setting: str, number: int, data_format: str, name: str | None) -> None:
        super().__init__()
        if not isinstance(number, int):
            raise TypeError(f"{type(self).__name__}: {setting} must be an integer, not {number!r}")
        if number <= 0:
            raise ValueError(f"{type(self).__name__}: {setting} must be positive, not {number}")
        self._setting = setting
        self._data_format = check_format(data_format, 2)
        self._name = name

    def extra_repr(self) -> str:
        return describe(self, self._setting, *["data_format"] * (self._data_format != "NCHW"))


class PixelShuffle(_Shuffle):
    """Spreads each run of `upscale_factor` squared channels over a square of pixels."""

    def __init__(self, upscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__("upscale_factor", upscale_factor, data_format, name)
        self._upscale_factor = upscale_factor

    def forward(self, x: Any) -> Any:
        return F.pixel_shuffle(x, self._upscale_factor, self._data_format)


class PixelUnshuffle(_Shuffle):
    """Stacks each square of pixels as channels."""

    def __init__(self, downscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__("downscale_factor", downscale_factor, data_format, name)
        self._downscale_factor = downscale_factor

    def forward(self, x: Any) -> Any:
        return F.pixel_unshuffle(x, self._downscale_factor, self._data_format)


class ChannelShuffle(_Shuffle):
    """Interleaves `groups` equal runs of channels."""

    def __init__(self, groups: int, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__("groups", groups, data_format, name)
        self._groups = groups

    def forward(self, x: Any) -> Any:
        return F.channel_shuffle(x, self._groups, self._data_format)


class _Blocks(Layer):
    def __init__(
        self,
        kernel_sizes: PerAxis,
        dilations: PerAxis = 1,
        paddings: PerAxis = 0,
        strides: PerAxis = 1,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.kernel_sizes = kernel_sizes
        self.dilations = dilations
        self.paddings = paddings
        self.strides = strides
        self.name = name

    def extra_repr(self) -> str:
        name = f", name={self.name}" if self.name else ""
        spacing = f"dilation={self.dilations}, padding={self.paddings}, stride={self.strides}"
        return f"kernel_size={self.kernel_sizes}, {spacing}{name}"


class Unfold(_Blocks):
    """Lays the sliding blocks of images out as columns."""

    def forward(self, input: Any) -> Any:
        return F.unfold(input, self.kernel_sizes, self.strides, self.paddings, self.dilations)


class Fold(_Blocks):
    """Adds columns of blocks up into images of `output_sizes`."""

    output_size, kernel_size, stride, padding, dilation = map(second_name, BLOCK_ALIASES.values())

    @aliases(**BLOCK_ALIASES)
    def __init__(
        self,
        output_sizes: PerAxis,
        kernel_sizes: PerAxis,
        dilations: PerAxis = 1,
        paddings: PerAxis = 0,
        strides: PerAxis = 1,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_sizes, dilations, paddings, strides, name)
        self.output_sizes = output_sizes

    def forward(self, input: Any) -> Any:
        return F.fold(input, self.output_sizes, self.kernel_sizes, self.strides, self.paddings, self.dilations)
