"""Making parameters, in either mode."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from piragua import _C_ops, _core, tensor
from piragua.framework.dtype import FLOAT_TYPES
from piragua.framework.mode import in_dynamic_mode
from piragua.framework.param_attr import ParamAttr, to_param_attr
from piragua.framework.parameter import LazyGuard, Parameter, apply_param_attr
from piragua.framework.tracing import refuse_in_trace
from piragua.nn import initializer as initializers
from piragua.static.inputs import find_shared
from piragua.utils import unique_name


def make_parameter(
    owner: str,
    shape: Sequence[int],
    dtype: Any = None,
    attr: Any = None,
    is_bias: bool = False,
    default_initializer: Callable[..., Any] | None = None,
) -> Any:
    """A parameter named after `owner`, such as linear_0.w_0; None if `attr` is False."""
    attr = to_param_attr(attr)
    if attr is None:
        return None
    refuse_in_trace("it creates a parameter")
    name = attr.name or unique_name.generate(f"{owner}.{'b' if is_bias else 'w'}")
    dtype = _core.default_dtype() if dtype is None else _core.to_dtype(dtype)
    sizes = [operator.index(size) for size in shape]
    if any(size < 0 for size in sizes):
        raise AssertionError(f"parameter {name} needs known sizes, but its shape is {sizes}")

    initializer = attr.initializer or initializers.global_initializer(is_bias) or default_initializer
    if initializer is None:
        if dtype not in FLOAT_TYPES:
            raise TypeError(f"parameter {name} of {dtype} needs an initializer: only floats have a default one")
        initializer = initializers.Constant(0.0) if is_bias else initializers.XavierUniform()

    is_lazy = in_dynamic_mode() and LazyGuard.depth > 0
    if is_lazy:
        parameter = Parameter(_C_ops.expand(tensor.zeros([], dtype), sizes), name=name)
        parameter._init_func = initializer
    elif in_dynamic_mode():
        zeros: Any = tensor.zeros(sizes, dtype)
        parameter = Parameter(zeros, name=name)
    elif (shared := find_shared(name, sizes, dtype)) is not None:
        return shared
    else:
        parameter = _C_ops.parameter(name, sizes, dtype)
    if not is_lazy:
        initializer(parameter, None)
    apply_param_attr(parameter, attr)
    return parameter


def create_parameter(
    shape: Sequence[int],
    dtype: Any,
    name: str | None = None,
    attr: Any = None,
    is_bias: bool = False,
    default_initializer: Callable[..., Any] | None = None,
) -> Any:
    """A trainable tensor. In static mode it lives in the scope, and the startup program initialises it."""
    if not hasattr(shape, "__iter__"):
        raise TypeError(f"create_parameter: shape must be a list or a tuple, not {type(shape).__name__}")
    owner = name or unique_name.generate("create_parameter")
    attr = ParamAttr(name=name) if attr is None else attr
    return make_parameter(owner, shape, dtype, attr, is_bias, default_initializer)
