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


def index(paddle, value):
    return paddle.tensor.fill_constant([1], "int64", value)


@case("static", variants={"one_loop": False, "nested": True})
def arrays_in_loops(paddle, is_nested):
    arrays, loop = paddle.tensor, paddle.static.nn.while_loop
    x, start = variable(paddle, "x", [10]), variable(paddle, "start", [10])
    i, j, one, four = (index(paddle, value) for value in (0, 1, 1, 4))
    sums, factors = arrays.array_write(start, j), arrays.create_array("float32", [x * 2, x + 1, x, paddle.sin(x)])
    arrays.array_write(x, i, sums)
    sums.stop_gradient = factors.stop_gradient = False

    def inner(j, sums):
        total = arrays.array_read(sums, j) * arrays.array_read(factors, j)
        return [paddle.increment(j), arrays.array_write(total, j, sums)]

    def outer(i, j, sums):
        # Paddle raises if only the inner loop uses the array, and gets the gradient wrong if `j` indexes it here.
        arrays.array_write(arrays.array_read(sums, one) * 0.5, one, sums)
        paddle.increment(i)
        loop(lambda j, _: j < four, inner, [j, sums])
        return [i, j, sums]

    if is_nested:
        loop(lambda i, *_: i < one, outer, [i, j, sums])
    else:
        loop(lambda j, _: j < four, inner, [j, sums])
    loss = arrays.array_read(sums, index(paddle, 4)).mean()
    fetches = [loss, arrays.array_length(sums), *paddle.static.gradients([loss], [x, start])]
    return started_executor(paddle).run(feed={"x": normal(10), "start": normal(10, seed=1)}, fetch_list=fetches)


@case("static")
def the_gradient_of_an_array(paddle):
    arrays, x, i = paddle.tensor, variable(paddle, "x", [10]), index(paddle, 0)
    sums = arrays.array_write(paddle.zeros([10]), i)
    sums.stop_gradient = False

    def body(i, sums):
        total = arrays.array_read(sums, i) + x
        return [paddle.increment(i), arrays.array_write(total, i, sums)]

    paddle.static.nn.while_loop(lambda i, _: i < 3, body, [i, sums])
    slope, slopes = paddle.static.gradients([arrays.array_read(sums, index(paddle, 3)).mean()], [x, sums])
    slots = [arrays.array_read(slopes, index(paddle, slot)) for slot in range(4)]
    return started_executor(paddle).run(feed={"x": normal(10)}, fetch_list=[slope, *slots])


@case("static", variants={"matrix": [[1, 2, 3, 4, 5], [6, 7, 8, 9, 0]], "flat": [1, 2, 3, 4, 5]})
def a_zero_that_changes_its_rank(paddle, fed):
    x = paddle.static.data("x", [-1, 5], "int32")
    rows, start = paddle.shape(x)[0], [paddle.zeros([], "int64"), paddle.zeros([], "int32")]
    _, total = paddle.static.nn.while_loop(lambda i, _: i < rows, lambda i, total: [i + 1, total + x[i]], start)
    return list(total.shape), started_executor(paddle).run(feed={"x": np.array(fed, "int32")}, fetch_list=[total])


@case("static")
def a_growing_value(paddle):
    start = [index(paddle, 0), paddle.ones([1, 2])]
    _, rows = paddle.static.nn.while_loop(lambda i, _: i < 3, lambda i, x: [i + 1, paddle.concat([x, x * 2])], start)
    return list(rows.shape), started_executor(paddle).run(fetch_list=[rows])


@case(variants={"stack": True, "concat": False})
def joining_an_array(paddle, use_stack):
    array = paddle.tensor.create_array("float32", [paddle.ones([2, 3]), paddle.zeros([2, 3])])
    results = list(paddle.tensor.manipulation.tensor_array_to_tensor(array, 1, use_stack))
    return (
        [each.numpy() for each in results]
        if paddle.in_dynamic_mode()
        else started_executor(paddle).run(fetch_list=results)
    )
