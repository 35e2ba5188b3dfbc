import numpy as np
from numpy import s_

import piragua as paddle
from ops.table.common import CUBE, MATRIX, NEEDS_AXES, indices, parameter
from piragua import _C_ops
from piragua.nn import functional as F
from piragua.testing import Input, OpCase, fixed
from piragua.testing.dtypes import ALL, FLOATS


def row(name, function, reference, *inputs, dtypes=ALL, zero_d=NEEDS_AXES, **options):
    return OpCase(name, function, reference, inputs, dtypes, zero_d, ulps=0, **options)


def subscript(name, function, *inputs, **options):
    """The same expression serves for tensors and for NumPy."""
    return row(name, function, function, *inputs, **options)


def written(x, index, values):
    x = x.copy()
    x[index] = values
    return x


def assigned(x, index, values):
    x = paddle.assign(x)
    x[index] = values
    return x


def assignment(name, index, x, values, **options):
    return row(name, lambda x, y: assigned(x, index, y), lambda x, y: written(x, index, y), x, values, **options)


def embedding(ids, table):
    return np.where((ids == 2)[..., None], 0, table[ids])


ROWS = [
    row("slice", lambda x: paddle.slice(x, [1, 2], [1, -5], [4, 99]), lambda x: x[:, 1:4, -5:], CUBE),
    row(
        "slice by tensors",
        lambda x, start, end: paddle.slice(x, [1], [start], [end]),
        lambda x, start, end: x[:, start:end],
        MATRIX,
        fixed(-66),
        fixed(66),
    ),
    row("slice of nothing", lambda x: paddle.slice(x, [1], [9], [2]), lambda x: x[:, 9:2], MATRIX),
    row(
        "strided_slice",
        lambda x: paddle.strided_slice(x, [0, 1], [0, 65], [3, 2], [2, -3]),
        lambda x: x[0:3:2, 65:2:-3],
        MATRIX,
    ),
    subscript("strided_slice backwards", lambda x: x[:, ::-1], MATRIX),
    subscript("strided_slice with integers and new axes", lambda x: x[None, ..., -2, None, 1::3], CUBE),
    subscript("strided_slice to 0-d", lambda x: x[1, -1], MATRIX, empty="no index fits an empty axis"),
    assignment("set_value_", s_[:, 1:66:2], MATRIX, Input((3, 33))),
    assignment("set_value_ backwards with a broadcast", s_[..., 2, ::-2], CUBE, Input((4,))),
    assignment("set_value_ of everything", ..., MATRIX, MATRIX, zero_d=None),
    row(
        "set_value_ of a number",
        lambda x: assigned(x, s_[:, 5:], 1),
        lambda x: written(x, s_[:, 5:], 1),
        MATRIX,
    ),
    row(
        "set_value",
        lambda x, y: _C_ops.set_value(x, y, [1], [6], [2], [2]),
        lambda x, y: written(x, s_[..., 1:6:2], y),
        CUBE,
        Input((5, 1)),
    ),
    subscript("index_get", lambda x, i: x[:, i], CUBE, indices((2, 9), -5, 5)),
    subscript(
        "index_get on axes that are apart",
        lambda x, i, j: x[i, :, j],
        CUBE,
        indices((9, 1), -3, 3),
        indices((2,), 0, 7),
        empty=[(3, 5, 7), (0, 1), (2,)],
    ),
    row(
        "index_set_",
        lambda x, y, i: assigned(x, s_[:, i], y),
        lambda x, y, i: written(x, s_[:, i], y),
        CUBE,
        Input((3, 2, 7)),
        fixed([4, -4]),
    ),
    row(
        "index_set where the last of several writes wins",
        lambda x, y, i: _C_ops.index_set(x, y, [i], [1]),
        lambda x, y, i: written(x, s_[:, i], y),
        Input((3, 11)),
        MATRIX,
        indices((67,), 0, 9),
    ),
    row(
        "gather",
        paddle.gather,
        lambda x, i: x[i],
        Input((5, 67)),
        indices((9,), 0, 5),
        zero_d=[(5, 67), ()],
        empty=[(5, 67), (0,)],
    ),
    row(
        "gather along the last axis",
        lambda x, i: paddle.gather(x, i, -1),
        lambda x, i: x[..., i],
        CUBE,
        indices((67,), 0, 7, "int32"),
    ),
    row("index_select", lambda x, i: paddle.index_select(x, i, 1), lambda x, i: x[:, i], CUBE, indices((9,), -5, 5)),
    row(
        "gather_nd",
        paddle.gather_nd,
        lambda x, i: x[i[..., 0], i[..., 1]],
        Input((5, 5, 7)),
        Input((3, 9, 2), domain=(-5, 4), dtype="int64", known_axes=[2]),
        empty=[(5, 5, 7), (0, 9, 2)],
    ),
    row(
        "take_along_axis",
        lambda x, i: paddle.take_along_axis(x, i, 1),
        lambda x, i: np.take_along_axis(x, i, 1),
        Input((3, 9)),
        indices((3, 67), 0, 9),
    ),
    row(
        "take_along_axis broadcasts",
        lambda x, i: paddle.take_along_axis(x, i, 1),
        lambda x, i: np.take_along_axis(x, i, 1),
        CUBE,
        indices((1, 2, 1), 0, 5),
    ),
    row(
        "take_along_axis with a smaller index",
        lambda x, i: paddle.take_along_axis(x, i, 2, broadcast=False),
        lambda x, i: np.take_along_axis(x[:, :2], i, 2),
        CUBE,
        indices((3, 2, 9), 0, 7),
    ),
    row(
        "embedding",
        F.embedding,
        lambda i, table: table[i],
        indices((3, 5), 0, 7),
        parameter((7, 67)),
        dtypes=FLOATS,
        zero_d=[(), (7, 67)],
    ),
    row(
        "embedding with a padding row",
        lambda i, table: F.embedding(i, table, padding_idx=-5),
        embedding,
        indices((67,), 0, 7, "int32"),
        parameter((7, 5)),
        dtypes=FLOATS,
        zero_d=[(), (7, 5)],
    ),
    subscript("index_get by a mask", lambda x, mask: x[:, mask], CUBE, Input((5, 7), dtype="bool")),
    row(
        "index_set_ under a mask",
        lambda x, y, mask: assigned(x, mask, y),
        lambda x, y, mask: written(x, mask, y),
        CUBE,
        Input((7,)),
        Input((3, 5), dtype="bool"),
    ),
    row("index_sample", paddle.index_sample, lambda x, i: np.take_along_axis(x, i, 1), MATRIX, indices((3, 9), 0, 67)),
    row(
        "shard_index",
        lambda x: paddle.shard_index(x, 20, 3, 1),
        lambda x: np.where(x // 7 == 1, x % 7, -1).astype(x.dtype),
        indices((67, 1), 0, 20, None),
        dtypes=("int64", "int32"),
    ),
]
