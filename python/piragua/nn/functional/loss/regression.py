"""Losses for numbers."""

import math

from piragua import _C_ops, _core, tensor
from piragua._typing import Tensor
from piragua.nn.functional.loss._shared import reduce_losses, require_one_shape
from piragua.tensor._arguments import shapes_agree

__all__ = ["gaussian_nll_loss", "l1_loss", "mse_loss", "poisson_nll_loss", "smooth_l1_loss", "square_error_cost"]


def mse_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """The squared difference."""
    return _C_ops.mse_loss(input, label, reduction)


def square_error_cost(input: Tensor, label: Tensor) -> Tensor:
    """The squared difference of each element."""
    return tensor.square(input - label)


def l1_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """The absolute difference."""
    return _C_ops.l1_loss(input, label, reduction)


def smooth_l1_loss(
    input: Tensor,
    label: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    is_huber: bool = True,
    name: str | None = None,
) -> Tensor:
    """Half the squared difference up to `delta`, and its tangent beyond. Without `is_huber`, divided by `delta`."""
    losses = _C_ops.huber_loss(input, label, delta)
    return reduce_losses(losses if is_huber else losses / delta, reduction)


def poisson_nll_loss(
    input: Tensor,
    label: Tensor,
    log_input: bool = True,
    full: bool = False,
    epsilon: float = 1e-8,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Minus the log-likelihood of counts, given rates or their logarithms. `full` adds Stirling's log(label!)."""
    if epsilon <= 0:
        raise ValueError(f"poisson_nll_loss: epsilon must be positive, not {epsilon}")
    require_one_shape("poisson_nll_loss", input, label)
    losses = tensor.exp(input) - label * input if log_input else input - label * tensor.log(input + epsilon)
    if full:
        count = tensor.clip(label, min=1)
        stirling = (count + 0.5) * tensor.log(count) - count + math.log(2 * math.pi) / 2
        losses = tensor.where(label > 1, losses + stirling, losses)
    return reduce_losses(losses, reduction)


def gaussian_nll_loss(
    input: Tensor,
    label: Tensor,
    variance: Tensor,
    full: bool = False,
    epsilon: float = 1e-6,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Minus the log-likelihood of the labels under normal distributions. `full` adds the constant term.

    The variance may lack the last axis. It counts as at least `epsilon`, which does not stop its gradient.
    """
    if variance.ndim == input.ndim - 1:
        variance = variance[..., None]
    if not any(shapes_agree(variance.shape, shape) for shape in (input.shape, input.shape[:-1] + [1])):
        raise ValueError(f"gaussian_nll_loss: a variance of shape {variance.shape} does not suit shape {input.shape}")
    if isinstance(variance, _core.Tensor) and tensor.any(variance < 0):
        raise ValueError("gaussian_nll_loss: a variance is negative")
    fixed = variance.detach()
    variance = tensor.clip(fixed, min=epsilon) + (variance - fixed)
    losses = (tensor.log(variance) + tensor.square(input - label) / variance) * 0.5
    return reduce_losses(losses + math.log(2 * math.pi) / 2 if full else losses, reduction)
