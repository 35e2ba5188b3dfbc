import numpy as np

from parity.harness import case, error_of, evaluate, normal

INF = float("inf")


def double(*shape, seed=0):
    return normal(*shape, seed=seed, dtype="float64")


SQUARE, TALL, WIDE, SIDES = double(2, 3, 3), double(2, 4, 3), double(2, 3, 4), double(2, 3, 2, seed=1)
POSITIVE = SQUARE @ SQUARE.swapaxes(1, 2) + np.eye(3)
COMPLEX = SQUARE + 1j * double(2, 3, 3, seed=1)

# A function of `paddle.linalg` and of tensors, and the arrays. The conventions for gradients must be Paddle's.
DIFFERENTIABLE = {
    "cholesky": (lambda la, x: la.cholesky(x, True), POSITIVE),
    "cholesky_solve": (lambda la, x, y: la.cholesky_solve(x, y), SIDES, np.tril(POSITIVE)),
    "eigh": (lambda la, x: la.eigh(x, "U")[1], SQUARE),
    "eigenvalues": (lambda la, x: la.eigh(x)[0], COMPLEX[0]),
    "svd": (lambda la, x: la.svd(x, True)[0], TALL),
    "qr": (lambda la, x: (lambda q, r: q + r[..., 1:])(*la.qr(x)), WIDE),
    "lu": (lambda la, x: la.lu(x)[0], TALL),
    "slogdet": (lambda la, x: la.slogdet(x), SQUARE),
    "solve_vectors": (lambda la, x, y: la.solve(x, y), SQUARE, SIDES[..., 0].copy()),
    "norm_flattens": (lambda la, x: la.norm(x, 4, keepdim=True), TALL),
    "norm_ties": (lambda la, x: la.norm(x, INF), np.array([1.0, -3, 3])),
    "matrix_norm_ties": (lambda la, x: la.matrix_norm(x, 1), np.array([[1.0, -3, 3]])),
    "nuclear": (lambda la, x: la.norm(x, "nuc", [2, 0], True), TALL),
}


@case("eager", variants=DIFFERENTIABLE, rtol=1e-9, atol=1e-10)
def with_gradients(paddle, variant):
    function, *arrays = variant
    return evaluate(paddle, lambda *tensors: function(paddle.linalg, *tensors), *arrays)


@case(variants={"norm": lambda p, x: p.linalg.norm(x), "dist": lambda p, x: p.dist(x, x[0] * 2, 1)})
def a_full_reduction_is_zero_dimensional(paddle, function):
    return evaluate(paddle, lambda x: function(paddle, x), TALL)


COUNTS = np.array([1, 2, 1, 4])
VALUES = {
    "svd": (lambda p, x: p.linalg.svd(x), COMPLEX),
    "eig": (lambda p, x: [*p.linalg.eig(x), p.linalg.eigvals(x)], SQUARE),
    "lu": (lambda p, x: p.linalg.lu(x, get_infos=True), np.array([[1.0, 2], [2, 4]])),
    "slogdet": (lambda p, x: [p.linalg.slogdet(x)], COMPLEX),
    **{
        f"lstsq_{driver}": (
            lambda p, x, y, driver=driver: p.linalg.lstsq(x, y, driver=driver),
            TALL,
            double(2, 4, 2, seed=1),
        )
        for driver in (None, "gels", "gelsd")
    },
    "matrix_rank": (
        lambda p, x: [p.linalg.matrix_rank(x, **each) for each in ({}, {"tol": 0}, {"atol": 0.0}, {"atol": 1e-12})],
        np.diag(np.float32([1, 1e-9])),
    ),
    "empty_norms": (lambda p, x: [p.linalg.norm(x, order, 0) for order in (2, -1, INF, -INF)], double(0, 3)),
    "ormqr": (lambda p, x, tau, y: [p.linalg.ormqr(x, tau, y, transpose=True)], TALL, double(2, 3), TALL),
    "baddbmm": (lambda p, base, x, y: [p.baddbmm(base, x, y, 2.0, 0.5)], double(2, 2), SQUARE, SIDES),
    "addmm_hides_nan": (lambda p, x: [p.addmm(x * np.nan, x, x, beta=0.0)], SQUARE[0]),
    "einsum": (lambda p, x: [p.einsum(each, x) for each in ("aIi", "Cba", "ijk->ii", "...j->j...")], SQUARE),
    "tensordot": (
        lambda p, x, y: [p.tensordot(x, y, axes) for axes in ([0, 1], [[1, 0], [1]], [[0], [2]])],
        SQUARE,
        SIDES,
    ),
    "histogram": (
        lambda p, x: [
            p.histogram(x, 4),
            p.histogram(x, 3, 0, 3, x),
            p.histogram(x[:1], 4),
            p.histogram(x, 2, density=True),
        ],
        COUNTS,
    ),
    "histogram_bin_edges": (lambda p, x: [p.histogram_bin_edges(x, 3), p.histogram_bin_edges(x, 2, 1, 1)], SQUARE),
    "histogramdd": (lambda p, x: (lambda counts, edges: [counts, *edges])(*p.histogramdd(x, 2, density=True)), TALL),
    "bincount": (lambda p, x: [p.bincount(x, x), p.bincount(x, minlength=7), p.bincount(x[:0], minlength=2)], COUNTS),
}


