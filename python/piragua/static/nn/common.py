"""Functions that make their own parameters."""

import functools
import math
import operator
from typing import Any

from piragua import tensor
from piragua.framework.mode import require_static_mode
from piragua.nn import functional
from piragua.static.parameters import make_parameter
from piragua.utils import unique_name
from piragua.utils.nest import as_list


def _project(x: Any, size: int, num_flatten_dims: int, attr: Any, owner: str) -> Any:
    kept = x.ndim - 1 if num_flatten_dims == -1 else num_flatten_dims
    if not 0 < kept < x.ndim:
        raise ValueError(f"fc: num_flatten_dims={num_flatten_dims} does not split an input of shape {x.shape} in two")
    features = x.shape[kept:]
    if -1 in features:
        raise ValueError(f"fc: the sizes from axis {kept} on must be known, but the input has shape {x.shape}")
    weight = make_parameter(owner, [math.prod(features), size], x.dtype, attr)
    return tensor.matmul(tensor.flatten(x, kept) if len(features) > 1 else x, weight)


def fc(
    x: Any,
    size: int,
    num_flatten_dims: int = 1,
    weight_attr: Any = None,
    bias_attr: Any = None,
    activation: str | None = None,
    name: str | None = None,
) -> Any:
    """A fully connected layer over the axes from `num_flatten_dims` on. Several inputs get a weight each."""
    require_static_mode("static.nn.fc")
    inputs = as_list(x)
    attrs = as_list(weight_attr)
    if len(attrs) == 1:
        attrs *= len(inputs)
    if not inputs or len(attrs) != len(inputs):
        raise ValueError(f"fc: there are {len(inputs)} inputs and {len(attrs)} entries in weight_attr")
    if activation is not None and not hasattr(functional, activation):
        raise ValueError(f"fc: there is no activation named {activation!r}")
    owner = name or unique_name.generate("fc")
    products = [_project(item, size, num_flatten_dims, attr, owner) for item, attr in zip(inputs, attrs, strict=True)]
    out = functools.reduce(operator.add, products)
    bias = make_parameter(owner, [size], out.dtype, bias_attr, is_bias=True)
    if bias is not None:
        out = out + bias
    return out if activation is None else getattr(functional, activation)(out)
