"""Pooling. The stride defaults to the window's size, and None in an output size keeps the input's."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from piragua import _C_ops, _core
from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.nn.functional._spatial import (
    AsImages,
    Padding,
    PerAxis,
    check_format,
    other_order,
    per_axis,
    read_padding,
    with_height,
)

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "fractional_max_pool2d",
    "fractional_max_pool3d",
    "lp_pool1d",
    "lp_pool2d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]

OutputSize: TypeAlias = int | Sequence[int | Tensor | None] | Tensor

_SEQUENCES = AsImages()


def _windows(kernel_size: PerAxis, stride: PerAxis | None, padding: Padding, data_format: str, rank: int) -> Any:
    """The size, the strides and the amounts of padding, then the padding's algorithm."""
    amounts, algorithm = read_padding(padding, check_format(data_format, rank), rank)
    return (per_axis(kernel_size, rank), per_axis(kernel_size if stride is None else stride, rank), amounts), algorithm


def _sequence_windows(
    kernel_size: PerAxis, stride: PerAxis | None, padding: Padding, images: AsImages = _SEQUENCES
) -> tuple[Any, Any, Padding]:
    return with_height(kernel_size), with_height(stride), images.padding(padding)


def _check_mask_format(data_format: str) -> None:
    if data_format.endswith("C"):
        raise ValueError(f"return_mask needs the channels to come first, but data_format is {data_format!r}")


