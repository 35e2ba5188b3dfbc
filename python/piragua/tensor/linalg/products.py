"""Products of matrices and of vectors."""

import numbers
import string
from collections.abc import Sequence
from typing import Any

from piragua import _C_ops, _core
from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.tensor._arguments import deliver

__all__ = [
    "addmm",
    "addmm_",
    "baddbmm",
    "baddbmm_",
    "bmm",
    "cross",
    "dot",
    "inner",
    "kron",
    "matmul",
    "multi_dot",
    "mv",
    "outer",
    "tensordot",
    "vecdot",
]


@aliases(input="x", other="y")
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


@aliases(input="x", mat2="y")
def bmm(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The products of two equally long batches of matrices."""
    return deliver(_C_ops.bmm(x, y), out)


@aliases(input="x", tensor="y")
def dot(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The inner product of two vectors, or of each pair of rows, with no conjugation."""
    return deliver(_C_ops.dot(x, y), out)


def mv(x: Tensor, vec: Tensor, name: str | None = None) -> Tensor:
    """A matrix times a vector."""
    return _C_ops.mv(x, vec)


def vecdot(x: Tensor, y: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    """The inner products along `axis`, with `x` conjugated. The tensors broadcast."""
    return _C_ops.sum(_C_ops.multiply(_C_ops.conj(x), y), axis)


def addmm(
    input: Tensor, x: Tensor, y: Tensor, beta: float = 1.0, alpha: float = 1.0, name: str | None = None
) -> Tensor:
    """`beta * input + alpha * x @ y` for two matrices."""
    return _C_ops.addmm(input, x, y, beta, alpha)


def addmm_(
    input: Tensor, x: Tensor, y: Tensor, beta: float = 1.0, alpha: float = 1.0, name: str | None = None
) -> Tensor:
    """`addmm` into `input`."""
    return _C_ops.addmm_(input, x, y, beta, alpha)


def baddbmm(
    input: Tensor, x: Tensor, y: Tensor, beta: float = 1.0, alpha: float = 1.0, name: str | None = None
) -> Tensor:
    """`addmm` for batches. A 2-d `input` holds one row for each matrix."""
    return _C_ops.baddbmm(input, x, y, beta, alpha)


def baddbmm_(
    input: Tensor, x: Tensor, y: Tensor, beta: float = 1.0, alpha: float = 1.0, name: str | None = None
) -> Tensor:
    """`baddbmm` into `input`."""
    return _C_ops.baddbmm_(input, x, y, beta, alpha)


def multi_dot(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """The product of a chain of matrices, in the cheapest order. The first and the last may be vectors."""
    return _C_ops.multi_dot(x)


def kron(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The Kronecker product: each element of `x` becomes a block that is `y` times it."""
    return _C_ops.kron(x, y)


@aliases(dim="axis")
def cross(x: Tensor, y: Tensor, axis: int | None = 9, name: str | None = None) -> Tensor:
    """The cross products along `axis`, which by default is the first one of size 3."""
    return _C_ops.cross(x, y, axis)


@aliases(input="x", vec2="y")
def outer(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The matrix of the products of every element of `x` with every element of `y`."""
    return deliver(_C_ops.multiply(_C_ops.unsqueeze(_C_ops.flatten(x, 0, -1), 1), _C_ops.flatten(y, 0, -1)), out)


def inner(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Sums of products over the last axes. An eager tensor of one element, or any 0-d one, just multiplies."""
    if any(each.ndim == 0 or (isinstance(each, _core.Tensor) and each.size == 1) for each in (x, y)):
        return _C_ops.multiply(x, y)
    if x.shape[-1] != y.shape[-1] and -1 not in (x.shape[-1], y.shape[-1]):
        raise ValueError(f"inner: the last axes must have one size, but the shapes are {x.shape} and {y.shape}")
    return tensordot(x, y, [-1])


def _as_list(axes: Any) -> list[Any]:
    if isinstance(axes, _core.Value):
        raise TypeError("tensordot: the axes cannot be a tensor in static mode")
    return list(axes.tolist() if isinstance(axes, _core.Tensor) else axes)


def _paired_axes(axes: Any, rank: int) -> list[tuple[int, int]]:
    """The shorter of two lists goes on as the longer one does."""
    if isinstance(axes, numbers.Integral):
        if int(axes) < 0:
            raise AssertionError(f"tensordot: the number of axes must not be negative, but it is {axes}")
        if int(axes) > rank:
            raise IndexError(f"tensordot: {axes} axes cannot be summed over in a tensor that has {rank}")
        return [(rank - int(axes) + i, i) for i in range(int(axes))]
    given = _as_list(axes)
    if not given or isinstance(given[0], numbers.Integral):
        given = [given]
    left, right = _as_list(given[0]), _as_list(given[1]) if len(given) > 1 else []
    return list(zip(left + right[len(left) :], right + left[len(right) :], strict=True))


def tensordot(x: Tensor, y: Tensor, axes: int | Sequence[Any] | Tensor = 2, name: str | None = None) -> Tensor:
    """Sums of products over pairs of axes.

    `axes` is a count (the last ones of `x` and the first ones of `y`), a list for both tensors, or a list for each. An
    axis of size 1 broadcasts.
    """
    pairs = _paired_axes(axes, x.ndim)
    left, right = list(string.ascii_lowercase[: x.ndim]), list(string.ascii_lowercase[x.ndim : x.ndim + y.ndim])
    for i, j in pairs:
        if not (-x.ndim <= i < x.ndim and -y.ndim <= j < y.ndim):
            raise IndexError(f"tensordot: axes {i} and {j} must be in range for the shapes {x.shape} and {y.shape}")
        if left[i] in right or right[j] in left:
            raise ValueError(f"tensordot: an axis is listed twice in {pairs}")
        if len({x.shape[i], y.shape[j]} - {1, -1}) > 1:
            raise AssertionError(f"tensordot: axis {i} of {x.shape} and axis {j} of {y.shape} must have one size")
        right[j] = left[i]
    return _C_ops.einsum([x, y], f"{''.join(left)},{''.join(right)}")
