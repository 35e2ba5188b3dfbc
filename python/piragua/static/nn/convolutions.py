"""Convolutions that make their own filters. `use_cudnn` only chooses among Paddle's kernels."""

import math
from typing import Any

from piragua.nn import functional as F
from piragua.nn.functional._spatial import Padding, PerAxis, check_format, per_axis, read_padding
from piragua.nn.initializer import Normal
from piragua.static.nn._building import activate, channel_count, known_sizes, owner_name
from piragua.static.parameters import make_parameter

__all__ = ["conv2d", "conv2d_transpose", "conv3d", "conv3d_transpose"]


def _channels_and_groups(x: Any, rank: int, filters: int, groups: int | None, data_format: str) -> tuple[int, int]:
    if x.ndim != rank + 2:
        raise ValueError(f"a {rank}-d convolution takes {rank + 2} axes, but the input's shape is {x.shape}")
    channels, groups = channel_count(x, check_format(data_format, rank)), 1 if groups is None else groups
    if min(groups, channels, filters) <= 0 or channels % groups != 0 or filters % groups != 0:
        raise ValueError(f"{channels} channels and {filters} filters cannot be split into {groups} groups")
    return channels, groups


def _forward(rank: int, default_format: str) -> Any:
    def convolve(
        input: Any,
        num_filters: int,
        filter_size: PerAxis,
        stride: PerAxis = 1,
        padding: Padding = 0,
        dilation: PerAxis = 1,
        groups: int | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        use_cudnn: bool = True,
        act: str | None = None,
        name: str | None = None,
        data_format: str = default_format,
    ) -> Any:
        """A convolution with new filters and a bias, followed by the activation that `act` names."""
        owner = owner_name(convolve.__name__, name)
        channels, groups = _channels_and_groups(input, rank, num_filters, groups, data_format)
        window = per_axis(filter_size, rank)
        if len(window) != rank or min(window) <= 0:
            raise ValueError(f"filter_size must be {rank} positive sizes, not {filter_size}")
        spread = Normal(0.0, math.sqrt(2 / (channels * math.prod(window))))
        weight = make_parameter(
            owner, [num_filters, channels // groups, *window], input.dtype, param_attr, False, spread
        )
        bias = make_parameter(owner, [num_filters], input.dtype, bias_attr, is_bias=True)
        function = getattr(F, convolve.__name__)
        return activate(function(input, weight, bias, stride, padding, dilation, groups, data_format), act)

    convolve.__name__ = convolve.__qualname__ = f"conv{rank}d"
    return convolve


def _window_for(
    x: Any, output_size: Any, stride: PerAxis, padding: Padding, dilation: PerAxis, data_format: str
) -> list[int]:
    """The filter with which a transposed convolution gives that size."""
    if output_size is None:
        raise ValueError("a transposed convolution needs filter_size or output_size")
    rank = x.ndim - 2
    sizes = known_sizes(x, slice(2, None) if data_format.startswith("NC") else slice(1, -1))
    amounts = read_padding(padding, data_format, rank)[0]
    totals = (
        [2 * each for each in amounts]
        if len(amounts) == rank
        else map(sum, zip(amounts[::2], amounts[1::2], strict=True))
    )
    axes = zip(
        per_axis(output_size, rank), sizes, per_axis(stride, rank), totals, per_axis(dilation, rank), strict=True
    )
    return [(wanted - (size - 1) * step + total - 1) // gap + 1 for wanted, size, step, total, gap in axes]


def _transposed(rank: int, default_format: str) -> Any:
    def convolve(
        input: Any,
        num_filters: int,
        output_size: Any = None,
        filter_size: PerAxis | None = None,
        padding: Padding = 0,
        stride: PerAxis = 1,
        dilation: PerAxis = 1,
        groups: int | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        use_cudnn: bool = True,
        act: str | None = None,
        name: str | None = None,
        data_format: str = default_format,
    ) -> Any:
        """A transposed convolution with new filters and a bias. Without `filter_size`, `output_size` decides it."""
        owner = owner_name(convolve.__name__, name)
        channels, groups = _channels_and_groups(input, rank, num_filters, groups, data_format)
        if filter_size is None:
            filter_size = _window_for(input, output_size, stride, padding, dilation, data_format)
        shape = [channels, num_filters // groups, *per_axis(filter_size, rank)]
        weight = make_parameter(owner, shape, input.dtype, param_attr)
        bias = make_parameter(owner, [num_filters], input.dtype, bias_attr, is_bias=True)
        settings = {"dilation": dilation, "groups": groups, "output_size": output_size, "data_format": data_format}
        return activate(getattr(F, convolve.__name__)(input, weight, bias, stride, padding, **settings), act)

    convolve.__name__ = convolve.__qualname__ = f"conv{rank}d_transpose"
    return convolve


conv2d, conv3d = _forward(2, "NCHW"), _forward(3, "NCDHW")
conv2d_transpose, conv3d_transpose = _transposed(2, "NCHW"), _transposed(3, "NCDHW")
