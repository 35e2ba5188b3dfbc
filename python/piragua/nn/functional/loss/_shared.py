"""What the losses have in common."""

from piragua import tensor
from piragua._typing import Tensor
from piragua.tensor._arguments import shapes_agree


def check_reduction(reduction: str, error: type[Exception] = ValueError) -> None:
    if reduction not in ("mean", "sum", "none"):
        raise error(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")


def reduce_losses(losses: Tensor, reduction: str, weight: Tensor | None = None) -> Tensor:
    check_reduction(reduction)
    if weight is not None:
        losses = losses * weight
    if reduction == "none":
        return losses
    return tensor.mean(losses) if reduction == "mean" else tensor.sum(losses)


def require_one_shape(function: str, first: Tensor, *others: Tensor) -> None:
    for other in others:
        if not shapes_agree(first.shape, other.shape):
            raise ValueError(f"{function} takes tensors of one shape, but they have {first.shape} and {other.shape}")
