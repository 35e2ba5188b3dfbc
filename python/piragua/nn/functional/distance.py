"""Distances between vectors."""

from piragua import tensor
from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.tensor import linalg

__all__ = ["pairwise_distance", "pdist"]


@aliases(x1="x", x2="y", eps="epsilon")
def pairwise_distance(
    x: Tensor, y: Tensor, p: float = 2.0, epsilon: float = 1e-6, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """The p-norm of x - y + epsilon along the last axis."""
    return linalg.vector_norm(x - y + epsilon, p, -1, keepdim)


def pdist(x: Tensor, p: float = 2.0, name: str | None = None) -> Tensor:
    """The distance between each two rows of a matrix, in the order (0, 1), (0, 2), ..., (1, 2), ..."""
    if x.ndim != 2:
        raise AssertionError(f"pdist takes a matrix, but the shape is {x.shape}")
    rows = tensor.arange(tensor.shape(x)[0])
    pairs = tensor.nonzero(rows[:, None] < rows)
    return linalg.vector_norm(tensor.index_select(x, pairs[:, 0]) - tensor.index_select(x, pairs[:, 1]), p, -1)
