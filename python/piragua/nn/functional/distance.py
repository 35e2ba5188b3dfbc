"""Distances between vectors."""

from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.tensor.linalg import pdist, vector_norm

__all__ = ["pairwise_distance", "pdist"]


@aliases(x1="x", x2="y", eps="epsilon")
def pairwise_distance(
    x: Tensor, y: Tensor, p: float = 2.0, epsilon: float = 1e-6, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """The p-norm of x - y + epsilon along the last axis."""
    return vector_norm(x - y + epsilon, p, -1, keepdim)
