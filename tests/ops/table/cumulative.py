import numpy as np

import piragua as paddle
from ops.table.common import CUBE, MATRIX, NEEDS_AXES, SHAPE
from piragua import _C_ops
from piragua.testing import Input, OpCase
from piragua.testing.dtypes import BOOL, FLOATS, INEXACT, INTEGERS, NUMBERS, REAL

WITH_ZEROS = Input((67, 5), domain=(-1, 2), multiple_of=1)
SAMPLES = Input((3, 9))


def running_extremes(extreme, axis):
    def reference(x):
        values = extreme.accumulate(x, axis)
        positions = np.where(x == values, np.indices(x.shape)[axis], 0)
        return values, np.maximum.accumulate(positions, axis)

    return reference


def exclusive_from_the_end(ufunc, identity):
    def reference(x):
        following = np.concatenate([x[1:], np.full_like(x[:1], identity)])
        return ufunc.accumulate(following[::-1], dtype=x.dtype)[::-1]

    return reference


def areas(y, x):
    return (y[:, 1:] + y[:, :-1]) / 2 * np.diff(x)


def along_axes(name, function, reference, inputs, dtypes=FLOATS, **options):
    return OpCase(name, function, reference, inputs, dtypes, zero_d=NEEDS_AXES, **options)


ROWS = [
    OpCase("cumsum", paddle.cumsum, lambda x: np.cumsum(x, dtype=np.result_type(x, np.int64)), [MATRIX], NUMBERS),
    along_axes(
        "cumsum exclusive, from the end, over many lanes",
        lambda x: _C_ops.cumsum(x, 0, False, True, True),
        exclusive_from_the_end(np.add, 0),
        [Input((5, 131))],
        NUMBERS,
    ),
    along_axes(
        "cumprod",
        lambda x: paddle.cumprod(x, 1),
        lambda x: np.cumprod(x, 1, x.dtype),
        [CUBE],
        INEXACT + INTEGERS,
    ),
    along_axes(
        "cumprod with zeros, exclusive, from the end",
        lambda x: _C_ops.cumprod(x, 0, True, True),
        exclusive_from_the_end(np.multiply, 1),
        [Input((5, 67), domain=(-1, 2), multiple_of=1)],
    ),
    along_axes("logcumsumexp", lambda x: paddle.logcumsumexp(x, 1), lambda x: np.log(np.exp(x).cumsum(1)), [CUBE]),
    along_axes(
        "cummax",
        lambda x: paddle.cummax(x, -1),
        running_extremes(np.maximum, 1),
        [Input(SHAPE, distinct=True)],
        REAL,
        ulps=0,
    ),
    along_axes(
        "cummin with ties", lambda x: paddle.cummin(x, 0), running_extremes(np.minimum, 0), [WITH_ZEROS], REAL, order=0
    ),
    along_axes("diff", lambda x: paddle.diff(x, 2, 0), lambda x: np.diff(x, 2, 0), [Input((5, 67))], NUMBERS + BOOL),
    along_axes("trapezoid", paddle.trapezoid, lambda y, x: areas(y, x).sum(1), [SAMPLES, Input((9,))]),
    along_axes(
        "trapezoid cumulative",
        paddle.cumulative_trapezoid,
        lambda y, x: areas(y, x).cumsum(1),
        [SAMPLES, SAMPLES],
        order=0,
    ),
    along_axes("vander", lambda x: paddle.vander(x, 4), lambda x: np.vander(x, 4), [Input((7,))], (*INEXACT, "int64")),
]
