"""Arguments of an unusual kind are read rightly, or get a clear error."""

import ctypes

import pytest

import piragua as paddle
from faults.isolation import in_child
from piragua import _core


@pytest.mark.parametrize("op", [paddle.trapezoid, paddle.cumulative_trapezoid])
def test_sample_points_need_an_axis(op):
    with pytest.raises(ValueError, match="'x' must have at least one axis"):
        op(paddle.ones([3]), paddle.ones([]))


def test_an_array_that_gives_no_strides_is_row_major():
    rows = (ctypes.c_int32 * 3 * 2)((1, 2, 3), (4, 5, 6))
    assert in_child(lambda: _core.from_numpy(rows).tolist()) == [[1, 2, 3], [4, 5, 6]]
