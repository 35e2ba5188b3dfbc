"""Layers that resize their input."""

from typing import Any, ClassVar

from piragua._keywords import aliases
from piragua._typing import ShapeLike
from piragua.nn import functional as F
from piragua.nn.functional.vision.resampling import ScaleFactor
from piragua.nn.layer.layers import Layer

__all__ = ["Upsample", "UpsamplingBilinear2D", "UpsamplingBilinear2d", "UpsamplingNearest2D", "UpsamplingNearest2d"]


class _Resize(Layer):
    def __init__(
        self, size: ShapeLike | None, scale_factor: ScaleFactor | None, data_format: str | None, name: str | None
    ) -> None:
        super().__init__()
        self.size = size
        self.scale_factor = scale_factor
        self.data_format = data_format
        self.name = name

    def _describe(self, *settings: str) -> str:
        shown = ["size" if self.scale_factor is None else "scale_factor", *settings, "data_format"]
        return ", ".join(f"{setting}={getattr(self, setting)}" for setting in shown + ["name"] * bool(self.name))


class Upsample(_Resize):
    """Resizes to `size`, or by `scale_factor`, as `interpolate` does."""

    def __init__(
        self,
        size: ShapeLike | None = None,
        scale_factor: ScaleFactor | None = None,
        mode: str = "nearest",
        align_corners: bool = False,
        align_mode: int = 0,
        data_format: str | None = None,
        recompute_scale_factor: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(size, scale_factor, data_format, name)
        self.mode = mode.lower()
        self.align_corners = align_corners
        self.align_mode = align_mode
        self.recompute_scale_factor = recompute_scale_factor

    def forward(self, x: Any) -> Any:
        method = (self.mode, self.align_corners, self.align_mode)
        return F.interpolate(x, self.size, self.scale_factor, *method, self.data_format, self.recompute_scale_factor)

    def extra_repr(self) -> str:
        return self._describe("mode", "align_corners", "align_mode")


class _Upsampling2D(_Resize):
    _mode: ClassVar[str]
    _aligns_corners: ClassVar[bool]

    def __init__(
        self,
        size: ShapeLike | None = None,
        scale_factor: ScaleFactor | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__([size, size] if isinstance(size, int) else size, scale_factor, data_format, name)

    @aliases(input="x")
    def forward(self, x: Any) -> Any:
        return F.interpolate(x, self.size, self.scale_factor, self._mode, self._aligns_corners, 0, self.data_format)

    def extra_repr(self) -> str:
        return self._describe()


class UpsamplingNearest2D(_Upsampling2D):
    """Resizes images by repeating or dropping pixels."""

    _mode = "nearest"
    _aligns_corners = False


class UpsamplingBilinear2D(_Upsampling2D):
    """Resizes images bilinearly, with their corner pixels lined up."""

    _mode = "bilinear"
    _aligns_corners = True


UpsamplingNearest2d, UpsamplingBilinear2d = UpsamplingNearest2D, UpsamplingBilinear2D
