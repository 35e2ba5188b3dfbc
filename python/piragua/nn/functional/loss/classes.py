"""Losses for a choice among classes."""

import itertools
from collections.abc import Sequence
from typing import Any

from piragua import _C_ops, _core, tensor
from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.nn.functional._groups import require_one_process
from piragua.nn.functional.loss._shared import reduce_losses
from piragua.tensor._arguments import shapes_agree

__all__ = [
    "adaptive_log_softmax_with_loss",
    "cross_entropy",
    "dice_loss",
    "hsigmoid_loss",
    "kl_div",
    "margin_cross_entropy",
    "nll_loss",
    "npair_loss",
    "softmax_with_cross_entropy",
]


@aliases(target="label")
def cross_entropy(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
    name: str | None = None,
) -> Tensor:
    """The cross-entropy of logits, or of probabilities without `use_softmax`, with class numbers or soft labels."""
    return _C_ops.cross_entropy(
        input, label, weight, ignore_index, reduction, soft_label, axis, use_softmax, label_smoothing
    )


def softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Any:
    """Each sample's cross-entropy, with a 1 on the class axis; with `return_softmax`, the probabilities too."""
    softmax, loss = _C_ops.cross_entropy_with_softmax(
        logits, label, soft_label, True, numeric_stable_mode, ignore_index, axis
    )
    return (loss, softmax) if return_softmax else loss


def nll_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Minus the input at each label, for logarithms of probabilities along axis 1. The mean is a weighted one."""
    return _C_ops.nll_loss(input, label, weight, ignore_index, reduction)[0]


def kl_div(
    input: Tensor, label: Tensor, reduction: str = "mean", log_target: bool = False, name: str | None = None
) -> Tensor:
    """label * (log(label) - input); with `log_target` the label is a logarithm too. "batchmean" divides by axis 0."""
    if label.dtype is _core.DataType.FLOAT64:
        input = input.astype(label.dtype)
    return _C_ops.kldiv_loss(input, label, reduction, log_target)


def dice_loss(input: Tensor, label: Tensor, epsilon: float = 1e-5, name: str | None = None) -> Tensor:
    """The mean over samples of 1 - their Dice overlap, for probabilities along the last axis and class numbers."""
    if input.ndim < 2 or not shapes_agree(label.shape, input.shape[:-1] + [1]):
        raise AssertionError(f"dice_loss takes [N, ..., C] and [N, ..., 1], not {input.shape} and {label.shape}")
    truth = _C_ops.one_hot(label[..., 0], tensor.shape(input)[-1]).astype(input.dtype)
    within = list(range(1, input.ndim))
    return tensor.mean(1 - 2 * tensor.sum(input * truth, within) / (tensor.sum(input + truth, within) + epsilon))


def npair_loss(anchor: Tensor, positive: Tensor, labels: Tensor, l2_reg: float = 0.002) -> Tensor:
    """The cross-entropy of matching anchors with the positives of their label, plus a penalty on the lengths."""
    if 0 in anchor.shape or 0 in positive.shape:
        raise ValueError(f"npair_loss needs some pairs, but the shapes are {anchor.shape} and {positive.shape}")
    labels = tensor.flatten(labels)
    matches = (labels[:, None] == labels).astype(anchor.dtype)
    similarities = tensor.matmul(anchor, positive, transpose_y=True)
    loss = cross_entropy(similarities, matches / tensor.sum(matches, 1, keepdim=True), soft_label=True)
    return loss + tensor.mean(tensor.sum(anchor * anchor + positive * positive, 1)) * (l2_reg / 4)


def margin_cross_entropy(
    logits: Tensor,
    label: Tensor,
    margin1: float = 1.0,
    margin2: float = 0.5,
    margin3: float = 0.0,
    scale: float = 64.0,
    group: Any = None,
    return_softmax: bool = False,
    reduction: str | None = "mean",
) -> Any:
    """The cross-entropy of scaled cosines, in which the label's is cos(margin1 * angle + margin2) - margin3."""
    require_one_process("margin_cross_entropy", group)
    label = label[..., None] if label.ndim < logits.ndim else label
    is_label = _C_ops.one_hot(label[..., 0], tensor.shape(logits)[-1]) > 0
    angles = tensor.acos(tensor.take_along_axis(logits, label, -1))
    cosines = tensor.where(is_label, tensor.cos(angles * margin1 + margin2) - margin3, logits)
    losses, softmax = softmax_with_cross_entropy(cosines * scale, label, return_softmax=True)
    loss = reduce_losses(losses, reduction or "none")
    return (loss, softmax) if return_softmax else loss


def hsigmoid_loss(
    input: Tensor,
    label: Tensor,
    num_classes: int,
    weight: Tensor,
    bias: Tensor | None = None,
    path_table: Tensor | None = None,
    path_code: Tensor | None = None,
    is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The cross-entropy of the turns that lead to each class in a binary tree, whose nodes are the rows of `weight`.

    The tree is a complete one, unless `path_table` and `path_code` give each sample's nodes and turns, ended by -1.
    `is_sparse` only chooses how Paddle stores the gradient; here it is always dense.
    """
    if num_classes < 2:
        raise ValueError(f"hsigmoid_loss needs at least 2 classes, not {num_classes}")
    return _C_ops.hsigmoid_loss(input, label, weight, bias, path_table, path_code, num_classes)[0]


def _log_probability(logits: Tensor, label: Tensor) -> Tensor:
    return -cross_entropy(logits, label, reduction="none")


def adaptive_log_softmax_with_loss(
    input: Tensor,
    label: Tensor,
    head_weight: Tensor,
    tail_weights: Sequence[Sequence[Tensor]],
    cutoffs: Sequence[int],
    head_bias: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The logarithm of each label's probability, and minus their mean.

    The head scores the classes below the first cutoff, and then the clusters between neighbouring cutoffs. A pair of
    tail weights scores the classes of each cluster, only for the samples whose label is there.
    """
    if label.ndim > 1 or not shapes_agree(input.shape[:-1], label.shape) or input.ndim == 0:
        raise ValueError(f"the input must be [N, F] or [F], with a label each, not {input.shape} with {label.shape}")
    if label.ndim == 0:
        logs, loss = adaptive_log_softmax_with_loss(
            input[None], label[None], head_weight, tail_weights, cutoffs, head_bias
        )
        return logs[0], loss
    if isinstance(label, _core.Tensor) and tensor.any((label < 0) | (label >= cutoffs[-1])):
        raise ValueError(f"the labels must be in [0, {cutoffs[-1]}), not from {int(label.min())} to {int(label.max())}")
    # In a static program, a label that is in no cluster stays out of range.
    in_head = tensor.where(label < cutoffs[0], label, tensor.full_like(label, -1))
    logs = tensor.zeros_like(label, input.dtype)
    for cluster, (low, high) in enumerate(itertools.pairwise(cutoffs)):
        is_inside = (label >= low) & (label < high)
        in_head = tensor.where(is_inside, tensor.full_like(label, cutoffs[0] + cluster), in_head)
        rows = tensor.nonzero(is_inside)[:, 0]
        logits = tensor.index_select(input, rows) @ tail_weights[cluster][0] @ tail_weights[cluster][1]
        logs = tensor.index_add(logs, rows, 0, _log_probability(logits, tensor.index_select(label, rows) - low))
    logs = logs + _log_probability(_C_ops.linear(input, head_weight, head_bias), in_head)
    return logs, -tensor.mean(logs)
