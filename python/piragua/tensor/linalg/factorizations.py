"""Factorizations and eigenvalues."""

from typing import Any

from piragua import _C_ops, _core
from piragua._typing import Tensor
from piragua.device.current import follows_operands
from piragua.tensor._arguments import deliver
from piragua.tensor.linalg.arrangement import matrix_transpose
from piragua.tensor.random import randn

__all__ = [
    "cholesky",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "householder_product",
    "lu",
    "lu_unpack",
    "ormqr",
    "pca_lowrank",
    "qr",
    "svd",
    "svd_lowrank",
    "svdvals",
]


def cholesky(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The lower triangular L with `x = L @ L^H`, or its adjoint. Only that triangle of `x` is read."""
    if x.ndim < 2 or len(set(x.shape[-2:]) - {-1}) > 1:
        raise AssertionError(f"cholesky takes square matrices, but the shape is {x.shape}")
    return _C_ops.cholesky(x, upper)


def lu(x: Tensor, pivot: bool = True, get_infos: bool = False, name: str | None = None) -> tuple[Tensor, ...]:
    """L and U in one matrix, and the rows that were swapped in, counted from 1.

    With `get_infos`, also the position of each matrix's first zero pivot, or 0.
    """
    return tuple(_C_ops.lu(x, pivot)[: 3 if get_infos else 2])


def lu_unpack(
    x: Tensor, y: Tensor, unpack_ludata: bool = True, unpack_pivots: bool = True, name: str | None = None
) -> tuple[Tensor, ...]:
    """P, L and U, whose product is the matrix, from the two results of `lu`. What is not unpacked is empty."""
    return tuple(_C_ops.lu_unpack(x, y, unpack_ludata, unpack_pivots))


def qr(x: Tensor, mode: str = "reduced", name: str | None = None) -> Any:
    """Q with orthonormal columns and the upper triangular R. 'complete' makes Q square, and 'r' returns R alone."""
    q, r = _C_ops.qr(x, mode)
    return r if mode == "r" else (q, r)


def householder_product(x: Tensor, tau: Tensor, name: str | None = None) -> Tensor:
    """The first columns of the product of the reflectors `I - tau[i] v v^H`, each v below the diagonal of `x`."""
    try:
        return _C_ops.householder_product(x, tau)
    except ValueError as error:
        # Paddle checks these arguments with assertions.
        raise AssertionError(str(error)) from None


def ormqr(
    x: Tensor, tau: Tensor, y: Tensor, left: bool = True, transpose: bool = False, name: str | None = None
) -> Tensor:
    """`Q @ y` or `y @ Q`, where Q is `householder_product(x, tau)` or its transpose."""
    q = householder_product(x, tau)
    try:
        return _C_ops.matmul(q, y, transpose, False) if left else _C_ops.matmul(y, q, False, transpose)
    except ValueError as error:
        raise AssertionError(f"ormqr: {error}") from None


def svd(
    x: Tensor, full_matrices: bool = False, name: str | None = None, *, out: tuple[Tensor, Tensor, Tensor] | None = None
) -> tuple[Tensor, ...]:
    """U, the falling singular values S, and VH, with `x = U @ diag(S) @ VH`."""
    return tuple(deliver(*pair) for pair in zip(_C_ops.svd(x, full_matrices), out or [None] * 3, strict=True))


def svdvals(x: Tensor, name: str | None = None) -> Tensor:
    """The singular values, falling."""
    return _C_ops.svdvals(x)


def eigh(x: Tensor, UPLO: str = "L", name: str | None = None) -> tuple[Tensor, ...]:
    """The rising eigenvalues of Hermitian matrices, and their vectors as columns. One triangle is read."""
    return tuple(_C_ops.eigh(x, UPLO))


def eigvalsh(x: Tensor, UPLO: str = "L", name: str | None = None) -> Tensor:
    """The values of `eigh`."""
    return _C_ops.eigvalsh(x, UPLO)


def eig(x: Tensor, name: str | None = None) -> tuple[Tensor, ...]:
    """The complex eigenvalues, in no set order, and their vectors as columns of unit length."""
    return tuple(_C_ops.eig(x))


def eigvals(x: Tensor, name: str | None = None) -> Tensor:
    """The complex eigenvalues, in no set order."""
    return _C_ops.eigvals(x)


def _adjoint(x: Tensor) -> Tensor:
    return _C_ops.conj(matrix_transpose(x))


def _require_matrices(function: str, x: Tensor) -> None:
    if not isinstance(x, _core.Tensor | _core.Value) or x.ndim < 2 or -1 in x.shape[-2:]:
        raise ValueError(f"{function} takes a tensor of matrices with known sizes")


@follows_operands
def svd_lowrank(
    x: Tensor, q: int | None = None, niter: int = 2, M: Tensor | None = None, name: str | None = None
) -> tuple[Tensor, ...]:
    """U, S and V for the `q` largest singular values of `x - M`, estimated from `niter` randomized power steps."""
    _require_matrices("svd_lowrank", x)
    shorter = min(x.shape[-2:])
    rank = min(6, shorter) if q is None else q
    if rank < 0 or 0 < shorter < rank or niter < 0:
        raise ValueError(f"svd_lowrank: q must be from 0 to {shorter} and niter at least 0, not {q} and {niter}")
    if M is not None:
        x = _C_ops.subtract(x, _C_ops.expand_as(M, x))
    adjoint = _adjoint(x)
    basis = qr(_C_ops.matmul(adjoint, _C_ops.cast(randn([x.shape[-2], rank]), x.dtype)))[0]
    for _ in range(niter):
        basis = qr(_C_ops.matmul(adjoint, qr(_C_ops.matmul(x, basis))[0]))[0]
    u, s, vh = svd(_C_ops.matmul(x, basis))
    return u, s, _C_ops.matmul(basis, _adjoint(vh))


def pca_lowrank(
    x: Tensor, q: int | None = None, center: bool = True, niter: int = 2, name: str | None = None
) -> tuple[Tensor, ...]:
    """`svd_lowrank` of the rows less their mean: the columns of V are the principal directions."""
    _require_matrices("pca_lowrank", x)
    return svd_lowrank(x, q, niter, _C_ops.mean(x, -2, True) if center else None)
