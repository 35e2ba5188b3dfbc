"""What the losses have in common."""

from piragua import tensor
from piragua._typing import Tensor


def check_reduction(reduction: str) -> None:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")


def reduce_losses(losses: Tensor, reduction: str, weight: Tensor | None = None) -> Tensor:
    check_reduction(reduction)
    if weight is not None:
        losses = losses * weight
    if reduction == "none":
        return losses
    return tensor.mean(losses) if reduction == "mean" else tensor.sum(losses)


def shapes_agree(first: list[int], second: list[int]) -> bool:
    return len(first) == len(second) and all(a == b or -1 in (a, b) for a, b in zip(first, second, strict=True))


def require_one_shape(function: str, first: Tensor, *others: Tensor) -> None:
    for other in others:
        if not shapes_agree(first.shape, other.shape):
            raise ValueError(f"{function} takes tensors of one shape, but they have {first.shape} and {other.shape}")
