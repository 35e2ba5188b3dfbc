"""Turning ids into vectors."""

from piragua import _C_ops
from piragua._typing import Tensor

__all__ = ["embedding", "one_hot"]


def one_hot(x: Tensor, num_classes: int | Tensor = -1, name: str | None = None) -> Tensor:
    """A new last axis of float32 that is 1 at each label. With -1 it is just long enough for the largest."""
    if not isinstance(num_classes, Tensor) and num_classes == -1:
        num_classes = _C_ops.max(x) + 1
    return _C_ops.one_hot(x, num_classes)


def embedding(
    x: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    sparse: bool = False,
    scale_grad_by_freq: bool = False,
    name: str | None = None,
) -> Tensor:
    """The rows of `weight` that `x` names. The row `padding_idx` reads as zeros and gets no gradient."""
    if max_norm is not None or scale_grad_by_freq:
        raise NotImplementedError("embedding supports neither max_norm nor scale_grad_by_freq")
    if padding_idx is None:
        return _C_ops.embedding(x, weight, -1, sparse)
    rows = weight.shape[0]
    if not -rows <= padding_idx < rows:
        raise ValueError(f"embedding: padding_idx {padding_idx} is not one of the weight's {rows} rows")
    return _C_ops.embedding(x, weight, padding_idx % rows, sparse)
