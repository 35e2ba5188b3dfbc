"""Pooling over windows that are chosen to give an output size, where None keeps the input's."""

from typing import Any

from piragua._keywords import aliases
from piragua.nn import functional as F
from piragua.nn.functional._spatial import PerAxis
from piragua.nn.functional.pooling import OutputSize
from piragua.nn.layer._members import second_name
from piragua.nn.layer.layers import Layer

__all__ = [
    "AdaptiveAvgPool1D",
    "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2D",
    "AdaptiveAvgPool2d",
    "AdaptiveAvgPool3D",
    "AdaptiveAvgPool3d",
    "AdaptiveMaxPool1D",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2D",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3D",
    "AdaptiveMaxPool3d",
    "FractionalMaxPool2D",
    "FractionalMaxPool3D",
]


class _SizedPool(Layer):
    output_size = second_name("_output_size")

    def __init__(self, output_size: OutputSize) -> None:
        super().__init__()
        self._output_size = output_size

    def extra_repr(self) -> str:
        return f"output_size={self._output_size}"


class AdaptiveAvgPool1D(_SizedPool):
    """The means of windows of sequences."""

    def __init__(self, output_size: OutputSize, name: str | None = None) -> None:
        super().__init__(output_size)

    def forward(self, input: Any) -> Any:
        return F.adaptive_avg_pool1d(input, self._output_size)


class AdaptiveAvgPool2D(_SizedPool):
    """The means of windows of images."""

    def __init__(self, output_size: OutputSize, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(output_size)
        self._data_format = data_format

    @aliases(input="x")
    def forward(self, x: Any) -> Any:
        return F.adaptive_avg_pool2d(x, self._output_size, self._data_format)


class AdaptiveAvgPool3D(_SizedPool):
    """The means of windows of volumes."""

    def __init__(self, output_size: OutputSize, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(output_size)
        self._data_format = data_format

    @aliases(input="x")
    def forward(self, x: Any) -> Any:
        return F.adaptive_avg_pool3d(x, self._output_size, self._data_format)


class _SizedMaxPool(_SizedPool):
    return_indices = second_name("return_mask")

    @aliases(return_indices="return_mask")
    def __init__(self, output_size: OutputSize, return_mask: bool = False, name: str | None = None) -> None:
        super().__init__(output_size)
        self.return_mask = return_mask

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, return_mask={self.return_mask}"


class AdaptiveMaxPool1D(_SizedMaxPool):
    """The maxima of windows of sequences; with `return_mask`, also their positions."""

    @aliases(x="input")
    def forward(self, input: Any) -> Any:
        return F.adaptive_max_pool1d(input, self._output_size, self.return_mask)


class AdaptiveMaxPool2D(_SizedMaxPool):
    """The maxima of windows of images; with `return_mask`, also their positions."""

    @aliases(input="x")
    def forward(self, x: Any) -> Any:
        return F.adaptive_max_pool2d(x, self._output_size, self.return_mask)


class AdaptiveMaxPool3D(_SizedMaxPool):
    """The maxima of windows of volumes; with `return_mask`, also their positions."""

    @aliases(input="x")
    def forward(self, x: Any) -> Any:
        return F.adaptive_max_pool3d(x, self._output_size, self.return_mask)


class _FractionalMaxPool(_SizedMaxPool):
    def __init__(
        self,
        output_size: OutputSize,
        kernel_size: PerAxis | None = None,
        random_u: float | None = None,
        return_mask: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(output_size, return_mask)
        self._kernel_size = kernel_size
        self._random_u = random_u


class FractionalMaxPool2D(_FractionalMaxPool):
    """The maxima of unevenly spaced windows of images, which `random_u` or a draw places."""

    def forward(self, x: Any) -> Any:
        return F.fractional_max_pool2d(x, self._output_size, self._kernel_size, self._random_u, self.return_mask)


class FractionalMaxPool3D(_FractionalMaxPool):
    """The maxima of unevenly spaced windows of volumes, which `random_u` or a draw places."""

    def forward(self, x: Any) -> Any:
        return F.fractional_max_pool3d(x, self._output_size, self._kernel_size, self._random_u, self.return_mask)


AdaptiveAvgPool1d, AdaptiveAvgPool2d, AdaptiveAvgPool3d = AdaptiveAvgPool1D, AdaptiveAvgPool2D, AdaptiveAvgPool3D
AdaptiveMaxPool1d, AdaptiveMaxPool2d, AdaptiveMaxPool3d = AdaptiveMaxPool1D, AdaptiveMaxPool2D, AdaptiveMaxPool3D
