"""Constructors and fills that the comparisons with Paddle cannot judge."""

import numpy as np
import pytest

import piragua as paddle


def test_cauchy_draws_have_the_quartiles_asked_for():
    paddle.seed(1)
    draws = paddle.empty([20000]).cauchy_(3, 2).numpy()
    np.testing.assert_allclose(np.quantile(draws, [0.25, 0.5, 0.75]), [1, 3, 5], atol=0.15)


def test_the_ceilings_of_geometric_draws_count_trials():
    paddle.seed(1)
    draws = paddle.empty([20000]).geometric_(0.25).numpy()
    np.testing.assert_allclose(np.bincount(np.ceil(draws).astype(int))[1:3] / 20000, [0.25, 0.1875], atol=0.01)


def test_asarray_without_a_copy_shares_or_raises():
    x = paddle.ones([2])
    assert paddle.asarray(x, copy=False).data_ptr() == x.data_ptr() != paddle.asarray(x).data_ptr()
    with pytest.raises(ValueError, match="copy=False"):
        paddle.asarray(x, dtype="int32", copy=False)


# The bounds, and the length in float32 and in float64. These are Paddle's, except that it rounds whole numbers too.
RANGES = [
    ((0, 1, 0.01), 100, 100),
    ((0, 0.3, 0.1), 3, 3),
    ((1, 1.3, 0.1), 3, 4),
    ((0, 2.1, 0.3), 7, 8),
    ((2**25, 2**25 + 1, 1), 1, 1),
]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_fed_steps_are_counted_in_the_precision_of_the_range(run, dtype):
    fed = paddle.static.data("bounds", [3], "float64")
    numbers = paddle.arange(fed[0], fed[1], fed[2], dtype)
    for bounds, *lengths in RANGES:
        assert len(run(numbers, bounds=np.array(bounds, "float64"))[0]) == lengths[dtype == "float64"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_given_steps_are_counted_in_the_precision_of_the_range(dtype):
    for bounds, *lengths in RANGES:
        assert paddle.arange(*bounds, dtype).shape == [lengths[dtype == "float64"]]
    assert paddle.arange(*(paddle.to_tensor(bound) for bound in (0.0, 1.0, 0.01)), "float32").shape == [100]


def test_a_range_up_to_a_fed_end(run):
    end = paddle.static.data("end", [], "float32")
    assert run(paddle.range(1, end, 0.5), end=np.float32(2))[0].tolist() == [1, 1.5, 2]


@pytest.mark.parametrize(
    ("numbers", "dtypes", "joined"),
    [([1025.0, 2.0**20], ["float16", "bfloat16"], paddle.float32), ([200, -1], ["uint8", "int8"], paddle.int16)],
)
def test_a_list_of_tensors_keeps_numbers_that_neither_dtype_holds_both_of(numbers, dtypes, joined):
    made = paddle.to_tensor([paddle.to_tensor(*pair) for pair in zip(numbers, dtypes, strict=True)])
    assert (made.tolist(), made.dtype) == (numbers, joined)
