"""Sums of products in Einstein's notation."""

from piragua import _C_ops
from piragua._typing import Tensor

__all__ = ["einsum"]


def einsum(equation: str, *operands: Tensor) -> Tensor:
    """The sum, over the labels that the result lacks, of the product of the operands: 'ij,jk->ik' is `matmul`.

    Labels are letters, of either case alike, and '...' stands for the remaining axes, which broadcast. Without '->'
    the result has those, then the labels that stand once, in alphabetical order. A repeated label means a diagonal.
    """
    return _C_ops.einsum(operands, equation)
