"""Losses. `reduction` is "mean", "sum" or "none"."""

from typing import Any

from piragua import _C_ops
from piragua._typing import Tensor

__all__ = ["cross_entropy", "l1_loss", "mse_loss", "softmax_with_cross_entropy"]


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


def mse_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """The squared difference."""
    return _C_ops.mse_loss(input, label, reduction)


def l1_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """The absolute difference."""
    return _C_ops.l1_loss(input, label, reduction)
