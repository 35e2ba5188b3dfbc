import numpy as np
import pytest
from numpy.testing import assert_allclose

import piragua as paddle
from piragua import static
from piragua.static.nn import while_loop


def integer(value):
    return paddle.full([1], value, "int64")


def variable(name, dtype="float32"):
    value = static.data(name, [1], dtype)
    value.stop_gradient = False
    return value


def items(arrays):
    return [array.item() for array in arrays]


@pytest.mark.parametrize(("limit", "expected"), [(5, [5, 10]), (0, [0, 0])])
def test_sum(evaluate, limit, expected):
    results = while_loop(lambda i, _: i < limit, lambda i, total: (i + 1, total + i), [integer(0), integer(0)])
    assert items(evaluate(*results)) == expected


def test_a_bare_result_and_a_tuple_of_variables(evaluate):
    results = while_loop(lambda i: i < 10, lambda i: i * 2, (integer(1),))
    assert isinstance(results, tuple)
    assert items(evaluate(*results)) == [16]


def test_variables_nest_and_the_body_gets_fresh_containers(evaluate):
    def body(i, state):
        state["pair"][0], state["pair"][1] = state["pair"][1], state["pair"][0] + state["pair"][1]
        return i + 1, state

    first = integer(0)
    start = {"pair": [first, integer(1)], "label": "fibonacci"}
    _, state = while_loop(lambda i, _: i < 10, body, [integer(0), start])
    assert (items(evaluate(*state["pair"])), state["label"]) == ([55, 89], "fibonacci")
    assert start["pair"][0] is first


def test_the_caller_sees_an_incremented_counter(evaluate):
    i, inner_trips = integer(0), integer(0)

    def count(j):
        paddle.increment(inner_trips)
        return j + 1

    def body(i):
        while_loop(lambda j: j < 2, count, [integer(0)])
        return paddle.increment(i)

    (result,) = while_loop(lambda i: i < 3, body, [i])
    assert result is i
    assert items(evaluate(i, inner_trips)) == [3, 6]


def test_a_python_number_may_come_back(run):
    _, flag = while_loop(lambda i, _: i < 2, lambda i, _: (i + 1, 7), [integer(0), integer(0)])
    assert items(run(flag)) == [7]


def test_an_overwritten_variable_has_zero_gradient(run):
    i, x = variable("i"), variable("x")

    def body(i, x):
        x = i * i
        return paddle.increment(i), x

    _, out = while_loop(lambda i, _: i < 11, body, [i, x])
    assert items(run(out, *static.gradients(out, [i, x]), i=[1], x=[1])) == [100, 20, 0]


def test_gradients_are_threaded_through_the_trips(run):
    i, x = variable("i"), variable("x")
    _, out = while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, x * i), [i, x])
    assert items(run(out, *static.gradients(out, [i, x]), i=[1], x=[1])) == [2, 3, 2]


@pytest.mark.parametrize("trips", [0, 1, 4])
def test_a_loop_with_a_captured_counter_differentiates_twice(run, trips):
    x, limit = variable("x", "float64"), static.data("limit", [1], "float64")
    counter = paddle.zeros([1], "float64")

    def body(product):
        paddle.increment(counter)
        return product * (x + counter)

    (out,) = while_loop(lambda _: counter < limit, body, [x * x])
    (first,) = static.gradients(out, x)
    (second,) = static.gradients(first, x)
    expected = np.polynomial.Polynomial.fromroots([0, 0, *range(-trips, 0)])
    assert_allclose(
        items(run(out, first, second, counter, x=[0.5], limit=[trips])),
        [expected(0.5), expected.deriv(1)(0.5), expected.deriv(2)(0.5), trips],
    )


def test_an_eager_loop_differentiates():
    x = paddle.to_tensor([2.0], stop_gradient=False)
    _, power = while_loop(lambda i, _: i < 3, lambda i, power: (i + 1, power * x), [integer(0), paddle.ones([1])])
    power.backward()
    assert (power.item(), x.grad.item()) == (8, 12)


def below_three(i):
    return i < 3


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda i: while_loop(True, lambda i: i, [i]), TypeError),
        (lambda i: while_loop(below_three, None, [i]), TypeError),
        (lambda i: while_loop(below_three, lambda i: i + 1, i), TypeError),
        (lambda i: while_loop(below_three, lambda i: i + 1, []), ValueError),
        (lambda i: while_loop(lambda i: i, lambda i: i + 1, [i]), TypeError),
        (lambda i: while_loop(lambda i: paddle.zeros([2]) < 1, lambda i: i + 1, [i]), TypeError),
        (lambda i: while_loop(below_three, lambda i: (i + 1, i), [i]), ValueError),
        (lambda i: while_loop(lambda d: d["i"] < 3, lambda d: {**d, "j": i}, [{"i": i}]), ValueError),
    ],
)
def test_bad_arguments_leave_the_program_usable(evaluate, call, error):
    with pytest.raises(error, match="while_loop"):
        call(integer(0))
    assert items(evaluate(*while_loop(below_three, lambda i: i + 1, [integer(0)]))) == [3]


def test_a_value_cannot_come_back_as_something_else(static_mode):
    with pytest.raises(ValueError, match="'three'"):
        while_loop(below_three, lambda i: "three", [integer(0)])


def test_a_body_may_take_an_optimizer_step(run):
    weight = paddle.create_parameter([1], "float32", default_initializer=paddle.nn.initializer.Constant(1.0))
    optimizer = paddle.optimizer.SGD(0.1, parameters=[weight])

    def body(i):
        optimizer.minimize((weight * weight).sum())
        return i + 1

    while_loop(below_three, body, [integer(0)])
    assert_allclose(run(weight)[0], [0.8**3], rtol=1e-6)


def test_a_gradient_is_taken_after_an_assign_in_a_loop(run):
    x = variable("x")

    def body(i):
        paddle.assign(x * 3, x)
        return i + 1

    while_loop(lambda i: i < 1, body, [integer(0)])
    assert items(run(*static.gradients(x * x, x), x=[1])) == [6]
