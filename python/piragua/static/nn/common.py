"""Functions that make their own parameters."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

from piragua import _C_ops, tensor
from piragua.nn import functional
from piragua.nn.functional.norm import channel_layout
from piragua.nn.initializer import Constant
from piragua.static.nn._building import activate, channel_count, known_sizes, owner_name
from piragua.static.parameters import make_parameter
from piragua.utils.nest import as_list

__all__ = ["bilinear_tensor_product", "embedding", "fc", "prelu", "row_conv"]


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
    owner = owner_name("fc", name)
    inputs = as_list(x)
    attrs = as_list(weight_attr)
    if len(attrs) == 1:
        attrs *= len(inputs)
    if not inputs or len(attrs) != len(inputs):
        raise ValueError(f"fc: there are {len(inputs)} inputs and {len(attrs)} entries in weight_attr")
    products = [_project(item, size, num_flatten_dims, attr, owner) for item, attr in zip(inputs, attrs, strict=True)]
    out = functools.reduce(operator.add, products)
    bias = make_parameter(owner, [size], out.dtype, bias_attr, is_bias=True)
    if bias is not None:
        out = out + bias
    return activate(out, activation)


def embedding(
    input: Any,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: Any = None,
    dtype: Any = "float32",
) -> Any:
    """The rows that `input` names, of a new table whose shape is `size`. Its gradient is dense, even if `is_sparse`."""
    owner = owner_name("embedding", None)
    if is_distributed:
        raise NotImplementedError("embedding: is_distributed needs parameter servers, and there is one process")
    if len(size) != 2:
        raise ValueError(f"embedding: size must be the number of rows and their length, not {size}")
    return functional.embedding(input, make_parameter(owner, size, dtype, param_attr), padding_idx, sparse=is_sparse)


def bilinear_tensor_product(
    x: Any,
    y: Any,
    size: int,
    act: str | None = None,
    name: str | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
) -> Any:
    """For each pair of rows, `size` numbers x @ weight[k] @ y + bias[k]."""
    owner = owner_name("bilinear_tensor_product", name)
    if (x.ndim, y.ndim) != (2, 2):
        raise ValueError(f"bilinear_tensor_product takes two matrices, not the shapes {x.shape} and {y.shape}")
    weight = make_parameter(owner, [size, channel_count(x, "NC"), channel_count(y, "NC")], x.dtype, param_attr)
    bias = make_parameter(owner, [1, size], x.dtype, bias_attr, is_bias=True)
    return activate(functional.bilinear(x, y, weight, bias), act)


def prelu(x: Any, mode: str, param_attr: Any = None, data_format: str = "NCHW", name: str | None = None) -> Any:
    """x, times a learned slope where it is not positive: one for "all", for each "channel", or for each "element"."""
    owner, layout = owner_name("prelu", name), channel_layout(data_format)
    if mode == "channel":
        shape = [1, 1, 1]
        shape.insert(layout.index("C"), channel_count(x, layout))
    elif mode in ("all", "element"):
        shape = [1] if mode == "all" else [1, *known_sizes(x, slice(1, None))]
    else:
        raise ValueError(f"prelu: the mode must be 'all', 'channel' or 'element', not {mode!r}")
    return _C_ops.prelu(x, make_parameter(owner, shape, x.dtype, param_attr, False, Constant(0.25)), layout, mode)


def row_conv(input: Any, future_context_size: int, param_attr: Any = None, act: str | None = None) -> Any:
    """Each feature of [batch, time, features] becomes a weighted sum of its present value and its next ones."""
    owner = owner_name("row_conv", None)
    if input.ndim != 3 or future_context_size < 0:
        raise ValueError(
            f"row_conv takes 3 axes and a context of 0 or more, not {input.shape} and {future_context_size}"
        )
    features = channel_count(input, "NLC")
    weight = make_parameter(owner, [future_context_size + 1, features], input.dtype, param_attr)
    filters, padding = tensor.unsqueeze(tensor.t(weight), 1), [0, future_context_size]
    return activate(functional.conv1d(input, filters, padding=padding, groups=features, data_format="NLC"), act)
