"""Normalisations that make their own parameters."""

import math
from typing import Any

from piragua import _C_ops
from piragua._core import DataType
from piragua.framework.param_attr import ParamAttr
from piragua.nn import functional as F
from piragua.nn.initializer import Constant, Normal
from piragua.static.nn._building import activate, channel_count, known_sizes, owner_name
from piragua.static.parameters import make_parameter

__all__ = ["batch_norm", "group_norm", "instance_norm", "layer_norm", "spectral_norm"]


def _parameter_dtype(x: Any) -> DataType:
    return DataType.FLOAT64 if x.dtype is DataType.FLOAT64 else DataType.FLOAT32


def _scale_and_shift(owner: str, x: Any, size: int, param_attr: Any, bias_attr: Any) -> tuple[Any, Any]:
    return (
        make_parameter(owner, [size], _parameter_dtype(x), param_attr, default_initializer=Constant(1.0)),
        make_parameter(owner, [size], _parameter_dtype(x), bias_attr, is_bias=True),
    )


def batch_norm(
    input: Any,
    act: str | None = None,
    is_test: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-05,
    param_attr: Any = None,
    bias_attr: Any = None,
    data_layout: str = "NCHW",
    in_place: bool = False,
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    use_global_stats: bool = False,
) -> Any:
    """Normalises each channel by the batch, or with `is_test` or `use_global_stats` by the running moments.

    `in_place` is a hint that is never needed: the compiler reuses memory by itself.
    """
    owner, channels = owner_name("batch_norm", name), channel_count(input, data_layout)
    weight, bias = _scale_and_shift(owner, input, channels, param_attr, bias_attr)
    attrs = [
        ParamAttr(given, Constant(first), trainable=False, do_model_average=do_model_average_for_mean_and_var)
        for given, first in ((moving_mean_name, 0.0), (moving_variance_name, 1.0))
    ]
    mean, variance = (make_parameter(owner, [channels], _parameter_dtype(input), attr) for attr in attrs)
    settings = (not is_test, momentum, epsilon, data_layout, use_global_stats or None)
    return activate(F.batch_norm(input, mean, variance, weight, bias, *settings), act)


def group_norm(
    input: Any,
    groups: int,
    epsilon: float = 1e-05,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    data_layout: str = "NCHW",
    name: str | None = None,
) -> Any:
    """Normalises each group of channels of each sample."""
    owner = owner_name("group_norm", name)
    weight, bias = _scale_and_shift(owner, input, channel_count(input, data_layout), param_attr, bias_attr)
    return activate(F.group_norm(input, groups, epsilon, weight, bias, data_layout), act)


def instance_norm(
    input: Any, epsilon: float = 1e-05, param_attr: Any = None, bias_attr: Any = None, name: str | None = None
) -> Any:
    """Normalises each channel of each sample."""
    owner = owner_name("instance_norm", name)
    weight, bias = _scale_and_shift(owner, input, channel_count(input, "NCHW"), param_attr, bias_attr)
    return F.instance_norm(input, weight=weight, bias=bias, eps=epsilon)


def layer_norm(
    input: Any,
    scale: bool = True,
    shift: bool = True,
    begin_norm_axis: int = 1,
    epsilon: float = 1e-05,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
) -> Any:
    """Normalises over the axes from `begin_norm_axis` on."""
    owner, features = owner_name("layer_norm", name), known_sizes(input, slice(begin_norm_axis, None))
    attrs = (param_attr if scale else False, bias_attr if shift else False)
    weight, bias = _scale_and_shift(owner, input, math.prod(features), *attrs)
    return activate(F.layer_norm(input, features, weight, bias, epsilon), act)


def spectral_norm(weight: Any, dim: int = 0, power_iters: int = 1, eps: float = 1e-12, name: str | None = None) -> Any:
    """Divides by the largest singular value, as estimated by `power_iters` steps from fixed random vectors."""
    owner, sizes = owner_name("spectral_norm", name), known_sizes(weight, slice(None))
    if dim not in (0, 1) or dim >= len(sizes):
        raise ValueError(f"spectral_norm: dim must be axis 0 or 1 of the shape {sizes}, not {dim}")
    rows = sizes.pop(dim)
    u, v = (
        make_parameter(owner, [length], weight.dtype, ParamAttr(initializer=Normal(), trainable=False))
        for length in (rows, math.prod(sizes))
    )
    return _C_ops.spectral_norm(weight, u, v, dim, power_iters, eps)
