"""Bad input raises Paddle's exception type, and names the op, the actual values and the user's line."""

import re

import numpy as np
import pytest

import piragua as paddle
from piragua import nn, static


def assert_mentions(caught, culprit, *patterns):
    """`culprit` is the one-line function that holds the faulty call."""
    message = str(caught.value)
    where = rf"test_errors\.py\D{{1,10}}{culprit.__code__.co_firstlineno}\b"
    assert [pattern for pattern in (where, *patterns) if not re.search(pattern, message)] == [], message


def shape(*sizes):
    return r"\[" + ", ?".join(map(str, sizes)) + r"\]"


def ones(*sizes, dtype="float32"):
    return paddle.ones(sizes, dtype)


BAD_CALLS = {
    "add": (lambda: ones(2, 3) + ones(4), ValueError, [shape(2, 3), shape(4)]),
    "matmul": (lambda: paddle.matmul(ones(2, 3), ones(4, 5)), ValueError, [shape(2, 3), shape(4, 5)]),
    "reshape": (lambda: ones(2, 3).reshape([4]), ValueError, [shape(2, 3), "4"]),
    "concat": (lambda: paddle.concat([ones(1, 2), ones(1, 3)]), ValueError, [shape(1, 2), shape(1, 3)]),
    "conv2d": (lambda: nn.Conv2D(2, 4, 3)(ones(1, 3, 5, 5)), ValueError, [shape(1, 3, 5, 5), shape(4, 2, 3, 3)]),
    "multiply": (lambda: ones(2) * ones(2, dtype="int64"), TypeError, ["float32|f32", "int64|i64"]),
}


@pytest.mark.parametrize("op", BAD_CALLS)
def test_a_fault_that_types_reveal(evaluate, op):
    call, error, patterns = BAD_CALLS[op]
    with pytest.raises(error) as caught:
        call()
    assert_mentions(caught, call, op, *patterns)
    assert evaluate(ones(2).sum())[0].item() == 2


@pytest.mark.parametrize("index", [7, -9, 2**40])
def test_an_index_out_of_range(evaluate, index):
    gather = lambda: paddle.gather(ones(3), paddle.to_tensor([0, index]))  # noqa: E731
    with pytest.raises(IndexError) as caught:
        evaluate(gather())
    assert_mentions(caught, gather, "gather")


def test_sizes_that_clash_only_at_run_time(static_mode):
    multiply = lambda: paddle.matmul(static.data("a", [2, -1]), static.data("b", [-1, 5]))  # noqa: E731
    product, executor = multiply(), static.Executor()

    def run_with(inner):
        feed = {"a": np.ones([2, 3], "float32"), "b": np.ones([inner, 5], "float32")}
        return executor.run(feed=feed, fetch_list=[product])[0]

    assert run_with(3)[0, 0] == 3
    with pytest.raises(ValueError) as caught:
        run_with(4)
    assert_mentions(caught, multiply, "matmul", r"\b3\b", r"\b4\b")
    assert run_with(3)[0, 0] == 3


def test_a_feed_that_the_program_cannot_take_is_named(run):
    out = nn.Linear(4, 2)(static.data("pixels", [-1, 4]))
    with pytest.warns(UserWarning, match="pixels"), pytest.raises(ValueError, match="pixels"):
        run(out, pixels=np.ones([2, 3], "float32"))


def test_a_value_of_another_program_is_refused(static_mode):
    foreign = static.data("x", [1])
    with static.program_guard(static.Program()), pytest.raises(ValueError, match="program"):
        static.Executor().run(fetch_list=[foreign])


@pytest.mark.parametrize("fault", ["index", "label"])
def test_a_failed_step_leaves_all_state_untouched(static_mode, fault):
    index, label = static.data("index", [-1], "int64"), static.data("label", [-1], "int64")
    logits = nn.Linear(2, 3)(nn.BatchNorm1D(2)(static.data("x", [-1, 2])))
    paddle.optimizer.AdamW(0.1).minimize(nn.functional.cross_entropy(logits, label))
    # This op comes after the updates, and feeds none of them.
    picked = paddle.gather(logits, index)
    executor, scope = static.Executor(), static.global_scope()
    executor.run(static.default_startup_program())

    def snapshot():
        return {name: np.array(scope.find_var(name).get_tensor()).tolist() for name in scope.local_var_names()}

    good = {"x": [[1, 2], [3, 5]], "index": [0, 1], "label": [0, 2]}
    executor.run(feed=good, fetch_list=[picked])
    before = snapshot()
    with pytest.raises(IndexError):
        executor.run(feed={**good, fault: [0, 99]}, fetch_list=[picked])
    assert snapshot() == before
    executor.run(feed=good, fetch_list=[picked])
    assert snapshot()["linear_0.w_0"] != before["linear_0.w_0"]
