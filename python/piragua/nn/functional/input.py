"""Turning ids into vectors."""

from piragua import _C_ops, tensor
from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.autograd.grad_mode import no_grad
from piragua.tensor import linalg

__all__ = ["embedding", "embedding_renorm_", "one_hot"]


@aliases(input="x")
def one_hot(x: Tensor, num_classes: int | Tensor = -1, name: str | None = None) -> Tensor:
    """A new last axis of float32 that is 1 at each label. With -1 it is just long enough for the largest."""
    if not isinstance(num_classes, Tensor) and num_classes == -1:
        num_classes = tensor.max(x) + 1
    return _C_ops.one_hot(x, num_classes)


def embedding_renorm_(x: Tensor, weight: Tensor, max_norm: float, norm_type: float = 2.0) -> Tensor:
    """Shortens those rows of `weight` that `x` names and whose norm exceeds `max_norm`, in place."""
    stopped = weight.stop_gradient
    with no_grad():
        ids = tensor.flatten(x)
        rows = _C_ops.embedding(ids, weight)
        norms = linalg.vector_norm(rows, norm_type, 1, True)
        weight[ids] = tensor.where(norms > max_norm, rows * (max_norm / (norms + 1e-7)), rows)
    weight.stop_gradient = stopped
    return weight


@aliases(input="x")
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
    """The rows of `weight` that `x` names. The row `padding_idx` reads as zeros and gets no gradient.

    `max_norm` first applies `embedding_renorm_`. `scale_grad_by_freq` divides a row's gradient by the number of its
    uses. `sparse` only chooses how Paddle stores the gradient; here it is always dense.
    """
    if sparse and scale_grad_by_freq:
        raise AttributeError("embedding: scale_grad_by_freq does not go with sparse")
    padding = -1
    if padding_idx is not None:
        rows = weight.shape[0]
        if not -rows <= padding_idx < rows:
            raise ValueError(f"embedding: padding_idx {padding_idx} is not one of the weight's {rows} rows")
        padding = padding_idx % rows
    if max_norm:
        embedding_renorm_(x, weight, max_norm, norm_type)
    return (_C_ops.embedding_with_scaled_gradient if scale_grad_by_freq else _C_ops.embedding)(x, weight, padding)
