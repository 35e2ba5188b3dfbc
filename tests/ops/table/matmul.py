import functools
import operator

import numpy as np

import piragua as paddle
from ops.table.common import MATRIX, NEEDS_AXES, ROW
from piragua.nn import functional as F
from piragua.testing import Input, OpCase
from piragua.testing.dtypes import FLOATS, INEXACT

DTYPES = (*INEXACT, "int32", "int64")
WIDE = ("float32", "float64", "complex64", "complex128", "int64")


def row(name, function, reference, *shapes, dtypes=DTYPES, empty=None, **options):
    return OpCase(name, function, reference, [Input(shape) for shape in shapes], dtypes, NEEDS_AXES, empty, **options)


def summing(equation, *shapes, **options):
    function, reference = functools.partial(paddle.einsum, equation), functools.partial(np.einsum, equation)
    return row(f"einsum {equation}", function, reference, *shapes, dtypes=WIDE, ulps=8, **options)


def scaled_sum(name, *shapes, **options):
    def function(base, x, y):
        return getattr(paddle, name)(paddle.assign(base), x, y, 0.5, -2)

    return row(name, function, lambda base, x, y: 0.5 * base - 2 * x @ y, *shapes, dtypes=WIDE[:4], **options)


def diagonal(name, *arguments, **options):
    def reference(x):
        return getattr(np, name)(x, *arguments).astype(x.dtype)

    return row(f"{name} {arguments}", lambda x: getattr(paddle, name)(x, *arguments), reference, (3, 5, 4), **options)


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
    row("mv", paddle.mv, np.matmul, (3, 5), (5,), order=0),
    scaled_sum("addmm", (5,), (3, 4), (4, 5), order=0),
    scaled_sum("addmm_", (3, 5), (3, 4), (4, 5), order=0),
    scaled_sum("baddbmm", (2, 1, 5), (2, 3, 4), (2, 4, 5), order=0),
    scaled_sum("baddbmm_", (2, 3, 5), (2, 3, 4), (2, 4, 5), order=0),
    row(
        "multi_dot",
        lambda *x: paddle.linalg.multi_dot(x),
        lambda a, b, c: a @ b @ c,
        (7, 5),
        (5, 6),
        (6,),
        dtypes=WIDE,
        order=0,
    ),
    row("kron", paddle.kron, np.kron, (2, 3, 4), (5, 3), order=1),
    row("cross", paddle.cross, lambda x, y: np.cross(x, y, axis=1), (2, 3, 5), (2, 3, 5), dtypes=WIDE, order=0),
    diagonal("diagonal", 1, 2, 1, order=1),
    diagonal("trace", -1, 0, 2, order=0),
    summing("bqhd,bkhd->bhqk", (2, 5, 3, 7), (2, 9, 3, 7), order=1),
]

# test_linalg_gradients.py runs these on the interpreter.
VARIANTS = [
    *(diagonal("diagonal", offset, -1, 0) for offset in (-9, -2, 0, 2, 9)),
    summing("ii", (3, 3)),
    summing("iji->ji", (3, 4, 3)),
    summing("iii->i", (3, 3, 3)),
    summing("ji", (3, 4)),
    summing("i,j", (3,), (4,)),
    summing(",i->i", (), (4,), empty=[(), (0,)]),
    summing("ij,ij->j", (3, 4), (3, 4)),
    summing("ij,kl->l", (3, 4), (2, 5)),
    summing("ijb,jkb->ikb", (3, 4, 2), (4, 5, 2)),
    summing("...ij,j...k->...ki", (2, 1, 3, 4), (4, 5, 6)),
    summing("ab,cd,bc,d->a", (2, 3), (4, 5), (3, 4), (5,)),
    summing("bi,bj,bk->bk", (2, 3), (2, 4), (1, 5)),
    row(
        "einsum onto a diagonal",
        lambda x: paddle.einsum("ij->jij", x),
        lambda x: x.T[..., None] * np.eye(4, dtype=x.dtype)[:, None],
        (3, 4),
    ),
    row("tensordot", paddle.tensordot, np.tensordot, (2, 3, 4), (3, 4, 5)),
    row(
        "tensordot of listed axes",
        lambda x, y: paddle.tensordot(x, y, [[2, 0], [0, -1]]),
        lambda x, y: np.tensordot(x, y, [[2, 0], [0, -1]]),
        (2, 3, 4),
        (4, 5, 2),
    ),
    row("inner", paddle.inner, np.inner, (2, 3, 4), (5, 4)),
    row("outer", paddle.outer, np.outer, (2, 3), (4,)),
    row("vecdot", paddle.vecdot, lambda x, y: (x.conj() * y).sum(-1), (3, 4), (4,), dtypes=WIDE),
    row(
        "baddbmm of rows",
        paddle.baddbmm,
        lambda rows, x, y: rows[:, None] + x @ y,
        (2, 5),
        (2, 3, 4),
        (2, 4, 5),
        dtypes=WIDE[:4],
    ),
    row(
        "multi_dot between vectors",
        lambda *x: paddle.linalg.multi_dot(x),
        lambda a, b, c, d: a @ b @ c @ d,
        (3,),
        (3, 7),
        (7, 2),
        (2,),
        dtypes=WIDE,
    ),
]
