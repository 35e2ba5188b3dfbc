import operator

import numpy as np

import piragua as paddle
from ops.table.common import MATRIX, NEEDS_AXES, ROW
from piragua.nn import functional as F
from piragua.testing import Input, OpCase
from piragua.testing.dtypes import FLOATS, INEXACT

DTYPES = (*INEXACT, "int32", "int64")


def row(name, function, reference, *shapes, dtypes=DTYPES, empty=None):
    return OpCase(name, function, reference, [Input(shape) for shape in shapes], dtypes, NEEDS_AXES, empty)


def transposing(transpose_x, transpose_y, *shapes):
    return row(
        f"matmul transpose_x={transpose_x} transpose_y={transpose_y}",
        lambda x, y: paddle.matmul(x, y, transpose_x, transpose_y),
        lambda x, y: (x.swapaxes(-1, -2) if transpose_x else x) @ (y.swapaxes(-1, -2) if transpose_y else y),
        *shapes,
    )


ROWS = [
    row("matmul", paddle.matmul, np.matmul, (7, 11), (11, 67)),
    row("matmul with no columns", operator.matmul, np.matmul, (7, 67), (67, 5), empty=[(7, 67), (67, 0)]),
    transposing(True, False, (11, 7), (11, 19)),
    transposing(False, True, (7, 11), (19, 11)),
    transposing(True, True, (3, 11, 7), (3, 5, 11)),
    row("matmul of vectors", paddle.matmul, np.matmul, (67,), (67,)),
    row("matmul of a vector and matrices", paddle.matmul, np.matmul, (11,), (3, 11, 19)),
    row("matmul of a matrix and a vector", paddle.matmul, np.matmul, (7, 67), (67,)),
    row("matmul broadcasts batches", paddle.matmul, np.matmul, (2, 1, 5, 7), (3, 7, 9)),
    row("linear", F.linear, lambda x, w, b: x @ w + b, (3, 5, 11), (11, 19), (19,), dtypes=FLOATS),
    row("linear without a bias", F.linear, np.matmul, (5, 11), (11, 67), dtypes=FLOATS),
    row("bmm", paddle.bmm, np.matmul, (3, 5, 7), (3, 7, 19), dtypes=FLOATS),
    OpCase("dot", paddle.dot, np.dot, [ROW, ROW], DTYPES, NEEDS_AXES),
    OpCase("dot of rows", paddle.dot, lambda x, y: (x * y).sum(1, x.dtype), [MATRIX, MATRIX], DTYPES, NEEDS_AXES),
]
