import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import piragua as paddle
from piragua import _core, nn, static
from piragua.nn.initializer import Constant

pytestmark = pytest.mark.usefixtures("static_mode")


def variable(name, shape, dtype="float32"):
    value = static.data(name, shape, dtype)
    value.stop_gradient = False
    return value


def test_without_a_list_every_persistable_value_is_paired(run):
    layer, frozen = (
        nn.Linear(2, 1),
        nn.Linear(1, 1, paddle.ParamAttr(initializer=Constant(3.0), trainable=False), False),
    )
    unused = paddle.create_parameter([1], "float32")
    pairs = static.append_backward(frozen(layer(static.data("x", [-1, 2]))).sum())
    assert [value.name for value, _ in pairs] == [unused.name, frozen.weight.name, "linear_0.b_0", "linear_0.w_0"]
    assert [gradient is None for _, gradient in pairs] == [True, True, False, False]
    bias, weight = run(pairs[2][1], pairs[3][1], x=[[1, 2], [3, 4]])
    assert (bias.tolist(), weight.tolist()) == ([6], [[12], [18]])


def test_a_list_may_hold_intermediate_values_and_gives_the_order(run):
    x = variable("x", [2])
    square = x * x
    pairs = static.append_backward((square * 3).sum(), [square, x])
    assert pairs[0][0].is_same(square) and pairs[1][0].is_same(x)
    assert [array.tolist() for array in run(pairs[0][1], pairs[1][1], x=[1, 2])] == [[3, 3], [6, 12]]


def test_bad_arguments():
    loss = variable("x", [1]).sum()
    with pytest.raises(TypeError, match=r"parameter_list\[0\]"):
        static.append_backward(loss, ["x"])
    with pytest.raises(TypeError, match="loss"):
        static.append_backward(1.0)
    with pytest.raises(NotImplementedError):
        static.append_backward(loss, checkpoints=[loss])


def test_an_input_without_a_path_gives_none():
    x, apart, constant = variable("x", [1]), variable("apart", [1]), static.data("constant", [1])
    gradients = static.gradients(x * constant, [x, apart, constant])
    assert [gradient is None for gradient in gradients] == [False, True, True]


@pytest.mark.parametrize("how", ["stop_gradient", "detach", "no_grad_set", "no_grad"])
def test_blocking_one_path(run, how):
    x = variable("x", [])
    with paddle.set_grad_enabled(how != "no_grad"):
        square = x * x
    if how == "stop_gradient":
        square.stop_gradient = True
    target = (square.detach() if how == "detach" else square) + x * 5
    (gradient,) = static.gradients(target, x, no_grad_set={square} if how == "no_grad_set" else None)
    assert run(gradient, x=3)[0].item() == 5


def test_several_weighted_targets(run):
    x = variable("x", [2])
    (gradient,) = static.gradients([x * x, x.sum()], [x], [paddle.to_tensor([1.0, 10.0]), None])
    assert run(gradient, x=[1, 2])[0].tolist() == [3, 41]


def test_gradients_of_gradients(run):
    x = variable("x", [-1], "float64")
    (first,) = static.gradients(paddle.tanh(x), x)
    (second,) = static.gradients(first, x)
    at = np.array([-0.7, 0.2, 1.5])
    assert_allclose(run(second, x=at)[0], -2 * np.tanh(at) / np.cosh(at) ** 2)


def test_an_unknown_size_that_broadcasts_at_run_time(run):
    x, y = variable("x", [-1]), variable("y", [-1])
    gradients = static.gradients(x * y, [x, y])
    assert [array.tolist() for array in run(*gradients, x=[2], y=[1, 2, 3])] == [[6], [2, 2, 2]]


def test_gradients_go_to_the_program_of_the_loss():
    program = static.Program()
    with static.program_guard(program):
        x = variable("x", [])
        loss = x * x
    (gradient,) = static.gradients(loss, x)
    assert static.default_main_program().global_block().ops == []
    assert static.Executor().run(program, {"x": 4}, [gradient])[0].item() == 8


def test_gradients_are_fetched_by_name_and_precede_the_update(run):
    x = variable("x", [1, 2])
    hidden = nn.Linear(2, 1, Constant(2.0))(x)
    paddle.optimizer.SGD(1.0).minimize((hidden * 3).sum())
    fetched = run("linear_0.w_0", "linear_0.w_0@GRAD", x.grad_name, hidden.grad_name, x=[[1, 2]])
    assert [array.tolist() for array in fetched] == [[[-1], [-4]], [[3], [6]], [[6, 6]], [[3]]]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_backward_adds_no_cast_where_dtypes_agree(dtype):
    x, weight = variable("x", [-1, 3], dtype), variable("weight", [3, 2], dtype)
    gradients = static.gradients((paddle.tanh(paddle.matmul(x, weight)) * 2 + x[:, :2]).sum(), [x, weight])
    program, feeds = static.default_main_program(), {"x": np.ones([4, 3], dtype), "weight": np.ones([3, 2], dtype)}
    stages = _core.Executor().stages(program, feeds, gradients, static.global_scope())
    assert len(stages) > 1
    assert [name for name, text in {"built": str(program), **stages}.items() if re.search(r"\bcast\b", text)] == []


def test_a_gradient_has_the_dtype_of_its_input(run):
    narrow, wide = variable("narrow", [1]), variable("wide", [1], "float64")
    gradients = static.gradients(narrow * wide, [narrow, wide])
    assert [gradient.dtype for gradient in gradients] == [paddle.float32, paddle.float64]
    fetched = run(*gradients, narrow=[2], wide=[3])
    assert [(array.dtype, array.item()) for array in fetched] == [("float32", 3), ("float64", 2)]
