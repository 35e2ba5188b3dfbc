"""A weight that is trained as a direction and a length."""

from collections.abc import Callable
from typing import Any

from piragua import _C_ops, tensor
from piragua._core import DataType, Value
from piragua.framework.mode import default_main_program
from piragua.framework.param_attr import ParamAttr
from piragua.nn.initializer import Initializer
from piragua.nn.layer.layers import Layer

_EPSILON = 1e-12


class _Derived(Initializer):
    """A function of other parameters' first contents."""

    def __init__(self, function: Callable[..., Any], *sources: Any) -> None:
        self._function, self._sources = function, sources

    def sample(self, shape: list[int], dtype: DataType) -> Any:
        return self._function(*map(_in_this_program, self._sources))


def _in_this_program(parameter: Any) -> Any:
    if not isinstance(parameter, Value):
        return parameter
    declared = default_main_program().find(parameter.name)
    return _C_ops.parameter(parameter.name, parameter.shape, parameter.dtype) if declared is None else declared


def _derive(layer: Layer, shape: list[int], function: Callable[..., Any], *sources: Any) -> Any:
    attr = ParamAttr(initializer=_Derived(function, *sources), trainable=not sources[0].stop_gradient)
    return layer.create_parameter(shape, attr, sources[0].dtype)


class WeightNorm:
    """The hook that computes a weight before each call. A `dim` of -1 gives the whole weight one length."""

    def __init__(self, name: str, dim: int) -> None:
        self.name, self.dim = name, dim

    def _squares(self, v: Any) -> Any:
        others = [axis for axis in range(v.ndim) if axis != self.dim]
        return tensor.sum(v * v, others, keepdim=True) if others else v * v

    def lengths(self, v: Any) -> Any:
        return tensor.reshape(tensor.sqrt(self._squares(v) + _EPSILON), [] if self.dim == -1 else [-1])

    def combine(self, v: Any, g: Any) -> Any:
        norms = tensor.sqrt(tensor.clip(self._squares(v), min=_EPSILON**2))
        return v * (tensor.reshape(g, norms.shape) / norms)

    def compute_weight(self, layer: Layer) -> Any:
        return self.combine(getattr(layer, f"{self.name}_v"), getattr(layer, f"{self.name}_g"))

    def __call__(self, layer: Layer, inputs: Any) -> None:
        setattr(layer, self.name, self.compute_weight(layer))


def _hook_key(layer: Layer, name: str) -> int | None:
    hooks = layer._forward_pre_hooks.items()
    return next((key for key, hook in hooks if isinstance(hook, WeightNorm) and hook.name == name), None)


def weight_norm(layer: Layer, name: str = "weight", dim: int | None = 0) -> Layer:
    """Replaces a parameter by a direction `NAME_v` and lengths `NAME_g`, one for each slice along `dim`.

    With a `dim` of None or -1 there is one length for the whole weight.
    """
    if _hook_key(layer, name) is not None:
        raise RuntimeError(f"{type(layer).__name__}.{name} has a weight norm already")
    weight = layer._parameters[name]
    if dim is not None and not -weight.ndim <= dim < weight.ndim:
        raise AssertionError(f"weight_norm: dim {dim} is not an axis of shape {weight.shape}")
    hook = WeightNorm(name, -1 if dim is None or dim == -1 else dim % weight.ndim)
    v = _derive(layer, weight.shape, tensor.assign, weight)
    g = _derive(layer, [] if hook.dim == -1 else [weight.shape[hook.dim]], hook.lengths, weight)
    delattr(layer, name)
    layer.add_parameter(f"{name}_v", v)
    layer.add_parameter(f"{name}_g", g)
    hook(layer, ())
    layer.register_forward_pre_hook(hook)
    return layer


def remove_weight_norm(layer: Layer, name: str = "weight") -> Layer:
    """Makes the weight one parameter again, with its present contents."""
    key = _hook_key(layer, name)
    if key is None:
        raise ValueError(f"{type(layer).__name__}.{name} has no weight norm")
    hook: Any = layer._forward_pre_hooks.pop(key)
    v, g = layer._parameters.pop(f"{name}_v"), layer._parameters.pop(f"{name}_g")
    layer.add_parameter(name, _derive(layer, v.shape, hook.combine, v, g))
    return layer
