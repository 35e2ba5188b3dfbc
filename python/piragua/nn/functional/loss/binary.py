"""Losses for answers of yes or no."""

from piragua import _C_ops, tensor
from piragua._typing import Tensor
from piragua.nn.functional.loss._shared import reduce_losses, require_one_shape

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "log_loss",
    "multi_label_soft_margin_loss",
    "sigmoid_focal_loss",
    "soft_margin_loss",
]


def binary_cross_entropy(
    input: Tensor, label: Tensor, weight: Tensor | None = None, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """The cross-entropy of probabilities. Logarithms stop at -100."""
    return reduce_losses(_C_ops.bce_loss(input, label), reduction, weight)


def binary_cross_entropy_with_logits(
    logit: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The cross-entropy of sigmoid(logit). `pos_weight` multiplies the part that positive labels add."""
    factor = None if pos_weight is None else label * (pos_weight - 1) + 1
    return reduce_losses(_C_ops.sigmoid_cross_entropy_with_logits(logit, label, factor), reduction, weight)


def log_loss(input: Tensor, label: Tensor, epsilon: float = 1e-4, name: str | None = None) -> Tensor:
    """Each element's cross-entropy, with `epsilon` added inside the logarithms."""
    return _C_ops.log_loss(input, label, epsilon)


def sigmoid_focal_loss(
    logit: Tensor,
    label: Tensor,
    normalizer: Tensor | None = None,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "sum",
    name: str | None = None,
) -> Tensor:
    """The cross-entropy, times the probability of error to the power `gamma`. Positive labels weigh `alpha`."""
    if normalizer is not None and normalizer.ndim > 1:
        raise ValueError(f"sigmoid_focal_loss: the normalizer must be 0-d or 1-d, but its shape is {normalizer.shape}")
    losses = _C_ops.sigmoid_cross_entropy_with_logits(logit, label) * (label * (2 * alpha - 1) + (1 - alpha))
    losses = losses * (label * tensor.sigmoid(-logit) + (1 - label) * tensor.sigmoid(logit)) ** gamma
    return reduce_losses(losses if normalizer is None else losses / normalizer, reduction)


def soft_margin_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """log(1 + exp(-label * input)), for labels of 1 and -1."""
    require_one_shape("soft_margin_loss", input, label)
    return reduce_losses(-_C_ops.logsigmoid(label.astype(input.dtype) * input), reduction)


def multi_label_soft_margin_loss(
    input: Tensor, label: Tensor, weight: Tensor | None = None, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """The cross-entropy of sigmoid(input), averaged over the classes of the last axis."""
    require_one_shape("multi_label_soft_margin_loss", input, label)
    label = label.astype(input.dtype)
    losses = (label - 1) * _C_ops.logsigmoid(-input) - label * _C_ops.logsigmoid(input)
    return reduce_losses(tensor.mean(losses if weight is None else losses * weight, -1), reduction)
