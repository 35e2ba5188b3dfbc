import warnings

import numpy as np
import pytest

import piragua as paddle
from piragua import static
from piragua.nn.initializer import Constant

pytestmark = pytest.mark.usefixtures("static_mode")


def ones(*shape):
    return np.ones(shape, "float32")


def test_unknown_sizes_change_between_runs():
    total, executor = static.data("x", [-1, 2]).sum(axis=0), static.Executor()
    for rows in (3, 1, 0, 5):
        assert executor.run(feed={"x": ones(rows, 2)}, fetch_list=[total])[0].tolist() == [rows, rows]


def test_the_forms_of_a_fetch_list():
    x = static.data("x", [])
    y, executor = x + 1, static.Executor()

    def fetch(fetch_list):
        return [array.item() for array in executor.run(feed={"x": 1}, fetch_list=fetch_list)]

    assert fetch(None) == []
    assert fetch(y) == [2]
    assert fetch(([x, y], y)) == [1, 2, 2]
    assert fetch(["x", y.name]) == [1, 2]
    with pytest.raises(ValueError, match="nonesuch"):
        fetch(["nonesuch"])
    with pytest.raises(TypeError, match=r"fetch_list\[1\]"):
        fetch([x, 3])


def test_the_name_of_an_intermediate_value_works_in_a_clone():
    y = static.data("x", []) + 1
    clone = static.default_main_program().clone(for_test=True)
    assert static.Executor().run(clone, {"x": 1}, [y.name])[0].item() == 2


def test_fetches_may_be_tensors():
    (fetched,) = static.Executor().run(fetch_list=[paddle.full([2], 3.0)], return_numpy=False)
    assert isinstance(fetched, paddle.Tensor) and np.array(fetched).tolist() == [3, 3]


@pytest.mark.parametrize("dtype", ["float64", "int32", "float16"])
def test_lists_take_the_declared_dtype(run, dtype):
    (result,) = run(static.data("x", [2], dtype), x=[1, 2])
    assert (result.dtype, result.tolist()) == (dtype, [1, 2])


def test_a_list_becomes_bfloat16_by_value(run):
    assert run(static.data("x", [2], "bfloat16").astype("float32"), x=[1.5, 2])[0].tolist() == [1.5, 2]


def test_a_strided_feed_is_read_right_and_never_written(run):
    x = static.data("x", [1])
    paddle.increment(x)
    matrix = static.data("matrix", [3, 2]) * 1
    fed, transposed = ones(1), np.arange(6, dtype="float32").reshape(2, 3).T
    assert [array.tolist() for array in run(x, matrix, x=fed, matrix=transposed)] == [[2], transposed.tolist()]
    assert fed.tolist() == [1]


@pytest.mark.parametrize(
    ("fed", "complaint"),
    [(ones(2, 3), r"shape \[2, 3\]"), (ones(1, 2, 2), r"shape \[1, 2, 2\]"), (np.ones([1, 2]), "dtype float64")],
)
def test_a_mismatched_feed_warns_and_runs_as_it_is(fed, complaint):
    doubled, executor = static.data("x", [-1, 2]) * 2, static.Executor()
    executor.run(feed={"x": ones(1, 2)})
    with pytest.warns(UserWarning, match=f"'x' has {complaint}") as caught:
        (result,) = executor.run(feed={"x": fed}, fetch_list=[doubled])
    assert caught[0].filename == __file__
    np.testing.assert_array_equal(result, fed * 2, strict=True)


def test_a_flat_feed_that_meets_only_an_unknown_size_is_silent(run):
    total = static.data("x", [-1, 5]).sum()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert run(total, x=ones(5))[0].item() == 5


def test_an_unknown_feed_warns(run):
    with pytest.warns(UserWarning, match="'extra'"):
        assert run(static.data("x", [1]), x=ones(1), extra=ones(1))[0].item() == 1


def test_every_input_needs_a_feed_even_if_unused(run):
    x, _ = static.data("x", [1]), static.data("unused", [1])
    with pytest.raises(KeyError, match="unused"):
        run(x, x=ones(1))


@pytest.mark.parametrize(("fed", "error"), [(None, TypeError), (["a"], TypeError), ([[1], [2, 3]], ValueError)])
def test_a_feed_that_is_no_array_is_named(run, fed, error):
    with pytest.raises(error, match="'pixels'"):
        run(static.data("pixels", [1]), pixels=fed)


def test_scopes_hold_their_own_parameters():
    weight = paddle.create_parameter([2], "float32", name="w", default_initializer=Constant(1.0))
    total, executor, other = weight.sum(), static.Executor(), static.Scope()
    assert static.global_scope().find_var("w") is None
    with pytest.raises(RuntimeError, match="w"):
        executor.run(fetch_list=[total])
    executor.run(static.default_startup_program())
    with static.scope_guard(other):
        executor.run(static.default_startup_program())
        stored = static.global_scope().find_var("w").get_tensor()
    stored.set(np.array([3, 4], "float32"), paddle.CPUPlace())
    assert (np.array(stored).tolist(), stored.shape()) == ([3, 4], [2])
    assert executor.run(fetch_list=[total])[0].item() == 2
    assert executor.run(fetch_list=[total], scope=other)[0].item() == 7


def test_unfetched_updates_run_and_earlier_fetches_stay():
    counter = static.create_global_var([1], 0.0, "float32", persistable=True)
    paddle.increment(counter)
    executor = static.Executor()
    executor.run(static.default_startup_program())
    (first,) = executor.run(fetch_list=[counter])
    executor.run()
    assert (first.item(), counter.get_value().item()) == (1, 2)


def test_a_program_that_grows_is_compiled_again():
    counter = static.create_global_var([1], 0.0, "float32", persistable=True)
    executor = static.Executor()
    executor.run(static.default_startup_program())
    assert executor.run(fetch_list=[counter])[0].item() == 0
    paddle.increment(counter)
    assert executor.run(fetch_list=[counter])[0].item() == 1


def test_random_ops_draw_anew_in_each_run():
    noise, executor = paddle.rand([16]), static.Executor()
    paddle.seed(3)
    first, second = (executor.run(fetch_list=[noise])[0].tolist() for _ in range(2))
    paddle.seed(3)
    assert executor.run(fetch_list=[noise])[0].tolist() == first != second
