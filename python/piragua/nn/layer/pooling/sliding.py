"""Pooling over windows of one size, and its inverse."""

from collections.abc import Sequence
from typing import Any

from piragua._keywords import aliases
from piragua.nn import functional as F
from piragua.nn.functional._spatial import Padding, PerAxis
from piragua.nn.functional.pooling import takes_early_ceil_mode
from piragua.nn.layer._members import second_name
from piragua.nn.layer.layers import Layer

__all__ = [
    "AvgPool1D",
    "AvgPool2D",
    "AvgPool3D",
    "LPPool1D",
    "LPPool1d",
    "LPPool2D",
    "LPPool2d",
    "MaxPool1D",
    "MaxPool2D",
    "MaxPool3D",
    "MaxUnPool1D",
    "MaxUnPool2D",
    "MaxUnPool3D",
    "MaxUnpool1d",
    "MaxUnpool2d",
    "MaxUnpool3d",
]


class _SlidingPool(Layer):
    kernel_size = second_name("ksize")

    def __init__(
        self, kernel_size: PerAxis, stride: PerAxis | None, padding: Padding, ceil_mode: bool, data_format: str
    ) -> None:
        super().__init__()
        self.ksize = kernel_size
        self.stride = stride
        self.padding = padding
        self.ceil_mode = ceil_mode
        self.data_format = data_format

    def _windows(self) -> tuple[PerAxis, PerAxis | None, Padding]:
        return self.ksize, self.stride, self.padding

    def extra_repr(self) -> str:
        return f"kernel_size={self.ksize}, stride={self.stride}, padding={self.padding}"


class MaxPool1D(_SlidingPool):
    """The largest element of each window of sequences; with `return_mask`, also its position."""

    def __init__(
        self,
        kernel_size: PerAxis,
        stride: PerAxis | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, "NCL")
        self.return_mask = return_mask

    def forward(self, input: Any) -> Any:
        return F.max_pool1d(input, *self._windows(), self.return_mask, self.ceil_mode)


class MaxPool2D(_SlidingPool):
    """The largest element of each window of images; with `return_mask`, also its position."""

    def __init__(
        self,
        kernel_size: PerAxis,
        stride: PerAxis | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, data_format)
        self.return_mask = return_mask

    def forward(self, x: Any) -> Any:
        return F.max_pool2d(x, *self._windows(), self.return_mask, self.ceil_mode, self.data_format)


class MaxPool3D(_SlidingPool):
    """The largest element of each window of volumes; with `return_mask`, also its position."""

    def __init__(
        self,
        kernel_size: PerAxis,
        stride: PerAxis | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, data_format)
        self.return_mask = return_mask

    def forward(self, x: Any) -> Any:
        return F.max_pool3d(x, *self._windows(), self.return_mask, self.ceil_mode, self.data_format)


class AvgPool1D(_SlidingPool):
    """The mean of each window of sequences. With `exclusive`, padding does not count."""

    def __init__(
        self,
        kernel_size: PerAxis,
        stride: PerAxis | None = None,
        padding: Padding = 0,
        exclusive: bool = True,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, "NCL")
        self.exclusive = exclusive

    def forward(self, x: Any) -> Any:
        return F.avg_pool1d(x, *self._windows(), self.exclusive, self.ceil_mode)


class AvgPool2D(_SlidingPool):
    """The mean of each window of images. With `exclusive`, padding does not count."""

    def __init__(
        self,
        kernel_size: PerAxis,
        stride: PerAxis | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, data_format)
        self.exclusive = exclusive
        self.divisor = divisor_override

    def forward(self, x: Any) -> Any:
        return F.avg_pool2d(x, *self._windows(), self.ceil_mode, self.exclusive, self.divisor, self.data_format)


class AvgPool3D(_SlidingPool):
    """The mean of each window of volumes. With `exclusive`, padding does not count."""

    def __init__(
        self,
        kernel_size: PerAxis,
        stride: PerAxis | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, data_format)
        self.exclusive = exclusive
        self.divisor = divisor_override

    def forward(self, x: Any) -> Any:
        return F.avg_pool3d(x, *self._windows(), self.ceil_mode, self.exclusive, self.divisor, self.data_format)


