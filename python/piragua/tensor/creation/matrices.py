"""Diagonal and triangular matrices."""

from typing import Any

from piragua import _C_ops
from piragua._keywords import aliases
from piragua._typing import DTypeLike, Tensor
from piragua.tensor._arguments import create, deliver, dtype_or_default
from piragua.tensor.creation.copying import assign

__all__ = ["diag", "diag_embed", "diagflat", "eye", "tril", "tril_", "tril_indices", "triu", "triu_", "triu_indices"]


@aliases(n="num_rows", m="num_columns")
def eye(
    num_rows: int | Tensor,
    num_columns: int | Tensor | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A matrix with ones on its diagonal and zeros elsewhere."""
    return create(
        _C_ops.eye,
        (num_rows, num_rows if num_columns is None else num_columns, dtype_or_default(dtype)),
        out,
        device,
        requires_grad,
        pin_memory,
    )


@aliases(input="x")
def tril(x: Tensor, diagonal: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The matrices of `x` with zeros above a diagonal."""
    return deliver(_C_ops.tril(x, diagonal), out)


@aliases(input="x")
def triu(x: Tensor, diagonal: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The matrices of `x` with zeros below a diagonal."""
    return deliver(_C_ops.triu(x, diagonal), out)


def tril_(x: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    """`tril`, written into `x`."""
    return _C_ops.tril_(x, diagonal)


def triu_(x: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    """`triu`, written into `x`."""
    return _C_ops.triu_(x, diagonal)


def _matrix_sizes(row: int, col: int | None) -> tuple[int, int]:
    sizes = (row, row if col is None else col)
    if not all(isinstance(size, int) and size >= 0 for size in sizes):
        raise TypeError(f"row and col must be integers that are not negative, but they are {row!r} and {col!r}")
    return sizes


def tril_indices(row: int, col: int | None, offset: int = 0, dtype: DTypeLike = "int64") -> Tensor:
    """The rows, and under them the columns, of the elements that `tril` keeps."""
    return _C_ops.tril_indices(*_matrix_sizes(row, col), offset, dtype)


def triu_indices(row: int, col: int | None = None, offset: int = 0, dtype: DTypeLike = "int64") -> Tensor:
    """The rows, and under them the columns, of the elements that `triu` keeps."""
    return _C_ops.triu_indices(*_matrix_sizes(row, col), offset, dtype)


def diag(x: Tensor, offset: int = 0, padding_value: float = 0, name: str | None = None) -> Tensor:
    """A matrix with a vector on one diagonal, or that diagonal of a matrix."""
    return _C_ops.diag(x, offset, padding_value)


def diagflat(x: Tensor, offset: int = 0, name: str | None = None) -> Tensor:
    """A matrix with all the elements of `x` on one diagonal."""
    return _C_ops.diag(_C_ops.flatten(x, 0, -1), offset)


def diag_embed(input: Any, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Matrices on the axes `dim1` and `dim2`, with the input's last axis along a diagonal."""
    return _C_ops.diag_embed(input if isinstance(input, Tensor) else assign(input), offset, dim1, dim2)
