"""Linear systems, inverses, determinants and functions of a matrix."""

from typing import Any

from piragua import _C_ops, _core
from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.device.current import follows_operands
from piragua.framework.dtype import dtype_name
from piragua.tensor._arguments import deliver
from piragua.tensor.creation import to_tensor
from piragua.tensor.linalg.arrangement import matrix_transpose

__all__ = [
    "cholesky_inverse",
    "cholesky_solve",
    "det",
    "inverse",
    "lstsq",
    "lu_solve",
    "matrix_exp",
    "matrix_power",
    "matrix_rank",
    "pinv",
    "slogdet",
    "solve",
    "triangular_solve",
]


@aliases(A="x", B="y")
def solve(x: Tensor, y: Tensor, left: bool = True, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The solution of `x @ out = y`, or of `out @ x = y` if not `left`.

    `y` holds vectors if it is 1-d, or has the shape of `x` without the last axis.
    """
    if left:
        return deliver(_C_ops.solve(x, y), out)
    sides = matrix_transpose(y)
    if sides.ndim == x.ndim - 1:
        # With another axis they cannot be taken for vectors.
        sides = _C_ops.unsqueeze(sides, 0)
    return deliver(matrix_transpose(_C_ops.solve(matrix_transpose(x), sides)), out)


def triangular_solve(
    x: Tensor,
    y: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
    name: str | None = None,
) -> Tensor:
    """The solution of `x @ out = y` for one triangle of `x`, whose diagonal counts as ones if `unitriangular`."""
    return _C_ops.triangular_solve(x, y, upper, transpose, unitriangular)


def cholesky_solve(x: Tensor, y: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The solution of `A @ out = x`, where `y` is the Cholesky factor of A."""
    return _C_ops.cholesky_solve(x, y, upper)


def lu_solve(b: Tensor, lu: Tensor, pivots: Tensor, trans: str = "N", name: str | None = None) -> Tensor:
    """The solution of `A @ out = b` from the results of `lu(A)`. 'T' takes A's transpose, 'C' its adjoint."""
    return _C_ops.lu_solve(b, lu, pivots, trans)


@follows_operands
def lstsq(
    x: Tensor, y: Tensor, rcond: float | None = None, driver: str | None = None, name: str | None = None
) -> tuple[Tensor, ...]:
    """The shortest minimizer of `|x @ out - y|`, the sums of squared residuals, the rank and the singular values.

    The drivers are LAPACK's. 'gels' needs full rank and gives none; only 'gelsd' and 'gelss' give singular values.
    Residuals need more rows than columns, full rank, and another driver than the default, 'gelsy'. What is not given
    is empty.
    """
    solution, residuals, rank, values = _C_ops.lstsq(x, y, rcond, "gelsy" if driver is None else driver)
    if driver in ("gelsd", "gelss") and isinstance(rank, _core.Tensor) and (rank.numpy() < x.shape[-1]).any():
        residuals = _C_ops.full((0,), 0, x.dtype)
    return solution, residuals, rank, values


def inverse(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse of each matrix. A singular one is a ValueError."""
    return _C_ops.inverse(x)


def cholesky_inverse(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The inverse of the matrix whose Cholesky factor is `x`."""
    if x.ndim != 2:
        raise ValueError(f"cholesky_inverse takes one matrix, but the shape is {x.shape}")
    factor = _C_ops.inverse(x)
    if upper:
        return _C_ops.matmul(factor, _C_ops.conj(factor), False, True)
    return _C_ops.matmul(_C_ops.conj(factor), factor, True, False)


def pinv(x: Tensor, rcond: float | Tensor = 1e-15, hermitian: bool = False, name: str | None = None) -> Tensor:
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as zero."""
    return _C_ops.pinv(x, rcond, hermitian)


def det(x: Tensor, name: str | None = None) -> Tensor:
    """The determinant of each matrix."""
    return _C_ops.det(x)


def slogdet(x: Tensor, name: str | None = None) -> Tensor:
    """The signs of the determinants and the logarithms of their magnitudes, stacked along a new first axis."""
    return _C_ops.slogdet(x)


def matrix_rank(
    x: Tensor,
    tol: float | Tensor | None = None,
    hermitian: bool = False,
    atol: float | Tensor | None = None,
    rtol: float | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The number of singular values above `tol`, or above both `atol` and `rtol` times the largest.

    By default the bound is the rounding error of the largest. Tensors of bounds broadcast with the batch.
    """
    if atol is not None or rtol is not None:
        if tol is not None:
            raise ValueError("matrix_rank: give 'tol', or 'atol' and 'rtol', not both")
        return _C_ops.matrix_rank_atol_rtol(x, atol, rtol, hermitian)
    if isinstance(tol, _core.Tensor | _core.Value):
        return _C_ops.matrix_rank_tol(x, tol, False, hermitian)
    return _C_ops.matrix_rank(x, tol or 0.0, tol is None, hermitian)


def matrix_power(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """Each matrix to a whole power; a negative one inverts it."""
    return _C_ops.matrix_power(x, n)


def matrix_exp(x: Any, name: str | None = None) -> Tensor:
    """The exponential of each matrix. One that is not finite gives NaN."""
    matrices = x if isinstance(x, _core.Tensor | _core.Value) else to_tensor(x)
    if not dtype_name(matrices.dtype).startswith(("float", "bfloat", "complex")):
        raise ValueError(f"matrix_exp takes floating-point or complex matrices, not {dtype_name(matrices.dtype)}")
    return _C_ops.matrix_exp(matrices)