@case("eager", variants=VALUES)
def values(paddle, variant):
    function, *arrays = variant
    results = function(paddle, *map(paddle.to_tensor, arrays))
    return [result.numpy() if result.size else list(result.shape) for result in results]


@case("eager")
def errors(paddle):
    la, x, wide, vector = paddle.linalg, *map(paddle.to_tensor, (SQUARE[0], WIDE[0], SQUARE[0, 0]))
    counts = paddle.to_tensor(COUNTS)
    calls = {
        "singular": lambda: la.inv(x * 0),
        "not square": lambda: la.det(wide),
        "integers": lambda: la.inv(x.astype("int64")),
        "cholesky's shape": lambda: la.cholesky(wide),
        "indefinite": lambda: la.cholesky(x * 0),
        "mixed dtypes": lambda: la.solve(x, x.astype("float32")),
        "qr's mode": lambda: la.qr(x, "full"),
        "UPLO": lambda: la.eigh(x, "X"),
        "no pivoting": lambda: la.lu(x, False),
        "pivot out of range": lambda: la.lu_unpack(x, paddle.to_tensor([1, 9, 3], "int32")),
        "driver": lambda: la.lstsq(x, x, driver="other"),
        "two tolerances": lambda: la.matrix_rank(x, 0.1, atol=0.1),
        "nuclear vector": lambda: la.norm(vector, "nuc"),
        "matrix order": lambda: la.norm(x, 3, [0, 1]),
        "order as text": lambda: la.vector_norm(x, "fro"),
        "cond's shape": lambda: la.cond(wide, 1),
        "reflectors": lambda: la.householder_product(wide, vector),
        "cross's axis": lambda: paddle.cross(x, x, 5),
        "cross's size": lambda: paddle.cross(wide, wide, 1),
        "trace of a vector": lambda: paddle.trace(vector),
        "equal axes": lambda: paddle.diagonal(x, 0, 1, 1),
        "einsum's count": lambda: paddle.einsum("ij,jk", x),
        "einsum's rank": lambda: paddle.einsum("i", x),
        "einsum's label": lambda: paddle.einsum("ij->k", x),
        "einsum's sizes": lambda: paddle.einsum("ij,jk", wide, x),
        "einsum's ellipsis": lambda: paddle.einsum("...j->j", x),
        "tensordot's sizes": lambda: paddle.tensordot(wide, x, 1),
        "negative weights": lambda: la.cov(x, aweights=-paddle.ones([3], "float64")),
        "negative count": lambda: paddle.bincount(-counts),
        "float count": lambda: paddle.bincount(vector),
        "crossed range": lambda: paddle.histogram(x, 4, 3, 2),
    }
    return {name: error_of(call) for name, call in calls.items()}
