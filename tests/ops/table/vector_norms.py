"""Norms, distances, covariances and histograms. test_linalg_gradients.py runs `VARIANTS` on the interpreter."""

import math

import numpy as np

import piragua as paddle
from ops.table.common import NEEDS_AXES, indices
from piragua import linalg
from piragua.testing import Input, OpCase, fixed
from piragua.testing.dtypes import FLOATS, INEXACT

CUBE = Input((3, 5, 7), (0.5, 4), either_sign=True)
# No two magnitudes are close, so that each extreme has one winner.
UNTIED = Input((2, 3, 4), values=(np.arange(24.0) * 7 % 24 - 11.25).reshape(2, 3, 4))
POINTS, OTHER_POINTS = Input((2, 5, 7)), Input((4, 7), (3, 5))
SAMPLES = Input((3, 19))
WIDE_FLOATS = FLOATS[:2]
# No sample is near an edge of the bins below.
BINNED = Input((19, 2), avoid=np.arange(-4, 5) / 2, differentiable=False)


def vector_norm(x, p, axis=None, keepdims=False):
    size = np.abs(x)
    if p == 0:
        return (size > 0).sum(axis, float, keepdims=keepdims)
    if math.isinf(p) and size.size > 0:
        return (size.max if p > 0 else size.min)(axis, keepdims=keepdims)
    return (size**p).sum(axis, keepdims=keepdims) ** (1 / p) if size.size else size.sum(axis, keepdims=keepdims)


def norm_row(op, p, axis, keepdim=False, dtypes=INEXACT, **options):
    return OpCase(
        f"{op} p={p} axis={axis}",
        lambda x: linalg.vector_norm(x, p, axis, keepdim),
        lambda x: vector_norm(x, p, axis, keepdim),
        [UNTIED if math.isinf(p) else CUBE],
        dtypes,
        None if axis is None else NEEDS_AXES,
        [(0, 5, 7)],
        ulps=8,
        **options,
    )


def matrix_row(op, p, axis, keepdim=False, **options):
    return OpCase(
        f"{op} p={p} axis={axis}",
        lambda x: linalg.norm(x, p, axis, keepdim),
        lambda x: np.linalg.norm(x, p, axis, keepdim),
        [Input((2, 3, 4), (0.5, 9), either_sign=True)],
        (*WIDE_FLOATS, "complex128"),
        NEEDS_AXES,
        None if 0 not in axis else "an empty matrix has no extremes",
        ulps=32,
        **options,
    )


def distances(p, mode, ulps=8, **options):
    return OpCase(
        f"cdist p={p} {mode}",
        lambda x, y: paddle.cdist(x, y, p, mode),
        lambda x, y: vector_norm(x[..., None, :] - y, p, -1),
        [POINTS, OTHER_POINTS],
        FLOATS,
        NEEDS_AXES,
        ulps=ulps,
        **options,
    )


def pair_distances(x):
    first, second = np.triu_indices(len(x), 1)
    return vector_norm(x[first] - x[second], 2, -1)


def statistic(name, function, reference, inputs, dtypes=WIDE_FLOATS, **options):
    return OpCase(name, function, reference, inputs, dtypes, NEEDS_AXES, **({"ulps": 16, "order": 1} | options))


def counts_in_two_dimensions(x, weights, density):
    return np.histogramdd(x, [4, 3], [(-2, 2), (-1, 2)], density, weights)[0]


ROWS = [
    norm_row("p_norm", 2, None),
    norm_row("vector_norm", 3, (0, -1), keepdim=True, order=1),
    matrix_row("frobenius_norm", "fro", (1, 2), order=1),
    OpCase("dist", paddle.dist, lambda x, y: vector_norm(x - y, 2), [POINTS, Input((7,), (3, 5))], order=1),
    distances(2, "use_mm_for_euclid_dist", order=1),
    OpCase("pdist", paddle.pdist, pair_distances, [Input((6, 7))], FLOATS, NEEDS_AXES, order=1),
    statistic("cov", linalg.cov, np.cov, [SAMPLES]),
    statistic("corrcoef", linalg.corrcoef, np.corrcoef, [SAMPLES], order=0),
    statistic(
        "histogram", lambda x: paddle.histogram(x, 5, -1, 1.5), lambda x: np.histogram(x, 5, (-1, 1.5))[0], [BINNED]
    ),
    statistic(
        "histogramdd",
        lambda x, w: paddle.histogramdd(x, [4, 3], [-2, 2, -1, 2], weights=w)[0],
        lambda x, w: counts_in_two_dimensions(x, w, False),
        [Input(BINNED.shape, avoid=BINNED.avoid, differentiable=False, known_axes=[1]), Input((19,))],
        order=0,
    ),
    statistic(
        "bincount",
        lambda x, w: paddle.bincount(x, w, 3),
        lambda x, w: np.bincount(x, w, 3).astype(float),
        [indices((19,), 0, 9), Input((19,))],
    ),
]

VARIANTS = [
    *(norm_row("p_norm", p, -2) for p in (0, 1, 2, 2.5, 0.5, -1)),
    *(
        norm_row(op, p, axis, dtypes=FLOATS)
        for p in (math.inf, -math.inf)
        for op, axis in (("p_norm", 0), ("vector_norm", (1, 2)))
    ),
    *(matrix_row("matrix_norm", p, (2, 0), keepdim=True) for p in ("nuc", 2, 1, -math.inf)),
    *(matrix_row("matrix_norm", p, (-2, -1)) for p in (-2, -1, math.inf)),
    *(distances(p, "use_mm_for_euclid_dist_if_necessary") for p in (1, 2, 3)),
    statistic(
        "cov with weights",
        lambda x, often, trust: linalg.cov(x, False, True, often, trust),
        lambda x, often, trust: np.cov(x, rowvar=False, fweights=often, aweights=trust),
        [Input((5, 3)), fixed([1, 0, 2, 3, 1]), Input((5,), (0.5, 2))],
        empty="the weights would sum to zero",
    ),
    statistic("cov of one variable", lambda x: linalg.cov(x, ddof=False), np.var, [Input((19,))]),
    statistic(
        "histogram over the range of the data",
        lambda x: paddle.histogram(x, 7),
        lambda x: np.histogram(x, 7)[0],
        [BINNED],
    ),
    statistic(
        "histogram as a density",
        lambda x, w: paddle.histogram(x, 5, -1, 1.5, w, True),
        lambda x, w: np.histogram(x, 5, (-1, 1.5), True, w)[0],
        [BINNED, Input(BINNED.shape, (0.5, 2))],
        ("float32",),
    ),
    statistic(
        "histogramdd as a density",
        lambda x: paddle.histogramdd(x, [4, 3], [-2, 2, -1, 2], True)[0],
        lambda x: counts_in_two_dimensions(x, None, True),
        [BINNED],
    ),
    statistic("bincount without weights", paddle.bincount, np.bincount, [Input((19,), (0, 9))], ("int64", "int32")),
]
