"""A weight that is divided by its largest singular value."""

import math
from typing import Any

from piragua import tensor
from piragua._core import DataType, Tensor
from piragua.autograd.grad_mode import no_grad
from piragua.device.current import making_beside
from piragua.framework.param_attr import ParamAttr
from piragua.nn.initializer import Initializer, Normal
from piragua.nn.layer import conv
from piragua.nn.layer.common import Linear
from piragua.nn.layer.layers import Layer


def _unit(vector: Any, eps: float) -> Any:
    return vector / tensor.clip(tensor.sqrt(tensor.sum(vector * vector)), min=eps)


class _RandomDirection(Initializer):
    def sample(self, shape: list[int], dtype: DataType) -> Any:
        return _unit(Normal().sample(shape, dtype), 1e-12)


class SpectralNorm:
    """The hook that computes a weight before each call, and refines the singular vectors while training."""

    def __init__(self, name: str = "weight", n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12) -> None:
        if n_power_iterations <= 0:
            raise ValueError(f"n_power_iterations must be positive, but it is {n_power_iterations}")
        self.name, self.n_power_iterations, self.dim, self.eps = name, n_power_iterations, dim, eps

    def compute_weight(self, layer: Layer, do_power_iteration: bool) -> Any:
        weight, kept_u, kept_v = (getattr(layer, f"{self.name}_{part}") for part in ("orig", "u", "v"))
        order = [self.dim, *(axis for axis in range(weight.ndim) if axis != self.dim)]
        matrix = tensor.reshape(tensor.transpose(weight, order), [weight.shape[self.dim], -1])
        u, v = kept_u, kept_v
        if do_power_iteration:
            with no_grad():
                for _ in range(self.n_power_iterations):
                    v = _unit(u @ matrix, self.eps)
                    u = _unit(matrix @ v, self.eps)
                tensor.assign(u, kept_u)
                tensor.assign(v, kept_v)
        return weight / (u @ (matrix @ v))

    def __call__(self, layer: Layer, inputs: Any) -> None:
        setattr(layer, self.name, self.compute_weight(layer, layer.training))


def spectral_norm(
    layer: Layer, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> Layer:
    """Keeps a parameter as `NAME_orig`, and divides it by its spectral norm as a matrix whose rows are along `dim`.

    `dim` is the axis of the outputs by default. The buffers `NAME_u` and `NAME_v` hold the power iteration's state.
    """
    if any(isinstance(hook, SpectralNorm) and hook.name == name for hook in layer._forward_pre_hooks.values()):
        raise RuntimeError(f"{type(layer).__name__}.{name} has a spectral norm already")
    weight = layer._parameters[name]
    if dim is None:
        dim = 1 if isinstance(layer, Linear | conv.Conv1DTranspose | conv.Conv2DTranspose | conv.Conv3DTranspose) else 0
    if not -weight.ndim <= dim < weight.ndim:
        raise ValueError(f"spectral_norm: dim {dim} is not an axis of shape {weight.shape}")
    hook = SpectralNorm(name, n_power_iterations, dim % weight.ndim, eps)
    others = weight.shape[: hook.dim] + weight.shape[hook.dim + 1 :]
    for part, size in (("u", weight.shape[dim]), ("v", math.prod(others))):
        with making_beside(weight):
            state = layer.create_parameter(
                [size], ParamAttr(initializer=_RandomDirection(), trainable=False), weight.dtype
            )
        layer.register_buffer(f"{name}_{part}", state.detach() if isinstance(state, Tensor) else state)
    delattr(layer, name)
    layer.add_parameter(f"{name}_orig", weight)
    setattr(layer, name, weight * 1.0)
    layer.register_forward_pre_hook(hook)
    return layer
