"""Pooling. The stride defaults to the window's size."""

from collections.abc import Sequence
from typing import Any

from piragua import _C_ops
from piragua._typing import Tensor
from piragua.nn.functional._spatial import Padding, Pair, pair, read_padding

__all__ = ["adaptive_avg_pool2d", "adaptive_max_pool2d", "avg_pool2d", "max_pool2d"]


def max_pool2d(
    x: Tensor,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Any:
    """The maximum of each window; with `return_mask`, also its position in the flattened image plane."""
    size, strides = pair(kernel_size), pair(kernel_size if stride is None else stride)
    amounts, algorithm = read_padding(padding, data_format)
    if not return_mask:
        return _C_ops.pool2d(x, size, strides, amounts, ceil_mode, True, data_format, "max", False, False, algorithm)
    if data_format != "NCHW" or algorithm == "SAME":
        raise ValueError("max_pool2d: return_mask needs the format 'NCHW', and padding other than 'SAME'")
    return tuple(_C_ops.max_pool2d_with_index(x, size, strides, amounts, False, False, ceil_mode))


def avg_pool2d(
    x: Tensor,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """The mean of each window, without its padding if `exclusive`; or its sum over `divisor_override`."""
    size, strides = pair(kernel_size), pair(kernel_size if stride is None else stride)
    amounts, algorithm = read_padding(padding, data_format)
    return _C_ops.pool2d(
        x, size, strides, amounts, ceil_mode, exclusive, data_format, "avg", False, False, algorithm, divisor_override
    )


def _output_size(output_size: int | Sequence[int | None]) -> list[int]:
    return [-1 if size is None else size for size in pair(output_size)]


def adaptive_avg_pool2d(
    x: Tensor, output_size: int | Sequence[int | None], data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """Means over windows that are chosen to give `output_size`, where None keeps a size."""
    return _C_ops.pool2d(x, _output_size(output_size), data_format=data_format, pooling_type="avg", adaptive=True)


def adaptive_max_pool2d(
    x: Tensor, output_size: int | Sequence[int | None], return_mask: bool = False, name: str | None = None
) -> Any:
    """Maxima over windows that are chosen to give `output_size`, where None keeps a size."""
    if return_mask:
        return tuple(_C_ops.max_pool2d_with_index(x, _output_size(output_size), adaptive=True))
    return _C_ops.pool2d(x, _output_size(output_size), pooling_type="max", adaptive=True)
