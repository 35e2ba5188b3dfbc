"""Factorizations and solvers. Each matrix is a small draw added to a fixed one, so it is well conditioned, and its
pivots and the order of its singular values and eigenvalues do not change under finite differences.

Their gradients compile to many kernels, so `ROWS` go to the first order. test_linalg_gradients.py takes them and
`VARIANTS` to the second on the interpreter.
"""

import functools
import math

import numpy as np

from ops.table.common import NEEDS_AXES
from piragua import linalg
from piragua.testing import Input, OpCase, fixed

DTYPES = ("float64", "float32", "complex128", "complex64")
REAL_DTYPES = DTYPES[:2]
BATCH = 2
SQUARE, TALL, WIDE = (4, 4), (5, 3), (3, 5)


def graded(shape):
    return np.eye(*shape) * 3 * np.arange(1, shape[1] + 1)


def shuffled(shape):
    return np.roll(graded(shape), 1, axis=0)


def rotating(shape):
    """It has a pair of complex eigenvalues."""
    base = graded(shape)
    base[0, 1], base[1, 0] = 5, -5
    return base


def row(name, function, reference, shape=SQUARE, *others, base=graded, dtypes=DTYPES, batch=(BATCH,), **options):
    """`function` and `reference` take a batch of matrices of `shape`, then a tensor for each of `others`."""
    draw = Input((*batch, *shape), (-0.5, 0.5), differentiable=options.pop("differentiable", True))
    inputs = [draw, fixed(base(shape), None), *map(Input, others)]
    options = {"order": 1, "ulps": 32, "empty": None if batch else "it takes one matrix"} | options
    return OpCase(
        name,
        lambda x, offset, *rest: function(x + offset, *rest),
        lambda x, offset, *rest: reference(x + offset, *rest),
        inputs,
        dtypes,
        NEEDS_AXES,
        **options,
    )


def transposed(x):
    return x.swapaxes(-1, -2) if isinstance(x, np.ndarray) else linalg.matrix_transpose(x)


def adjoint(x):
    return transposed(x).conj()


def hermitian(x):
    return x + adjoint(x)


def power(x):
    return abs(x) * abs(x)


def alike(name, use, *arguments, **options):
    """`use` takes the module, NumPy's or ours, and returns what does not depend on the signs of vectors."""
    return row(name, functools.partial(use, linalg), functools.partial(use, np.linalg), *arguments, **options)


def use_svd(module, x, full=False):
    u, s, vh = module.svd(x, full_matrices=full)
    u, vh = u[..., :3], vh[..., :3, :]
    return s, power(u), u @ vh


def use_eigh(module, x, triangle="L"):
    values, vectors = module.eigh(hermitian(x), triangle)
    return values, vectors[..., :2] @ adjoint(vectors[..., :2])


def use_eig(module, x):
    values, vectors = module.eig(x)
    return (power(vectors) * (values * values + 0j)[..., None, :]).sum(-1)


def use_complete_qr(module, x):
    q, r = module.qr(x, "complete")
    return q[..., :3], r


def eliminate(x):
    """LU with partial pivoting: the factors in one matrix, the pivots and the permutation."""
    count = min(x.shape[-2:])
    pivots = np.zeros((*x.shape[:-2], count), np.int32)
    permutations = np.zeros((*x.shape[:-1], x.shape[-2]), x.dtype) + np.eye(x.shape[-2])
    for index in np.ndindex(x.shape[:-2]):
        a, p = x[index], permutations[index]
        for j in range(count):
            best = j + np.argmax(abs(a[j:, j]))
            a[[j, best]], p[:, [j, best]], pivots[(*index, j)] = a[[best, j]], p[:, [best, j]], best + 1
            a[j + 1 :, j] /= a[j, j]
            a[j + 1 :, j + 1 :] -= np.outer(a[j + 1 :, j], a[j, j + 1 :])
    return x, pivots, permutations


def unpacked(x):
    factors, _, permutation = eliminate(x)
    count = min(x.shape[-2:])
    return permutation, np.tril(factors[..., :count], -1) + np.eye(x.shape[-2], count), np.triu(factors[..., :count, :])


