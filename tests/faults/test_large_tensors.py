"""Positions past 2**31 and 2**32. Views of one element show them for free; real tensors need a full run and 7 GB."""

import numpy as np
import pytest

import piragua as paddle
from faults.isolation import in_child, leave_address_space
from piragua.nn import functional as F
from piragua.testing.trials import is_full_run

ROWS, COLUMNS = 2**15 + 1, 2**16
COUNT = ROWS * COLUMNS


@pytest.mark.parametrize("position", [2**31 + 5, 2**32 + 5])
def test_a_far_position_in_a_view(prepare, position):
    def in_view(row, index):
        return row.expand([2**33, 7])[index, index % 7]

    row = np.arange(7, dtype="float32")
    assert prepare(in_view)(row, [position]).tolist() == [position % 7]


def marked():
    """Zeros, but for a 3 in the last row, which starts at 2**31."""
    x = paddle.zeros([ROWS, COLUMNS], "int8")
    x[-1, 5] = 3
    return x


def scattered(x):
    x = x.flatten()
    x[paddle.full([1], 2**31 + 9, "int64")] = 7
    return x[2**31 + 9]


# Each gives one number.
USES = {
    "numpy": (lambda x: paddle.to_tensor(x.numpy()[-1, 5]), 3),
    "elementwise": (lambda x: (x + 1)[-1, 5], 4),
    "sum": (lambda x: x.sum(), 3),
    "sum of rows": (lambda x: x.sum(1)[-1], 3),
    "sum of columns": (lambda x: x.sum(0)[5], 3),
    "count of bools": (lambda x: (x == 0).sum(), COUNT - 1),
    "argmax": (lambda x: x.argmax(), 2**31 + 5),
    "nonzero": (lambda x: x.flatten().nonzero()[0, 0], 2**31 + 5),
    "masked_select": (lambda x: x[x > 0][0], 3),
    "gather": (lambda x: paddle.gather(x.flatten(), paddle.full([1], 2**31 + 5, "int64")), 3),
    "embedding rows": (lambda x: paddle.index_select(x, paddle.full([1], ROWS - 1, "int32"))[0, 5], 3),
    "scatter": (scattered, 7),
    "strided": (lambda x: x.flatten()[5 :: 2**28].sum(), 3),
    "flip": (lambda x: x.flatten().flip(0)[COLUMNS - 6], 3),
    "pad": (lambda x: F.pad(x.flatten(), [2, 0])[2**31 + 7], 3),
    "concat": (lambda x: paddle.concat([x[:1], x])[-1, 5], 3),
}
EAGER_ONLY = {"numpy"}


@pytest.mark.skipif(not is_full_run(), reason="it needs PIRAGUA_TEST_FULL=1")
@pytest.mark.parametrize("name", USES)
def test_more_than_two_billion_elements(name):
    use, expected = USES[name]
    uses = [use] if name in EAGER_ONLY else [use, paddle.jit.to_static(use, full_graph=True)]

    def results():
        leave_address_space(7000)
        return [each(marked()).item() for each in uses]

    assert in_child(results, cpu_seconds=300) == [expected] * len(uses)