def max_pool1d(
    x: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Any:
    """The maximum of each window; with `return_mask`, also its position in the sequence."""
    windows = _sequence_windows(kernel_size, stride, padding)
    return _SEQUENCES.leave(max_pool2d(_SEQUENCES.enter(x), *windows, return_mask, ceil_mode))


def max_pool2d(
    x: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Any:
    """The maximum of each window; with `return_mask`, also its position in the flattened image."""
    windows, algorithm = _windows(kernel_size, stride, padding, data_format, 2)
    if not return_mask:
        return _C_ops.pool2d(x, *windows, ceil_mode, True, data_format, "max", False, False, algorithm)
    _check_mask_format(data_format)
    return tuple(_C_ops.max_pool2d_with_index(x, *windows, False, False, ceil_mode, algorithm))


def max_pool3d(
    x: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Any:
    """The maximum of each window; with `return_mask`, also its position in the flattened volume."""
    windows, algorithm = _windows(kernel_size, stride, padding, data_format, 3)
    if not return_mask:
        return _C_ops.pool3d(x, *windows, ceil_mode, True, data_format, "max", False, False, algorithm)
    _check_mask_format(data_format)
    return tuple(_C_ops.max_pool3d_with_index(x, *windows, False, False, ceil_mode, algorithm))


def avg_pool1d(
    x: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    exclusive: bool = True,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Tensor:
    """The mean of each window, without its padding if `exclusive`."""
    windows = _sequence_windows(kernel_size, stride, padding)
    return _SEQUENCES.leave(avg_pool2d(_SEQUENCES.enter(x), *windows, ceil_mode, exclusive))


def avg_pool2d(
    x: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """The mean of each window, without its padding if `exclusive`; or its sum over `divisor_override`."""
    windows, algorithm = _windows(kernel_size, stride, padding, data_format, 2)
    return _C_ops.pool2d(
        x, *windows, ceil_mode, exclusive, data_format, "avg", False, False, algorithm, divisor_override
    )


def avg_pool3d(
    x: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """The mean of each window, without its padding if `exclusive`; or its sum over `divisor_override`."""
    windows, algorithm = _windows(kernel_size, stride, padding, data_format, 3)
    return _C_ops.pool3d(
        x, *windows, ceil_mode, exclusive, data_format, "avg", False, False, algorithm, divisor_override
    )


# A bool in the place of the padding is `ceil_mode`.
takes_early_ceil_mode = other_order(4, lambda argument: isinstance(argument, bool), "ceil_mode")


@aliases(input="x")
@takes_early_ceil_mode
def lp_pool1d(
    x: Tensor,
    norm_type: float,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """The `norm_type`-th root of the sum of such powers in each window; infinity gives the maximum."""
    images = AsImages(data_format)
    windows = _sequence_windows(kernel_size, stride, padding, images)
    return images.leave(lp_pool2d(images.enter(x), norm_type, *windows, ceil_mode, images.format))


@aliases(input="x")
@takes_early_ceil_mode
def lp_pool2d(
    x: Tensor,
    norm_type: float,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """The `norm_type`-th root of the sum of such powers in each window; infinity gives the maximum."""
    windows, algorithm = _windows(kernel_size, stride, padding, data_format, 2)
    return _C_ops.lp_pool2d(x, *windows, ceil_mode, True, data_format, "lp", False, False, algorithm, norm_type)


def _output_size(output_size: OutputSize, rank: int) -> list[Any]:
    if isinstance(output_size, Tensor) and output_size.ndim:
        return [output_size]
    return [-1 if size is None else size for size in per_axis(output_size, rank)]


def _adaptive_pool(op: Any, x: Tensor, sizes: list[Any], data_format: str, pooling_type: str) -> Tensor:
    """Sizes that are numbers are compiled in."""
    known, computed = ((), sizes) if any(isinstance(size, _core.Value) for size in sizes) else (sizes, None)
    return op(x, known, data_format=data_format, pooling_type=pooling_type, adaptive=True, output_size=computed)


@aliases(input="x")
def adaptive_avg_pool1d(x: Tensor, output_size: OutputSize, name: str | None = None) -> Tensor:
    """Means over windows that are chosen to give `output_size`."""
    return _SEQUENCES.leave(adaptive_avg_pool2d(_SEQUENCES.enter(x), with_height(_output_size(output_size, 1))))


@aliases(input="x")
def adaptive_avg_pool2d(
    x: Tensor, output_size: OutputSize, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """Means over windows that are chosen to give `output_size`."""
    return _adaptive_pool(_C_ops.pool2d, x, _output_size(output_size, 2), check_format(data_format, 2), "avg")


@aliases(input="x")
def adaptive_avg_pool3d(
    x: Tensor, output_size: OutputSize, data_format: str = "NCDHW", name: str | None = None
) -> Tensor:
    """Means over windows that are chosen to give `output_size`."""
    return _adaptive_pool(_C_ops.pool3d, x, _output_size(output_size, 3), check_format(data_format, 3), "avg")


@aliases(input="x", return_indices="return_mask")
def adaptive_max_pool1d(x: Tensor, output_size: OutputSize, return_mask: bool = False, name: str | None = None) -> Any:
    """Maxima over windows that are chosen to give `output_size`; with `return_mask`, also their positions."""
    sizes = with_height(_output_size(output_size, 1))
    return _SEQUENCES.leave(adaptive_max_pool2d(_SEQUENCES.enter(x), sizes, return_mask))


@aliases(input="x", return_indices="return_mask")
def adaptive_max_pool2d(x: Tensor, output_size: OutputSize, return_mask: bool = False, name: str | None = None) -> Any:
    """Maxima over windows that are chosen to give `output_size`; with `return_mask`, also their positions."""
    if return_mask:
        return tuple(_C_ops.max_pool2d_with_index(x, _output_size(output_size, 2), adaptive=True))
    return _adaptive_pool(_C_ops.pool2d, x, _output_size(output_size, 2), "NCHW", "max")


@aliases(input="x", return_indices="return_mask")
def adaptive_max_pool3d(x: Tensor, output_size: OutputSize, return_mask: bool = False, name: str | None = None) -> Any:
    """Maxima over windows that are chosen to give `output_size`; with `return_mask`, also their positions."""
    if return_mask:
        return tuple(_C_ops.max_pool3d_with_index(x, _output_size(output_size, 3), adaptive=True))
    return _adaptive_pool(_C_ops.pool3d, x, _output_size(output_size, 3), "NCDHW", "max")


def _fractional_settings(
    output_size: OutputSize, kernel_size: PerAxis | None, random_u: float | None, rank: int
) -> Any:
    if random_u is not None and not 0 < random_u < 1:
        raise ValueError(f"random_u must be in (0, 1), not {random_u}")
    return _output_size(output_size, rank), per_axis(0 if kernel_size is None else kernel_size, rank), random_u or 0.0


def fractional_max_pool2d(
    x: Tensor,
    output_size: OutputSize,
    kernel_size: PerAxis | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    """Maxima over unevenly spaced windows, which `random_u` or a draw places. Without `kernel_size` they tile x."""
    results = _C_ops.fractional_max_pool2d(x, *_fractional_settings(output_size, kernel_size, random_u, 2), return_mask)
    return tuple(results) if return_mask else results[0]


def fractional_max_pool3d(
    x: Tensor,
    output_size: OutputSize,
    kernel_size: PerAxis | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    """Maxima over unevenly spaced windows, which `random_u` or a draw places. Without `kernel_size` they tile x."""
    results = _C_ops.fractional_max_pool3d(x, *_fractional_settings(output_size, kernel_size, random_u, 3), return_mask)
    return tuple(results) if return_mask else results[0]


def _unpooled_size(output_size: Sequence[int | Tensor] | None, rank: int) -> Sequence[int | Tensor]:
    """The size may come with those of the batch and the channels before it."""
    if output_size is None:
        return ()
    return output_size[2:] if len(output_size) == rank + 2 else output_size


def max_unpool1d(
    x: Tensor,
    indices: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    data_format: str = "NCL",
    output_size: Sequence[int | Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """Puts the maxima of `max_pool1d` back at their `indices`, among zeros."""
    images = AsImages(data_format)
    windows = _sequence_windows(kernel_size, stride, padding, images)
    size = with_height(_unpooled_size(output_size, 1) or None)
    return images.leave(max_unpool2d(images.enter(x), images.enter(indices), *windows, images.format, size))


def _unpool(op: Any, operands: tuple[Tensor, Tensor], windows: Any, algorithm: str, *rest: Any) -> Tensor:
    if algorithm == "SAME":
        raise ValueError("unpooling needs the amounts of padding, not 'SAME'")
    return op(*operands, *windows, *rest)


def max_unpool2d(
    x: Tensor,
    indices: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    data_format: str = "NCHW",
    output_size: Sequence[int | Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """Puts the maxima of `max_pool2d` back at their `indices`, among zeros."""
    windows, algorithm = _windows(kernel_size, stride, padding, data_format, 2)
    return _unpool(_C_ops.unpool, (x, indices), windows, algorithm, _unpooled_size(output_size, 2), data_format)


def max_unpool3d(
    x: Tensor,
    indices: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    data_format: str = "NCDHW",
    output_size: Sequence[int | Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """Puts the maxima of `max_pool3d` back at their `indices`, among zeros."""
    windows, algorithm = _windows(kernel_size, stride, padding, data_format, 3)
    return _unpool(_C_ops.unpool3d, (x, indices), windows, algorithm, _unpooled_size(output_size, 3), data_format)
