"""Loop variables that change their size or their rank."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import piragua as paddle
from piragua import _core, static
from piragua.static.nn import while_loop


def repeat(limit, step, start):
    """`step(i, value)`, `limit` times."""
    return while_loop(lambda i, _: i < limit, lambda i, x: [i + 1, step(i, x)], [paddle.zeros([], "int64"), start])[1]


def test_items_are_reassigned_and_one_is_reshaped(evaluate):
    def body(i, table, items):
        table["count"] = table["count"] + 1
        items[0] = paddle.reshape(items[0], [2, -1]) + 1
        items[1] = items[1] + table["count"]
        return i + 1, table, items

    start = [paddle.zeros([], "int64"), {"count": paddle.zeros([1])}, [paddle.zeros([1, 2]), paddle.zeros([1])]]
    _, table, items = while_loop(lambda i, *_: i < 10, body, start)
    assert [each.tolist() for each in evaluate(table["count"], *items)] == [[10], [[10], [10]], [55]]


def test_a_zero_accumulates_rows_of_any_rank(static_mode):
    x = static.data("x", [-1, 5], "int32")
    total, executor = (
        repeat(paddle.shape(x)[0], lambda i, total: total + x[i], paddle.zeros([], "int32")),
        static.Executor(),
    )

    def total_of(fed):
        return executor.run(feed={"x": np.asarray(fed, "int32")}, fetch_list=[total])[0].tolist()

    matrix = np.arange(15).reshape(3, 5)
    assert total_of(matrix) == matrix.sum(0).tolist()
    assert total_of([1, 2, 3, 4, 5]) == 15
    assert total_of(matrix[:0]) == 0
    compiled = _core.counters()["programs_compiled"]
    assert (total_of(matrix[:2]), total_of(matrix[:0])) == (matrix[:2].sum(0).tolist(), 0)
    assert _core.counters()["programs_compiled"] == compiled


@pytest.mark.parametrize("start", [[], [1]])
def test_an_inner_loop_that_sometimes_takes_no_trip_broadcasts(evaluate, start):
    row = paddle.arange(3, dtype="float32")
    total = repeat(4, lambda i, total: total + repeat(i, lambda _, part: part + row, paddle.ones(start)), row * 0)
    assert evaluate(total)[0].tolist() == [4, 10, 16]


@pytest.mark.parametrize("trips", [0, 1, 5])
def test_a_growing_value_differentiates_twice(run, trips):
    """The value becomes [x, x^2, x^3, ...]."""
    x, limit = static.data("x", [1], "float64"), static.data("limit", [], "int64")
    x.stop_gradient = False
    powers = repeat(limit, lambda _, powers: paddle.concat([x, powers * x]), x)
    assert powers.shape == [-1]
    (first,) = static.gradients(powers.sum(), x)
    (second,) = static.gradients(first, x)
    found = run(powers, first, second, x=[0.5], limit=trips)
    expected = np.polynomial.Polynomial([0] + [1] * (trips + 1))
    assert_allclose(found[0], 0.5 ** np.arange(1, trips + 2))
    assert_allclose(np.ravel(found[1:]), [expected.deriv(1)(0.5), expected.deriv(2)(0.5)])


def test_a_fault_on_the_path_that_is_not_taken_is_none(static_mode):
    limit = static.data("limit", [], "int64")
    flat = repeat(limit, lambda _, x: x + paddle.ones([3]), paddle.zeros([])).reshape([1])
    executor = static.Executor()
    assert_array_equal(executor.run(feed={"limit": 0}, fetch_list=[flat])[0], [0])
    with pytest.raises(ValueError, match="reshape"):
        executor.run(feed={"limit": 2}, fetch_list=[flat])


def test_a_wrong_guess_updates_a_parameter_once(run):
    steps = static.create_global_var([1], 0.0, "float32", persistable=True)
    paddle.increment(steps)
    total = repeat(static.data("limit", [], "int64"), lambda _, x: x + paddle.ones([3]), paddle.zeros([]))
    assert [each.tolist() for each in run(steps, total, limit=0)] == [[1], 0]


def test_a_rank_that_never_settles_is_an_error(run):
    deep = repeat(2, lambda _, x: x.unsqueeze(0), paddle.ones([2]))
    with pytest.raises(ValueError, match="rank of a loop variable keeps changing"):
        run(deep)


@pytest.mark.parametrize("rows", [1, 4])
def test_a_size_from_data_may_be_a_one_that_broadcasts(run, rows):
    table, count = static.data("table", [6, 3], "float64"), static.data("count", [], "int64")
    table.stop_gradient = False
    product = repeat(2, lambda i, x: x * table[i : i + count] * table[i : i + 1], paddle.ones([4, 3], "float64"))
    fed = np.arange(1.0, 19).reshape(6, 3)
    found = run(product, *static.gradients(product.sum(), table), table=fed, count=rows)
    paddle.disable_static()
    table = paddle.to_tensor(fed, stop_gradient=False)
    expected = paddle.ones([4, 3], "float64") * table[:rows] * table[0] * table[1 : 1 + rows] * table[1]
    assert_allclose(found[0], expected.numpy())
    assert_allclose(found[1], paddle.grad(expected.sum(), table)[0].numpy())


def test_sizes_from_data_that_do_not_broadcast_are_named(run):
    count = static.data("count", [], "int64")
    with pytest.raises(ValueError, match="cannot be broadcast.*2 is not 4"):
        run(paddle.ones([count]) + paddle.ones([count - 1]) + paddle.ones([4]), count=2)


def test_many_inner_loops_that_start_from_a_zero_compile_once_each(static_mode):
    row = static.data("row", [3], "float32")

    def step(_, total):
        return sum((repeat(2, lambda _, part: part + row, paddle.zeros([])) for _ in range(12)), total)

    arguments = (static.default_main_program(), {"row": np.ones(3, "float32")}, [repeat(2, step, row)], _core.Scope())
    assert _core.Executor().run(*arguments, True)[0].tolist() == [49] * 3
    assert _core.Executor().stages(*arguments)["specialise"].count("while(") == 13


def test_many_branches_may_each_give_one_row_or_all(evaluate):
    def step(i, x):
        for k in range(10):
            x = x + static.nn.cond((i + k) % 2 == 0, lambda x=x: x[:1], lambda x=x: x) * 0.5
        return x

    assert_allclose(evaluate(repeat(2, step, paddle.ones([3])))[0], [1.5**20] * 3, rtol=1e-5)


def test_a_mask_that_selects_one_row_broadcasts_against_other_indices(run):
    picked = static.data("x", [3, 2])[static.data("mask", [3], "bool"), paddle.to_tensor([1, 0])]
    assert run(picked, x=[[1, 2], [3, 4], [5, 6]], mask=[False, True, False])[0].tolist() == [4, 3]
