"""Norms, distances and condition numbers."""

import math
import numbers
from collections.abc import Sequence

from piragua import _C_ops, _core
from piragua._keywords import aliases
from piragua._typing import Axes, DTypeLike, Tensor
from piragua.tensor._arguments import deliver

__all__ = ["cdist", "cond", "dist", "matrix_norm", "norm", "pdist", "vector_norm"]

_MATRIX_ORDERS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)


def _require_matrix_order(function: str, p: float | str) -> None:
    if p not in _MATRIX_ORDERS:
        raise ValueError(f"{function}: the order of a matrix norm must be one of {_MATRIX_ORDERS}, not {p!r}")


@aliases(ord="p", dim="axis")
def vector_norm(
    x: Tensor,
    p: float = 2.0,
    axis: Axes | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The p-norm of the elements along any axes, by default all of them. Order 0 counts those that are not zero."""
    if not isinstance(p, numbers.Real):
        raise ValueError(f"vector_norm: the order must be a number, not {p!r}")
    if dtype is not None:
        x = _C_ops.cast(x, dtype)
    if isinstance(axis, list | tuple):
        if len(axis) != 1:
            return deliver(_C_ops.vector_norm(x, p, axis, keepdim), out)
        axis = axis[0]
    return deliver(_C_ops.p_norm(x, p, axis, keepdim=keepdim, asvector=axis is None), out)


def matrix_norm(
    x: Tensor, p: float | str = "fro", axis: Sequence[int] = (-2, -1), keepdim: bool = False, name: str | None = None
) -> Tensor:
    """A norm of the matrices whose rows and columns run along the two axes.

    'fro' is the 2-norm of the elements, and 'nuc' the sum of the singular values. 2 is the largest of those, 1 the
    largest absolute sum of a column, and infinity that of a row; their negatives are the smallest.
    """
    if not isinstance(axis, list | tuple) or len(axis) != 2 or not all(-x.ndim <= each < x.ndim for each in axis):
        raise ValueError(f"matrix_norm: 'axis' must be two axes of the shape {x.shape}, not {axis!r}")
    rows, columns = axes = [each % x.ndim for each in axis]
    if rows == columns:
        raise ValueError(f"matrix_norm: the two axes must differ, but they are {axis}")
    _require_matrix_order("matrix_norm", p)
    if p == "fro":
        return _C_ops.frobenius_norm(x, axes, keepdim)
    combine = _C_ops.sum if isinstance(p, str) else _C_ops.max if p > 0 else _C_ops.min
    if p in ("nuc", 2, -2):
        others = [each for each in range(x.ndim) if each not in axes]
        result = combine(_C_ops.svdvals(_C_ops.transpose(x, others + axes)), -1)
        return _C_ops.unsqueeze(result, sorted(axes)) if keepdim else result
    return combine(_C_ops.p_norm(x, 1, rows if p in (1, -1) else columns, keepdim=True), axes, keepdim)


@aliases(input="x", A="x", ord="p", dim="axis")
def norm(
    x: Tensor,
    p: float | str | None = None,
    axis: Axes | None = None,
    keepdim: bool = False,
    out: Tensor | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """`matrix_norm` over two axes or for 'nuc', and else `vector_norm`, which flattens even a matrix. The default
    order is 2 for both."""
    if dtype is not None:
        x = _C_ops.cast(x, dtype)
    axes = [] if axis is None else list(axis) if isinstance(axis, Sequence) else [axis]
    if len(axes) == 2 or (isinstance(p, str) and (p != "fro" or len(axes) > 2)):
        return deliver(matrix_norm(x, 2 if p is None else p, axes or list(range(x.ndim)), keepdim), out)
    return vector_norm(x, 2 if p is None or isinstance(p, str) else p, axis, keepdim, out=out)


def dist(x: Tensor, y: Tensor, p: float = 2, name: str | None = None) -> Tensor:
    """The p-norm of all the elements of `x - y`."""
    return _C_ops.dist(x, y, p)


def cdist(
    x: Tensor,
    y: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
    name: str | None = None,
) -> Tensor:
    """The distance from each row of `x` to each row of `y`.

    For more than 25 rows, Euclidean distances go through a matrix product, which is faster and less exact for close
    points. 'use_mm_for_euclid_dist' and 'donot_use_mm_for_euclid_dist' force either way.
    """
    if min(x.ndim, y.ndim) < 2 or len({x.shape[-1], y.shape[-1]} - {-1}) > 1:
        raise AssertionError(f"cdist takes matrices with rows of one length, not the shapes {x.shape} and {y.shape}")
    return _C_ops.cdist(x, y, p, compute_mode)


def pdist(x: Tensor, p: float = 2.0, name: str | None = None) -> Tensor:
    """The distance from each row of a matrix to each later row."""
    if x.ndim != 2:
        raise AssertionError(f"pdist takes a matrix, but the shape is {x.shape}")
    return _C_ops.pdist(x, p)


def cond(x: Tensor, p: float | str | None = None, name: str | None = None) -> Tensor:
    """The norm of each matrix times that of its inverse. Orders 2, the default, and -2 take any shape."""
    order = 2 if p is None else p
    _require_matrix_order("cond", order)
    if x.ndim < 2 or (order not in (2, -2) and len(set(x.shape[-2:]) - {-1}) > 1):
        raise ValueError(f"cond takes matrices, square ones unless the order is 2 or -2, but the shape is {x.shape}")
    if 0 in x.shape:
        if isinstance(x, _core.Value):
            raise ValueError(f"cond takes no empty tensor in static mode, but the shape is {x.shape}")
        return _C_ops.frobenius_norm(x, (-2, -1))
    if order not in (2, -2):
        return _C_ops.multiply(matrix_norm(x, order), matrix_norm(_C_ops.inverse(x), order))
    values = _C_ops.svdvals(x)
    largest, smallest = _C_ops.max(values, -1), _C_ops.min(values, -1)
    return _C_ops.divide(largest, smallest) if order == 2 else _C_ops.divide(smallest, largest)
