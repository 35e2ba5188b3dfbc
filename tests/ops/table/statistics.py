import numpy as np

import piragua as paddle
from ops.table.common import CUBE, NEEDS_AXES, with_kinks
from piragua.testing import Input, OpCase
from piragua.testing.dtypes import FLOATS, INEXACT, REAL

EVEN = Input((3, 22), distinct=True)
DISTINCT_CUBE = Input((3, 5, 7), distinct=True)
FULL_PRECISION = ("float32", "float64")
# Distinct elements are multiples of 1/32, so none is near this.
CUT = 0.5 + 1 / 64


def holed(x, where, cut=CUT):
    return where(x > cut, np.nan, x)


def lower_median(x):
    positions = np.argsort(x, 1)[:, (x.shape[1] - 1) // 2]
    return x[np.arange(len(x)), positions], positions


def renorm(x):
    norms = (np.abs(x) ** 3).sum((0, 2), keepdims=True) ** (1 / 3)
    return x * np.minimum(3.5 / norms, 1)


def along_axes(name, function, reference, inputs, dtypes=FLOATS, **options):
    return OpCase(name, function, reference, inputs, dtypes, zero_d=NEEDS_AXES, **options)


ROWS = [
    OpCase("median", paddle.median, np.median, [Input((3, 21), distinct=True)], FULL_PRECISION, ulps=1),
    along_axes("median lower", lambda x: paddle.median(x, -1, mode="min"), lower_median, [EVEN], REAL, ulps=0),
    along_axes(
        "nanmedian",
        lambda x: paddle.nanmedian(holed(x, paddle.where), [0, 2], True),
        lambda x: np.nanmedian(holed(x, np.where), (0, 2), keepdims=True),
        [DISTINCT_CUBE],
        order=1,
    ),
    along_axes(
        "quantile",
        lambda x: paddle.quantile(x, [0, 0.375, 1], 1),
        lambda x: np.quantile(x, [0, 0.375, 1], 1),
        [EVEN],
    ),
    along_axes(
        "quantile of the numbers alone",
        lambda x: paddle.nanquantile(holed(x, paddle.where), 0.625, -1, True, "higher"),
        lambda x: np.nanquantile(holed(x, np.where), 0.625, -1, keepdims=True, method="higher"),
        [EVEN],
        order=1,
        ulps=0,
    ),
    OpCase(
        "nansum",
        lambda x: paddle.nansum(holed(x, paddle.where, 1)),
        lambda x: np.nansum(holed(x, np.where, 1)),
        [with_kinks(1)],
    ),
    along_axes(
        "nanmean",
        lambda x: paddle.nanmean(holed(x, paddle.where, 1), 1),
        lambda x: np.nanmean(holed(x, np.where, 1), 1),
        [with_kinks(1)],
    ),
    along_axes(
        "reduce_as",
        paddle.reduce_as,
        lambda x, target: x.sum((0, 2))[:, None],
        [CUBE, Input((5, 1), differentiable=False)],
        (*INEXACT, "int64", "int32"),
    ),
    along_axes("renorm", lambda x: paddle.renorm(x, 3, 1, 3.5), renorm, [CUBE], FULL_PRECISION),
]
