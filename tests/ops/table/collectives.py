"""The collectives in a group of one. tests/distributed runs them on several ranks."""

import numpy as np

from ops.table.common import MATRIX
from piragua import _C_ops
from piragua.testing import OpCase

ALONE, AVERAGE, MAXIMUM = 0, 4, 1


def through_every_collective(x):
    _C_ops.dist_barrier(ALONE)
    x = _C_ops.dist_reduce(_C_ops.dist_all_reduce(x, ALONE, MAXIMUM), ALONE, 0, AVERAGE)
    x = _C_ops.dist_reduce_scatter(_C_ops.dist_all_gather(x, ALONE), ALONE)
    return _C_ops.dist_broadcast(_C_ops.dist_scatter(_C_ops.dist_all_gather(x, ALONE), ALONE, 0), ALONE, 0)


ROWS = [
    OpCase(
        "dist_all_reduce, and the others",
        through_every_collective,
        np.copy,
        [MATRIX],
        ops=[
            f"dist_{name}" for name in "all_reduce reduce all_gather reduce_scatter scatter broadcast barrier".split()
        ],
    ),
    OpCase(
        "dist_mean_gradients",
        lambda a, b: _C_ops.dist_mean_gradients([a, b], ALONE, 1, 1)[:2],
        lambda a, b: (a, b),
        [MATRIX, MATRIX],
        order=0,
    ),
]
