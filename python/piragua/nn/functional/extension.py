"""Helpers for padded sequences and beam search."""

from piragua import _C_ops, tensor
from piragua._typing import DTypeLike, Tensor

# Paddle files this here too.
from piragua.nn.functional.vision import temporal_shift  # noqa: F401

__all__ = ["diag_embed", "gather_tree", "sequence_mask"]


def sequence_mask(
    x: Tensor, maxlen: int | Tensor | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> Tensor:
    """A new last axis of `maxlen` places, by default the largest length in x, that is 1 below each length."""
    return _C_ops.sequence_mask(x, -1 if maxlen is None else maxlen, dtype)


def gather_tree(ids: Tensor, parents: Tensor) -> Tensor:
    """The whole sequence behind each final beam. Both tensors are [step, batch, beam]."""
    return _C_ops.gather_tree(ids, parents)


def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Matrices that hold the last axis of the input on a diagonal."""
    return tensor.diag_embed(input, offset, dim1, dim2)
