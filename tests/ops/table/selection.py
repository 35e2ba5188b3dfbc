import itertools

import numpy as np

import piragua as paddle
from ops.table.common import CUBE, MATRIX, NEEDS_AXES, ON_GRID, indices
from piragua.testing import Input, OpCase
from piragua.testing.dtypes import ALL, REAL

VECTOR = Input((6,))


def take(mode, low, high):
    return OpCase(
        f"take {mode}",
        lambda x, index: paddle.take(x, index, mode),
        lambda x, index: np.take(x, index, mode=mode),
        [CUBE, indices((4, 9), low, high)],
        ALL,
        zero_d=[CUBE.shape, ()],
        empty=[CUBE.shape, (0, 9)],
        order=1,
        ulps=0,
    )


def combinations(name, choose, with_replacement):
    return OpCase(
        name,
        lambda x: paddle.combinations(x, 3, with_replacement),
        lambda x: np.array(list(choose(x, 3)), x.dtype).reshape(-1, 3),
        [VECTOR],
        ALL,
        zero_d=NEEDS_AXES,
        order=1,
    )


ROWS = [
    take("raise", -105, 105),
    take("wrap", -300, 300),
    OpCase(
        "multiplex",
        lambda x, y, z, index: paddle.multiplex([x, y, z], index),
        lambda x, y, z, index: np.choose(index, [x, y, z]),
        [MATRIX, MATRIX, MATRIX, indices((3, 1), 0, 3, "int32")],
        ALL,
        zero_d=NEEDS_AXES,
        ulps=0,
    ),
    OpCase("isin", paddle.isin, np.isin, [ON_GRID, Input((3, 2), multiple_of=0.25)], REAL, order=0),
    combinations("combinations", itertools.combinations, False),
    combinations("combinations with replacement", itertools.combinations_with_replacement, True),
]
