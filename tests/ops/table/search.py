import numpy as np

import piragua as paddle
from ops.table.common import MATRIX, NEEDS_AXES, ON_GRID, SHAPE
from piragua.testing import Input, OpCase
from piragua.testing.dtypes import ALL, REAL

DISTINCT = Input(SHAPE, distinct=True)
DISTINCT_CUBE = Input((3, 7, 5), distinct=True)
FEW_VALUES = Input((3, 37), domain=(0, 3), multiple_of=1)
MASK = Input(SHAPE, dtype="bool")


def row(name, function, reference, *inputs, dtypes=REAL, zero_d=NEEDS_AXES, **options):
    return OpCase(name, function, reference, inputs, dtypes, zero_d, ulps=0, **options)


def ranked(x, axis, descending=False, chosen=slice(None)):
    order = np.argsort(-x.astype(float) if descending else x, axis, kind="stable")
    order = order[(slice(None),) * (axis % x.ndim) + (chosen,)]
    values = np.take_along_axis(x, order if order.ndim == x.ndim else np.expand_dims(order, axis), axis)
    return values.reshape(order.shape), order


def commonest(x):
    def last_position(line):
        values, counts = np.unique(line, return_counts=True)
        return np.flatnonzero(line == values[counts.argmax()])[-1]

    positions = np.array([last_position(line) for line in x], np.int64)
    return x[np.arange(len(x)), positions], positions


def runs(x):
    x = x.ravel()
    is_start = np.ones(len(x), bool)
    is_start[1:] = x[1:] != x[:-1]
    return x[is_start], np.cumsum(is_start) - 1, np.diff(np.flatnonzero(is_start), append=len(x))


def distinct(x, axis=None):
    values, first, inverse, counts = np.unique(x, True, True, True, axis)
    return values, first, inverse.ravel(), counts


ROWS = [
    row(
        "argsort",
        lambda x: [paddle.sort(x, 1), paddle.argsort(x, 1)],
        lambda x: ranked(x, 1),
        DISTINCT_CUBE,
    ),
    row(
        "argsort of long rows with ties",
        lambda x: paddle.argsort(x, descending=True),
        lambda x: ranked(x, -1, descending=True)[1],
        Input((3, 1501), multiple_of=0.25),
        order=0,
    ),
    row("topk", lambda x: paddle.topk(x, 4), lambda x: ranked(x, -1, True, slice(4)), DISTINCT),
    row("kthvalue", lambda x: paddle.kthvalue(x, 3, 1), lambda x: ranked(x, 1, chosen=2), DISTINCT_CUBE),
    row("mode", paddle.mode, commonest, FEW_VALUES, order=0),
    row(
        "searchsorted",
        lambda x, y: [paddle.searchsorted(paddle.sort(x), y, right=right) for right in (False, True)],
        lambda x, y: [compare(x[:, None], y[..., None]).sum(-1) for compare in (np.less, np.less_equal)],
        ON_GRID,
        Input((3, 9), multiple_of=0.25),
        order=0,
    ),
    row("nonzero", paddle.nonzero, np.argwhere, Input((3, 5, 7), domain=(0, 1), multiple_of=1), order=0),
    row("masked_select", paddle.masked_select, lambda x, mask: x[mask], MATRIX, MASK, dtypes=ALL, zero_d=None),
    row("unique", lambda x: paddle.unique(x, True, True, True), distinct, FEW_VALUES, zero_d=None, order=0),
    row(
        "unique columns",
        lambda x: paddle.unique(x, True, True, True, axis=1),
        lambda x: distinct(x, 1),
        Input((2, 37), domain=(0, 2), multiple_of=1),
        empty=[(2, 0)],
        order=0,
    ),
    row(
        "unique_consecutive", lambda x: paddle.unique_consecutive(x, True, True), runs, FEW_VALUES, zero_d=None, order=0
    ),
]
