"""Left out: fetching a counter after the backward pass, which in Paddle counts it back down."""

import numpy as np

from parity.harness import case, error_of, normal, started_executor


def variable(paddle, name, shape):
    value = paddle.static.data(name, shape, "float32")
    value.stop_gradient = False
    return value


@case("static", variants={"one_trip": 1, "five_trips": 5})
def gradients_of_carried_and_captured_values(paddle, trips):
    state, weight = variable(paddle, "state", [2, 3]), variable(paddle, "weight", [3, 3])
    limit = paddle.static.data("limit", [1], "int64")
    _, final = paddle.static.nn.while_loop(
        lambda i, h: i < limit,
        lambda i, h: [i + 1, paddle.tanh(paddle.matmul(h, weight))],
        [paddle.zeros([1], "int64"), state],
    )
    loss = final.mean()
    gradients = paddle.static.gradients([loss], [state, weight])
    feed = {"state": normal(2, 3), "weight": normal(3, 3, seed=1), "limit": np.array([trips])}
    return started_executor(paddle).run(feed=feed, fetch_list=[loss, *gradients])


@case("static")
def gradient_through_an_incremented_counter(paddle):
    i, x = variable(paddle, "i", [1]), variable(paddle, "x", [1])

    def body(i, x):
        square = i * i
        return [paddle.increment(i), square]

    _, final = paddle.static.nn.while_loop(lambda i, x: i < 11, body, [i, x])
    loss = final.mean()
    gradients = paddle.static.gradients([loss], [i, x])
    feed = {"i": np.ones(1, "float32"), "x": np.ones(1, "float32")}
    return started_executor(paddle).run(feed=feed, fetch_list=[loss, *gradients])


@case("static", variants={"no_trip": 0, "four_trips": 4})
def a_captured_counter_keeps_its_final_count(paddle, trips):
    counter, limit = paddle.zeros([1], "int64"), paddle.full([1], trips, "int64")

    def body(total):
        paddle.increment(counter)
        return [total + counter]

    (total,) = paddle.static.nn.while_loop(lambda total: counter < limit, body, [paddle.full([1], 100, "int64")])
    return started_executor(paddle).run(fetch_list=[total, counter])


@case("static")
def refusals(paddle):
    loop, i = paddle.static.nn.while_loop, paddle.zeros([1], "int64")
    return {
        "body is not callable": error_of(lambda: loop(lambda i: i < 3, None, [i])),
        "variables are not a list": error_of(lambda: loop(lambda i: i < 3, lambda i: i + 1, i)),
        "no variables": error_of(lambda: loop(lambda: i < 3, lambda: i, [])),
        "condition is not bool": error_of(lambda: loop(lambda i: i, lambda i: i + 1, [i])),
        "condition has two elements": error_of(lambda: loop(lambda i: paddle.ones([2], "bool"), lambda i: i, [i])),
        "body returns too much": error_of(lambda: loop(lambda i: i < 3, lambda i: [i + 1, i], [i])),
    }


@case("static", variants={"true": 1.0, "false": -1.0})
def gradients_through_a_branch(paddle, sign):
    x, weight = variable(paddle, "x", [2, 3]), variable(paddle, "weight", [3, 3])
    chosen = paddle.static.nn.cond(x.sum() > 0, lambda: paddle.tanh(paddle.matmul(x, weight)), lambda: x * weight[:2])
    loss = chosen.mean()
    gradients = paddle.static.gradients([loss], [x, weight])
    feed = {"x": np.abs(normal(2, 3)) * np.float32(sign), "weight": normal(3, 3, seed=1)}
    return started_executor(paddle).run(feed=feed, fetch_list=[loss, *gradients])


@case("static")
def a_switch_on_the_counter(paddle):
    nn = paddle.static.nn

    def body(i, total):
        return [i + 1, nn.switch_case(i, {1: lambda: total * 3, 3: lambda: total - 7}, default=lambda: total + 1)]

    results = nn.while_loop(lambda i, _: i < 5, body, [paddle.zeros([1], "int64"), paddle.ones([1])])
    return started_executor(paddle).run(fetch_list=results)
