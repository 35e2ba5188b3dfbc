"""Sorting, masks and scatters, where NumPy is the judge or Paddle is wrong."""

import numpy as np
import pytest

import piragua as paddle
from piragua import _core


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
@pytest.mark.parametrize("length", [95, 96, 5000])
def test_the_order_of_extremes_and_ties_is_numpys(dtype, length):
    limits = np.finfo(dtype) if dtype.startswith("float") else np.iinfo(dtype)
    extremes = [np.nan, -np.nan, np.inf, -np.inf, -0.0, limits.tiny] if dtype.startswith("float") else []
    pool = np.array([limits.min, limits.max, *range(-300, 300, 37), 0, *extremes], dtype)
    array = np.random.default_rng(length).choice(pool, (5, length))
    x, order = paddle.to_tensor(array), np.argsort(array, kind="stable")
    np.testing.assert_array_equal(paddle.argsort(x).numpy(), order)
    np.testing.assert_array_equal(paddle.topk(x, 5, largest=False).indices.numpy(), order[:, :5])
    line = np.sort(array[0])
    found = paddle.searchsorted(paddle.to_tensor(line), x)
    np.testing.assert_array_equal(found.numpy(), np.searchsorted(line, array))


def test_each_nan_is_a_distinct_element():
    values, inverse, counts = paddle.unique(paddle.to_tensor([3, np.nan, 3, np.nan]), False, True, True)
    np.testing.assert_array_equal(values.numpy(), [3, np.nan, np.nan])
    assert (inverse.tolist(), counts.tolist()) == ([0, 1, 0, 2], [2, 1, 1])


def test_a_new_count_compiles_nothing():
    x = paddle.arange(20.0, requires_grad=True)

    def step(count):
        x[x < count].sum().backward()
        assert paddle.topk(x, count).values.shape == [count]

    step(3)
    step(4)
    before = _core.counters()["programs_compiled"]
    for count in (7, 2, 11):
        step(count)
    assert _core.counters()["programs_compiled"] == before


def test_a_number_under_a_mask_reads_no_size_from_data(static_mode):
    x = paddle.static.data("x", [-1, 3])
    y = paddle.static.setitem(x, x > 0, 0)
    feeds = {"x": np.ones((2, 3), "float32")}
    stages = _core.Executor().stages(paddle.static.default_main_program(), feeds, [y], _core.Scope())
    assert not any("read_sizes" in text for text in stages.values())


def test_masks_in_a_program_with_unknown_sizes(run):
    x = paddle.static.data("x", [-1, -1])
    x.stop_gradient = False
    y = paddle.static.setitem(x.clone(), x > 0, x[x > 0] * 3)
    blocks = paddle.block_diag(paddle.tensor_split(x, 2, 1))
    array = np.array([[1, -2, 3], [-4, 5, -6]], "float32")
    found, gradient, spread = run(y, *paddle.static.gradients([y.sum()], [x]), blocks, x=array)
    np.testing.assert_array_equal(found, np.where(array > 0, 3 * array, array))
    np.testing.assert_array_equal(gradient, np.where(array > 0, 3, 1))
    assert spread.tolist() == [[1, -2, 0], [-4, 5, 0], [0, 0, 3], [0, 0, -6]]


@pytest.mark.parametrize(
    ("reduce", "for_base", "for_values"),
    [("mul", [0, 0], [15, 0, 0, 0]), ("amax", [0.5, 1], [0, 0.5, 0, 0]), ("assign", [0, 0], [0, 1, 0, 1])],
)
def test_gradients_of_writes_that_meet(reduce, for_base, for_values):
    base = paddle.to_tensor([3.0, 2.0], stop_gradient=False)
    values = paddle.to_tensor([0.0, 5.0 if reduce == "mul" else 3.0, 0.0, 0.0], stop_gradient=False)
    paddle.scatter_reduce(base, 0, paddle.to_tensor([0, 0, 1, 1]), values, reduce).sum().backward()
    assert (base.grad.tolist(), values.grad.tolist()) == (for_base, for_values)


def test_a_write_that_fails_changes_nothing():
    x = paddle.zeros([3])
    with pytest.raises(IndexError, match="index 3"):
        x[[0, 3]] = 1
    with pytest.raises(ValueError, match="an element for each"):
        x.masked_scatter_(x == 0, paddle.ones([2]))
    with pytest.raises(ValueError, match="broadcast"):
        x[x == 0] = paddle.ones([2])
    assert x.tolist() == [0, 0, 0]
