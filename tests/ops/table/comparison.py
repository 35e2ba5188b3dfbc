import operator

import numpy as np

import piragua as paddle
from ops.table.common import MATRIX, NEEDS_AXES, ON_GRID, ROW, SHAPE
from piragua.testing import Input, OpCase, fixed
from piragua.testing.dtypes import ALL, BOOL, COMPLEX, FLOATS, INEXACT, INTEGERS, REAL

TIES = [Input(SHAPE, domain=(-1, 1), multiple_of=1), Input(SHAPE[1:], domain=(-1, 1), multiple_of=1)]
BITS = [Input(SHAPE, domain=(-127, 127)), Input(SHAPE[1:], domain=(-127, 127))]
ODDITIES = [np.nan, np.inf, -np.inf, 0, -0.0, 1.5, -3]
# Each of them against each, in a tensor long enough for a vector loop.
ODD_PAIRS = [fixed(np.tile(grid.ravel(), 3), None) for grid in np.meshgrid(ODDITIES, ODDITIES)]
GIVEN = {"zero_d": "the elements are given", "empty": "the elements are given"}
MASK = Input(SHAPE, dtype="bool")

ORDERINGS = {
    "less_than": operator.lt,
    "less_equal": operator.le,
    "greater_than": operator.gt,
    "greater_equal": operator.ge,
}
EQUALITIES = {"equal": operator.eq, "not_equal": operator.ne}
TESTS = {"isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite}
SHIFTED = [MATRIX, Input(MATRIX.shape, domain=(0, 70))]


def logical_right_shift(x, count):
    unsigned = f"u{x.itemsize}"
    return np.right_shift(x.astype(unsigned), count.astype(unsigned)).astype(x.dtype)


def row(name, reference, inputs, dtypes):
    return OpCase(name, getattr(paddle, name), reference, inputs, dtypes, order=0)


def compare_all(x, y):
    return [compare(x, y) for compare in (ORDERINGS | EQUALITIES).values()]


ROWS = [
    *(row(name, compare, TIES, REAL + BOOL) for name, compare in ORDERINGS.items()),
    *(row(name, compare, TIES, ALL) for name, compare in EQUALITIES.items()),
    OpCase(
        "comparisons of NaN and infinities", compare_all, compare_all, ODD_PAIRS, ops=[*ORDERINGS, *EQUALITIES], **GIVEN
    ),
    OpCase(
        "less_than reads uint8 as unsigned", operator.lt, operator.lt, [Input(SHAPE, domain=(0, 255))] * 2, ("uint8",)
    ),
    OpCase("greater_than a number", lambda x: x > 1, lambda x: x > 1, [ON_GRID], REAL, order=0),
    *(
        row(f"logical_{name}", getattr(np, f"logical_{name}"), TIES, BOOL + REAL + COMPLEX)
        for name in ("and", "or", "xor")
    ),
    row("logical_not", np.logical_not, TIES[:1], BOOL + REAL + COMPLEX),
    *(row(f"bitwise_{name}", getattr(np, f"bitwise_{name}"), BITS, INTEGERS + BOOL) for name in ("and", "or", "xor")),
    row("bitwise_left_shift", np.left_shift, SHIFTED, INTEGERS),
    row("bitwise_right_shift", np.right_shift, SHIFTED, INTEGERS),
    OpCase(
        "logical right shift",
        lambda x, count: paddle.bitwise_right_shift(x, count, is_arithmetic=False),
        logical_right_shift,
        SHIFTED,
        INTEGERS,
        ops=["bitwise_right_shift"],
        order=0,
    ),
    *(row(name, test, [MATRIX], (*INEXACT, "int32", "int64")) for name, test in TESTS.items()),
    OpCase(
        "tests of NaN and infinities",
        lambda x: [getattr(paddle, name)(x) for name in TESTS],
        lambda x: [test(x) for test in TESTS.values()],
        ODD_PAIRS[:1],
        INEXACT,
        ops=list(TESTS),
        **GIVEN,
    ),
    OpCase(
        "isclose",
        lambda x, y: paddle.isclose(x, y, rtol=0.31, atol=0.2),
        lambda x, y: np.isclose(x, y, rtol=0.31, atol=0.2),
        [ON_GRID, ON_GRID],
        INEXACT,
        order=0,
    ),
    OpCase(
        "isclose with NaN and infinities",
        lambda x, y: [paddle.isclose(x, y), paddle.isclose(x, y, equal_nan=True)],
        lambda x, y: [np.isclose(x, y), np.isclose(x, y, equal_nan=True)],
        ODD_PAIRS,
        **GIVEN,
    ),
    OpCase(
        "allclose",
        lambda x, y: [paddle.allclose(x, y, atol=1.0), paddle.allclose(x, y, atol=4.5)],
        lambda x, y: [np.allclose(x, y, atol=1.0), np.allclose(x, y, atol=4.5)],
        [MATRIX, MATRIX],
        order=0,
    ),
    OpCase(
        "equal_all",
        lambda x, y: [paddle.equal_all(x, y), paddle.equal_all(x, x)],
        lambda x, y: [np.array_equal(x, y), np.array_equal(x, x)],
        [MATRIX, MATRIX],
        REAL + BOOL,
        order=0,
    ),
    OpCase(
        "equal_all of different shapes",
        lambda x: paddle.equal_all(x, x[:, :5]),
        lambda x: np.array_equal(x, x[:, :5]),
        [MATRIX],
        zero_d=NEEDS_AXES,
        order=0,
    ),
    OpCase("where", paddle.where, np.where, [MASK, MATRIX, MATRIX], ALL, ulps=0),
    OpCase("where broadcasts", paddle.where, np.where, [Input((3, 1), dtype="bool"), ROW, MATRIX], FLOATS, ulps=0),
]