def unpacking(name, shape):
    return row(name, lambda x: linalg.lu_unpack(*linalg.lu(x)), unpacked, shape, base=shuffled, ops=["lu", "lu_unpack"])


def lu_solving(trans, flip):
    return row(
        f"lu_solve {trans}",
        lambda x, b: linalg.lu_solve(b, *linalg.lu(x), trans),
        lambda x, b: np.linalg.solve(flip(x), b),
        SQUARE,
        (4, 3),
        base=shuffled,
    )


def triangular(upper, transpose, unit, **options):
    def reference(x, b):
        a = np.triu(x, int(unit)) if upper else np.tril(x, -int(unit))
        return np.linalg.solve((transposed(a) if transpose else a) + unit * np.eye(4), b)

    name = f"triangular_solve upper={upper} transpose={transpose} unitriangular={unit}"
    return row(
        name,
        lambda x, b: linalg.triangular_solve(x, b, upper, transpose, unit),
        reference,
        SQUARE,
        (BATCH, 4, 3),
        **options,
    )


def exponential(x):
    small = x / 64
    return np.linalg.matrix_power(sum(np.linalg.matrix_power(small, k) / math.factorial(k) for k in range(16)), 64)


def reflectors(x, tau):
    product = np.eye(x.shape[-2])
    for j in range(tau.shape[-1]):
        v = np.tril(x, -1)[..., [j]] + np.eye(x.shape[-2])[:, [j]]
        product = product - tau[..., j, None, None] * product @ v @ adjoint(v)
    return product[..., : x.shape[-1]]


def least_squares(driver, shape):
    has_residuals = driver != "gelsy" and shape == TALL
    wanted = [True, has_residuals, driver != "gels", driver in ("gelsd", "gelss")]

    def chosen(results):
        return [result for result, is_wanted in zip(results, wanted, strict=True) if is_wanted]

    def reference(x, b):
        solution, rank = np.linalg.pinv(x) @ b, np.full(x.shape[:-2], 3, np.int32)
        return chosen([solution, power(x @ solution - b).sum(-2), rank, np.linalg.svd(x)[1]])

    def function(x, b):
        return chosen(linalg.lstsq(x, b, driver=driver))

    return row(f"lstsq {driver} {shape}", function, reference, shape, (BATCH, shape[0], 4), dtypes=REAL_DTYPES)


def ranks(x, tolerance):
    return [
        linalg.matrix_rank(x),
        linalg.matrix_rank(x, 4.5),
        linalg.matrix_rank(x, tolerance),
        linalg.matrix_rank(x, rtol=0.625),
    ]


ROWS = [
    alike("solve", lambda module, x, b: module.solve(x, b), SQUARE, (BATCH, 4, 3), base=shuffled),
    alike("inverse", lambda module, x: module.inv(x), base=shuffled),
    alike("det", lambda module, x: module.det(x), base=shuffled),
    row("slogdet", linalg.slogdet, lambda x: np.stack(np.linalg.slogdet(x)), base=shuffled),
    alike("cholesky", lambda module, x: module.cholesky(hermitian(x))),
    row(
        "cholesky_solve",
        lambda x, b: linalg.cholesky_solve(b, x),
        lambda x, b: np.linalg.solve(np.tril(x) @ adjoint(np.tril(x)), b),
        SQUARE,
        (BATCH, 4, 3),
        order=0,
    ),
    triangular(True, False, False),
    unpacking("lu of square matrices", SQUARE),
    lu_solving("N", lambda x: x),
    alike("matrix_power", lambda module, x: module.matrix_power(x, 3), order=0),
    row("matrix_exp", linalg.matrix_exp, exponential, base=lambda shape: rotating(shape) / 2, ulps=256),
    alike("qr", lambda module, x: module.qr(x), TALL),
    row("householder_product", linalg.householder_product, reflectors, TALL, (BATCH, 3), order=0),
    alike("svd", use_svd, TALL),
    row("svdvals", linalg.svdvals, lambda x: np.linalg.svd(x)[1], WIDE),
    alike("eigh", use_eigh),
    alike("eigvalsh", lambda module, x: module.eigvalsh(hermitian(x), "U"), order=0),
    alike("eig", use_eig, base=rotating, order=0),
    alike("eigvals", lambda module, x: (power(module.eigvals(x))).sum(-1), base=rotating, order=0),
    alike("pinv", lambda module, x: module.pinv(x), TALL, order=0),
    least_squares("gelsd", TALL),
    row(
        "matrix_rank",
        lambda x: ranks(x, linalg.norm(x, axis=[1, 2]) * 0.875),
        lambda x: [np.full(len(x), rank) for rank in (4, 3, 1, 2)],
        dtypes=REAL_DTYPES,
        differentiable=False,
        ops=["matrix_rank", "matrix_rank_tol", "matrix_rank_atol_rtol"],
    ),
]

