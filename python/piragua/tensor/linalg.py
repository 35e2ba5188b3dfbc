"""Transposes and matrix products."""

from collections.abc import Sequence

from piragua import _C_ops
from piragua._typing import Tensor
from piragua.tensor._arguments import deliver

__all__ = ["bmm", "dot", "matmul", "t", "transpose"]


def transpose(x: Tensor, perm: Sequence[int], name: str | None = None) -> Tensor:
    """Axis i of the result is axis `perm[i]` of `x`."""
    return _C_ops.transpose(x, perm)


def t(input: Tensor, name: str | None = None) -> Tensor:
    """The transpose of a matrix. A vector or a 0-d tensor stays as it is."""
    if input.ndim > 2:
        raise ValueError(f"t takes at most 2 axes, but the shape is {input.shape}; use transpose")
    return _C_ops.transpose(input, (1, 0)) if input.ndim == 2 else input


def matmul(
    x: Tensor,
    y: Tensor,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The matrix product over the last two axes; the others broadcast."""
    return deliver(_C_ops.matmul(x, y, transpose_x, transpose_y), out)


def bmm(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The products of two equally long batches of matrices."""
    return deliver(_C_ops.bmm(x, y), out)


def dot(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The inner product of two vectors, or of each pair of rows, with no conjugation."""
    return deliver(_C_ops.dot(x, y), out)
