"""Losses and distances between sequences that are not aligned."""

from collections.abc import Sequence

from piragua import _C_ops, tensor
from piragua._typing import Tensor
from piragua.nn.functional.loss._shared import check_reduction, reduce_losses

__all__ = ["ctc_loss", "edit_distance", "rnnt_loss"]


def ctc_loss(
    log_probs: Tensor,
    labels: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    blank: int = 0,
    reduction: str = "mean",
    norm_by_times: bool = False,
    zero_infinity: bool = False,
) -> Tensor:
    """Connectionist temporal classification of logits, as [step, batch, class]; the softmax is part of the loss.

    A sample with too few steps for its labels has a loss of 0. "mean" first divides each loss by its number of labels.
    `norm_by_times` divides the gradient by the number of steps.
    """
    check_reduction(reduction, AssertionError)
    losses = _C_ops.warpctc(log_probs, labels, input_lengths, label_lengths, blank, norm_by_times)[:, 0]
    if zero_infinity:
        losses = tensor.where(tensor.isinf(losses), tensor.zeros_like(losses), losses)
    if reduction == "mean":
        losses = losses / tensor.clip(tensor.flatten(label_lengths), min=1).astype(losses.dtype)
    return reduce_losses(losses, reduction)


def rnnt_loss(
    input: Tensor,
    label: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    blank: int = 0,
    fastemit_lambda: float = 0.001,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """The transducer loss of logarithms of probabilities, as [batch, step, labels + 1, class].

    The gradient of emitting a label is multiplied by 1 + fastemit_lambda.
    """
    check_reduction(reduction, AssertionError)
    return reduce_losses(_C_ops.warprnnt(input, label, input_lengths, label_lengths, blank, fastemit_lambda), reduction)


def edit_distance(
    input: Tensor,
    label: Tensor,
    normalized: bool = True,
    ignored_tokens: Sequence[int] | None = None,
    input_length: Tensor | None = None,
    label_length: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The number of rows, and the Levenshtein distance of each from its label; `normalized` by the label's length."""
    if ignored_tokens:
        raise ValueError("edit_distance takes no ignored_tokens; remove them from the sequences")
    count, distances = _C_ops.edit_distance(input, label, input_length, label_length, normalized)
    return count, distances