VARIANTS = [
    row("solve for vectors", linalg.solve, lambda x, b: np.linalg.solve(x, b[..., None])[..., 0], SQUARE, (BATCH, 4)),
    alike("solve with one matrix", lambda module, x, b: module.solve(x, b), SQUARE, (3, 4, 5), batch=()),
    alike("solve broadcasts", lambda module, x, b: module.solve(x, b), SQUARE, (3, 1, 4, 5)),
    row(
        "solve from the right",
        lambda x, b: linalg.solve(x, b, False),
        lambda x, b: b @ np.linalg.inv(x),
        SQUARE,
        (3, 4),
    ),
    row(
        "cholesky upper",
        lambda x: linalg.cholesky(hermitian(x), True),
        lambda x: adjoint(np.linalg.cholesky(hermitian(x))),
    ),
    row(
        "cholesky_solve upper",
        lambda x, b: linalg.cholesky_solve(b, x, True),
        lambda x, b: np.linalg.solve(adjoint(np.triu(x)) @ np.triu(x), b),
        SQUARE,
        (4, 3),
    ),
    row("cholesky_inverse", linalg.cholesky_inverse, lambda x: np.linalg.inv(x @ adjoint(x)), batch=()),
    triangular(False, False, True),
    triangular(True, True, True, batch=()),
    triangular(False, True, False),
    row("lu", linalg.lu, lambda x: eliminate(x)[:2], WIDE, base=shuffled),
    unpacking("lu of tall matrices", TALL),
    unpacking("lu of wide matrices", WIDE),
    lu_solving("T", transposed),
    lu_solving("C", adjoint),
    *(alike(f"matrix_power {n}", lambda module, x, n=n: module.matrix_power(x, n)) for n in (-2, 0, 1, 6)),
    alike("qr of square matrices", lambda module, x: module.qr(x)),
    alike("qr of wide matrices", lambda module, x: module.qr(x), WIDE),
    alike("qr r", lambda module, x: module.qr(x, "r"), TALL),
    alike("qr complete", use_complete_qr, TALL),
    row("householder_product of fewer reflectors", linalg.householder_product, reflectors, (5, 4), (BATCH, 3)),
    row("ormqr", linalg.ormqr, lambda x, tau, y: reflectors(x, tau) @ y, SQUARE, (BATCH, 4), (BATCH, 4, 3)),
    alike("svd of square matrices", use_svd, (3, 3)),
    alike("svd of wide matrices", use_svd, WIDE),
    *(alike(f"svd full {shape}", functools.partial(use_svd, full=True), shape) for shape in (TALL, WIDE)),
    alike("eigh upper", functools.partial(use_eigh, triangle="U")),
    alike("pinv of wide matrices", lambda module, x: module.pinv(x), WIDE),
    alike("pinv hermitian", lambda module, x: module.pinv(hermitian(x), hermitian=True)),
    *(least_squares(driver, shape) for driver in ("gels", "gelsy", "gelss") for shape in (TALL, WIDE)),
    *(
        row(
            f"cond {p}",
            lambda x, p=p: linalg.cond(x, p),
            lambda x, p=p: np.linalg.cond(x, p),
            base=lambda shape: graded(shape) + 2,
            empty="Paddle refuses it",
        )
        for p in (None, -2, "fro", "nuc", 1, -math.inf)
    ),
]
