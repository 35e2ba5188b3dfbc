import numpy as np

import piragua as paddle
from ops.table.common import CUBE, MATRIX, NEEDS_AXES, SHAPE
from piragua.testing import Input, OpCase
from piragua.testing.dtypes import BOOL, FLOATS, INEXACT, INTEGERS, REAL

DISTINCT = Input(SHAPE, distinct=True)
DISTINCT_CUBE = Input((3, 5, 7), distinct=True)
NEAR_ONE = Input(SHAPE, domain=(0.8, 1.2), either_sign=True)
TIED = Input(SHAPE, multiple_of=1)
WIDE_INTEGERS = ("int32", "int64")
NO_EXTREME = "an empty tensor has no extreme element"


def row(name, reference, x, axis=None, keepdim=False, dtypes=FLOATS, title="", attributes=None, **options):
    attributes = attributes or {}
    numpy_axis = tuple(axis) if isinstance(axis, list) else axis
    return OpCase(
        " ".join([name, f"axis={axis}", *(["keepdim"] * keepdim), *title.split(), *map(str, attributes.items())]),
        lambda x: getattr(paddle, name)(x, axis=axis, keepdim=keepdim, **attributes),
        lambda x: reference(x, axis=numpy_axis, keepdims=keepdim),
        [x],
        dtypes,
        zero_d=None if axis is None else NEEDS_AXES,
        **options,
    )


def logsumexp(x, **where):
    return np.log(np.exp(x).sum(**where))


def in_own_dtype(reduce):
    return lambda x, **where: reduce(x, dtype=x.dtype, **where)


def corrected(spread):
    return lambda x, **where: spread(x, ddof=1, **where)


def extremes(name, reference):
    yield row(name, reference, DISTINCT, dtypes=REAL, empty=NO_EXTREME, ulps=0)
    yield row(name, reference, DISTINCT, -1, dtypes=REAL, ulps=0)
    yield row(name, reference, DISTINCT_CUBE, [0, 2], True, empty=[(3, 0, 7)], ulps=0)


def positions(name, reference):
    yield row(name, reference, TIED, dtypes=REAL, empty=NO_EXTREME, order=0)
    yield row(name, reference, MATRIX, -1, True, REAL, order=0)
    int32 = {"attributes": {"dtype": "int32"}, "result_dtypes": ["int32"]}
    yield row(name, reference, TIED, 0, empty=[(3, 0)], order=0, **int32)


ROWS = [
    row("sum", np.sum, MATRIX, dtypes=INEXACT + WIDE_INTEGERS + BOOL),
    row("sum", np.sum, MATRIX, -1, dtypes=INEXACT + WIDE_INTEGERS + BOOL),
    row("sum", np.sum, Input((131, 67)), 0, dtypes=INEXACT + WIDE_INTEGERS),
    row("sum", np.sum, CUBE, [0, 2], True, INEXACT),
    row("sum", np.sum, Input((3, 2053)), 1, title="of long rows"),
    row("sum", in_own_dtype(np.sum), MATRIX, 1, dtypes=("int16", "int8", "uint8"), title="of narrow integers"),
    row("sum", np.sum, MATRIX, 1, attributes={"dtype": "float64"}, result_dtypes=["float64"]),
    row("mean", np.mean, MATRIX, dtypes=INEXACT),
    row("mean", np.mean, MATRIX, 0, dtypes=INEXACT),
    row("mean", np.mean, CUBE, [1, -1], True),
    *extremes("max", np.max),
    *extremes("min", np.min),
    row("amax", np.max, DISTINCT, 0, dtypes=REAL, empty=[(3, 0)], ulps=0),
    row("amax", np.max, DISTINCT_CUBE, None, True, empty=NO_EXTREME, ulps=0),
    row("amin", np.min, DISTINCT, 0, dtypes=REAL, empty=[(3, 0)], ulps=0),
    row("amin", np.min, DISTINCT_CUBE, None, True, empty=NO_EXTREME, ulps=0),
    row("prod", np.prod, NEAR_ONE, ulps=16),
    row("prod", in_own_dtype(np.prod), Input(SHAPE, (0.5, 3), either_sign=True), 0, True, INEXACT + INTEGERS),
    row("prod", np.prod, Input((67, 3), domain=(-1, 2), multiple_of=1), 1, title="with zeros"),
    row("all", np.all, TIED, dtypes=BOOL + REAL, order=0),
    row("all", np.all, TIED, 0, dtypes=BOOL + REAL, order=0),
    row("any", np.any, TIED, dtypes=BOOL + REAL, order=0),
    row("any", np.any, Input((67, 3), domain=(-1, 1), multiple_of=2), 1, True, BOOL + REAL, order=0),
    row("logsumexp", logsumexp, MATRIX),
    row("logsumexp", logsumexp, CUBE, [1, 2], True),
    *positions("argmax", np.argmax),
    *positions("argmin", np.argmin),
    row("var", np.var, MATRIX, attributes={"unbiased": False}),
    row("var", corrected(np.var), MATRIX, -1, True),
    row("std", np.std, CUBE, [1, 2], attributes={"unbiased": False}),
    row("std", corrected(np.std), Input((67, 5)), 0, empty=[(67, 0)]),
]
