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


@pytest.mark.parametrize("sizes", [None, "a", [1j]])
def test_the_sizes_of_boxes_are_numbers(sizes):
    image = paddle.ones([1, 1, 4, 4])
    with pytest.raises(TypeError, match="must be real numbers"):
        paddle.vision.ops.prior_box(image, image, sizes)
