"""Choosing and combining elements."""

from collections.abc import Sequence

from piragua import _C_ops
from piragua._keywords import aliases
from piragua._typing import Tensor

__all__ = ["cartesian_prod", "combinations", "isin", "multiplex", "take"]


def take(x: Tensor, index: Tensor, mode: str = "raise", name: str | None = None) -> Tensor:
    """Elements by their row-major position. One out of range may "raise", "wrap" around, or "clip" to an end."""
    if not isinstance(index, Tensor):
        raise TypeError(f"take needs a tensor as the index, not {type(index).__name__}")
    return _C_ops.take(x, index, mode)


def multiplex(inputs: Sequence[Tensor], index: Tensor, name: str | None = None) -> Tensor:
    """Takes row i from the input that `index[i, 0]` names."""
    return _C_ops.multiplex(inputs, index)


@aliases(elements="x", test_elements="test_x")
def isin(
    x: Tensor, test_x: Tensor, assume_unique: bool = False, invert: bool = False, name: str | None = None
) -> Tensor:
    """Which elements occur in `test_x`, or do not if `invert`. The answer is right whatever `assume_unique` says."""
    return _C_ops.isin(x, test_x, invert)


def combinations(x: Tensor, r: int = 2, with_replacement: bool = False, name: str | None = None) -> Tensor:
    """A row for each way to choose `r` elements of a vector, in the order of `itertools`."""
    return _C_ops.combinations(x, r, with_replacement)


def cartesian_prod(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """A row for each way to choose one element of every vector. A single vector is returned as it is."""
    if len(x) == 0 or any(vector.ndim != 1 for vector in x):
        raise ValueError(f"cartesian_prod needs vectors, but got shapes {[list(each.shape) for each in x]}")
    if len(x) == 1:
        return x[0]
    return _C_ops.flatten(_C_ops.stack(_C_ops.meshgrid(x), -1), 0, -2)
