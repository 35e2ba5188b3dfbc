import numpy as np

import piragua as paddle
from ops.table.common import CUBE, MATRIX, NEEDS_AXES, SHAPE, indices
from piragua import _C_ops
from piragua.testing import Input, OpCase, fixed
from piragua.testing.dtypes import ALL, FLOATS, NUMBERS, REAL

MASK = Input(SHAPE, dtype="bool")
ROWS_HIT_TWICE = fixed([4, 0, -1, 2])


def row(name, function, reference, *inputs, dtypes=ALL, zero_d=NEEDS_AXES, ulps=0, **options):
    return OpCase(name, function, reference, inputs, dtypes, zero_d, ulps=ulps, **options)


def both_forms(name, arguments, reference, *inputs, **options):
    """One row for an op and its in-place twin. `arguments` makes those after the first from the other inputs."""
    op = name.split()[0]

    def function(x, *others):
        target = paddle.assign(x)
        assert getattr(_C_ops, f"{op}_")(target, *arguments(*others)) is target
        return getattr(_C_ops, op)(x, *arguments(*others)), target

    return row(name, function, lambda *arrays: [reference(*arrays)] * 2, *inputs, ops=[op, f"{op}_"], **options)


def written(x, index, values):
    x[index] = values
    return x


def combined(ufunc, x, index, values):
    ufunc.at(x, index, values)
    return x


def along_rows(index):
    return np.arange(len(index))[:, None], index


def reducing(reduce, reference, values, dtypes=REAL):
    return row(
        f"put_along_axis {reduce}",
        lambda x, i, y: paddle.put_along_axis(x, i, y, 1, reduce, include_self=False),
        lambda x, i, y: reference(x, along_rows(i), y),
        Input((3, 9)),
        indices((3, 11), -9, 9),
        values,
        dtypes=dtypes,
        ulps=4,
    )


def mean_of_writes(x, index, values):
    counts = combined(np.add, np.zeros(x.shape), index, 1)
    return combined(np.add, written(x, index, 0), index, values) / np.maximum(counts, 1)


def largest_write(x, index, values):
    return combined(np.maximum, written(x, index, values), index, values)


def wrapped_diagonal(x):
    np.fill_diagonal(x, 3, wrap=True)
    return x


ROWS = [
    both_forms(
        "scatter",
        lambda i, y: (i, y),
        written,
        Input((5, 9)),
        ROWS_HIT_TWICE,
        Input((4, 9)),
        empty=[(5, 0), (4,), (4, 0)],
    ),
    row(
        "scatter that sums",
        lambda x, i, y: paddle.scatter(x, i, y, overwrite=False),
        lambda x, i, y: combined(np.add, written(x, i, 0), i, y),
        Input((5, 67)),
        indices((4,), -2, 2),
        Input((4, 67)),
        dtypes=NUMBERS,
        empty=[(5, 67), (0,), (0, 67)],
        ulps=2,
    ),
    row(
        "scatter_nd_add",
        paddle.scatter_nd_add,
        lambda x, i, y: combined(np.add, x, (i[..., 0], i[..., 1]), y),
        Input((3, 3, 7)),
        Input((5, 2), domain=(-3, 2), dtype="int64", known_axes=[1]),
        Input((5, 7)),
        dtypes=NUMBERS,
        empty=[(3, 3, 7), (0, 2), (0, 7)],
        ulps=2,
    ),
    both_forms(
        "index_add",
        lambda i, y: (i, y, 1),
        lambda x, i, y: combined(np.add, x, np.s_[:, i], y),
        CUBE,
        ROWS_HIT_TWICE,
        Input((3, 4, 7)),
        ulps=2,
    ),
    both_forms(
        "index_put",
        lambda mask, i, y: ([mask, i], y, True),
        lambda x, mask, i, y: combined(np.add, x, (mask, i), y),
        CUBE,
        Input((3, 5), dtype="bool"),
        fixed([-2]),
        Input(()),
        ulps=2,
    ),
    both_forms(
        "put_along_axis",
        lambda i, y: (i, y, 1),
        lambda x, i, y: written(x, along_rows(i), y),
        Input((3, 9)),
        indices((3, 11), -9, 9),
        Input((3, 11)),
    ),
    reducing("mean", mean_of_writes, Input((3, 11)), FLOATS),
    reducing("mul", lambda x, i, y: combined(np.multiply, written(x, i, 1), i, y), Input((3, 11), domain=(0.5, 2))),
    reducing("amax", largest_write, Input((3, 11), distinct=True)),
    both_forms(
        "masked_fill",
        lambda mask, y: (mask, y),
        lambda x, m, y: np.where(m, y, x),
        MATRIX,
        MASK,
        Input(()),
        zero_d=None,
    ),
    both_forms(
        "masked_scatter",
        lambda mask, y: (mask, y),
        lambda x, mask, y: written(x, mask, y.ravel()[: mask.sum()]),
        Input((3, 11)),
        Input((3, 11), dtype="bool"),
        Input((5, 7)),
    ),
    both_forms("fill_diagonal", lambda: (3, 0, True), wrapped_diagonal, Input((11, 3))),
    both_forms(
        "fill_diagonal_tensor",
        lambda y: (y, -1, 2, 1),
        lambda x, y: written(x, np.s_[:, np.arange(5), np.arange(1, 6)], y),
        CUBE,
        Input((3, 5)),
    ),
    both_forms("tril", lambda: (1,), lambda x: np.tril(x, 1), MATRIX),
    both_forms("triu", lambda: (1,), lambda x: np.triu(x, 1), MATRIX),
]