class LPPool1D(_SlidingPool):
    """The `norm_type`-th root of the sum of such powers in each window of sequences."""

    @takes_early_ceil_mode
    def __init__(
        self,
        norm_type: float,
        kernel_size: PerAxis,
        stride: PerAxis | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, data_format)
        self.norm_type = float(norm_type)

    @aliases(input="x")
    def forward(self, x: Any) -> Any:
        return F.lp_pool1d(x, self.norm_type, *self._windows(), self.ceil_mode, self.data_format)

    def extra_repr(self) -> str:
        return f"norm_type={self.norm_type}, {super().extra_repr()}"


class LPPool2D(_SlidingPool):
    """The `norm_type`-th root of the sum of such powers in each window of images."""

    @takes_early_ceil_mode
    def __init__(
        self,
        norm_type: float,
        kernel_size: PerAxis,
        stride: PerAxis | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, kernel_size if stride is None else stride, padding, ceil_mode, data_format)
        self.norm_type = float(norm_type)

    @aliases(input="x")
    def forward(self, x: Any) -> Any:
        return F.lp_pool2d(x, self.norm_type, *self._windows(), self.ceil_mode, self.data_format)

    def extra_repr(self) -> str:
        return f"norm_type={self.norm_type}, {super().extra_repr()}"


class _MaxUnPool(_SlidingPool):
    def __init__(self, windows: tuple[PerAxis, PerAxis | None, Padding], data_format: str, output_size: Any) -> None:
        super().__init__(*windows, False, data_format)
        self.output_size = output_size

    def _unpool(self, function: Any, x: Any, indices: Any, output_size: Any) -> Any:
        size = self.output_size if output_size is None else output_size
        return function(x, indices, *self._windows(), self.data_format, size)

    def extra_repr(self) -> str:
        return f"output_size={self.output_size}"


class MaxUnPool1D(_MaxUnPool):
    """Puts the maxima of `MaxPool1D` back at their indices, among zeros."""

    def __init__(
        self,
        kernel_size: PerAxis,
        stride: PerAxis | None = None,
        padding: Padding = 0,
        data_format: str = "NCL",
        output_size: Sequence[int] | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__((kernel_size, stride, padding), data_format, output_size)

    @aliases(input="x")
    def forward(self, x: Any, indices: Any, output_size: Sequence[int] | None = None) -> Any:
        return self._unpool(F.max_unpool1d, x, indices, output_size)


class MaxUnPool2D(_MaxUnPool):
    """Puts the maxima of `MaxPool2D` back at their indices, among zeros."""

    def __init__(
        self,
        kernel_size: PerAxis,
        stride: PerAxis | None = None,
        padding: Padding = 0,
        data_format: str = "NCHW",
        output_size: Sequence[int] | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__((kernel_size, stride, padding), data_format, output_size)

    @aliases(input="x")
    def forward(self, x: Any, indices: Any, output_size: Sequence[int] | None = None) -> Any:
        return self._unpool(F.max_unpool2d, x, indices, output_size)


class MaxUnPool3D(_MaxUnPool):
    """Puts the maxima of `MaxPool3D` back at their indices, among zeros."""

    def __init__(
        self,
        kernel_size: PerAxis,
        stride: PerAxis | None = None,
        padding: Padding = 0,
        data_format: str = "NCDHW",
        output_size: Sequence[int] | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__((kernel_size, stride, padding), data_format, output_size)

    @aliases(input="x")
    def forward(self, x: Any, indices: Any, output_size: Sequence[int] | None = None) -> Any:
        return self._unpool(F.max_unpool3d, x, indices, output_size)


LPPool1d, LPPool2d = LPPool1D, LPPool2D
MaxUnpool1d, MaxUnpool2d, MaxUnpool3d = MaxUnPool1D, MaxUnPool2D, MaxUnPool3D
