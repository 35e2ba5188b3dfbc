"""Static mode: programs, the executor and the backward pass."""

import numpy as np

from parity.harness import case, error_of, initial, normal, started_executor


def regression(paddle):
    layer = paddle.nn.Linear(3, 2, initial(paddle, normal(3, 2)), initial(paddle, normal(2, seed=1)))
    x = paddle.static.data("x", [-1, 3], "float32")
    hidden = layer(x)
    return layer, x, hidden, (hidden * hidden).mean()


FEED = {"x": normal(4, 3, seed=2)}


@case("static")
def names_shapes_and_flags(paddle):
    layer, x, hidden, loss = regression(paddle)
    values = [x, layer.weight, layer.bias, hidden, loss]
    return {
        "names": [value.name for value in values[:3]],
        "shapes": [list(value.shape) for value in values],
        "stop_gradient": [value.stop_gradient for value in values],
        "persistable": [value.persistable for value in values],
        "identity": [x.is_same(x), x.is_same(hidden)],
        "modes": [paddle.in_dynamic_mode(), paddle.framework.in_pir_mode(), paddle.framework.in_dynamic_or_pir_mode()],
    }


@case("static")
def unknown_sizes_flow_through_ops(paddle):
    x = paddle.static.data("x", [None, 3, 4], "float32")
    results = [x.reshape([0, -1]), x.transpose([2, 0, 1]), paddle.concat([x, x], 1), x.sum(1), x[:, 1:], x + x[0]]
    executor = started_executor(paddle)
    runs = [executor.run(feed={"x": normal(rows, 3, 4)}, fetch_list=results) for rows in (1, 5)]
    return [list(result.shape) for result in results[1:]], runs


@case("static")
def append_backward_lists_parameters_in_program_order(paddle):
    *_, loss = regression(paddle)
    parameters, gradients = zip(*paddle.static.append_backward(loss), strict=True)
    return [each.name for each in parameters], started_executor(paddle).run(feed=FEED, fetch_list=list(gradients))


@case("static")
def append_backward_takes_intermediate_values(paddle):
    layer, _, hidden, loss = regression(paddle)
    pairs = paddle.static.append_backward(loss, [hidden, layer.weight])
    assert pairs[0][0].is_same(hidden)
    return started_executor(paddle).run(feed=FEED, fetch_list=[gradient for _, gradient in pairs])


@case("static")
def gradients_of_unrelated_and_stopped_values_are_none(paddle):
    layer, x, _, loss = regression(paddle)
    unrelated = paddle.static.data("unrelated", [1], "float32")
    unrelated.stop_gradient = False
    return [gradient is None for gradient in paddle.static.gradients([loss], [layer.weight, unrelated, x])]


@case("static")
def second_gradient(paddle):
    x = paddle.static.data("x", [4, 3], "float32")
    x.stop_gradient = False
    (first,) = paddle.static.gradients([(paddle.tanh(x) * x).sum()], [x])
    (second,) = paddle.static.gradients([first.sum()], [x])
    return started_executor(paddle).run(feed=FEED, fetch_list=[first, second])


@case("static")
def clones_share_parameters_and_unfetched_updates_run(paddle):
    *_, loss = regression(paddle)
    program, twins = paddle.static.default_main_program(), paddle.pir.IrMapping()
    before = program.clone(twins)
    _, pairs = paddle.optimizer.AdamW(0.1).minimize(loss)
    after = program.clone()
    executor, losses = started_executor(paddle), []
    for training in (before, program, after):
        executor.run(training, feed=FEED)
        losses += executor.run(before, feed=FEED, fetch_list=[twins.look_up(loss)])
    return [parameter.name for parameter, _ in pairs], losses


@case("static")
def a_persistable_value_lives_between_runs(paddle):
    five = paddle.nn.initializer.Constant(5.0)
    counter = paddle.pir.core.create_persistable_value("float32", [1], name="counter", initializer=five)
    result = paddle.increment(counter, 2.0) * 1
    executor = started_executor(paddle)
    return [executor.run(fetch_list=[result])[0].copy() for _ in range(3)]


@case("static")
def feeds(paddle):
    doubled = paddle.static.data("x", [-1, 2], "float32") * 2
    executor = started_executor(paddle)
    given = {
        "a list takes the declared dtype": {"x": [[1, 2]]},
        "an unknown name is passed over": {"x": normal(1, 2), "other": normal(1)},
        "another size": {"x": normal(2, 3)},
        "a lower rank": {"x": normal(2)},
        "strided": {"x": normal(2, 4).T},
        "empty": {"x": normal(0, 2)},
    }
    return {name: executor.run(feed=feed, fetch_list=doubled) for name, feed in given.items()}


@case("static")
def refusals(paddle):
    _, _x, hidden, loss = regression(paddle)
    executor = started_executor(paddle)
    return {
        "bool": error_of(lambda: bool(loss)),
        "float": error_of(lambda: float(loss)),
        "missing feed": error_of(lambda: executor.run(feed={}, fetch_list=[loss])),
        "feed that cannot fit": error_of(lambda: executor.run(feed={"x": normal(2, 5)}, fetch_list=[loss])),
        "number as parameter": error_of(lambda: paddle.static.append_backward(loss, [3])),
        "number as name": error_of(lambda: paddle.static.data(3, [1], "float32")),
        "loss of many elements": error_of(lambda: paddle.optimizer.AdamW().minimize(hidden)),
    }


@case("eager")
def eager_backward_accumulates_and_differentiates_again(paddle):
    x = paddle.to_tensor(normal(3), stop_gradient=False)
    (first,) = paddle.grad([(paddle.tanh(x) * x).sum()], [x], create_graph=True)
    first.sum().backward()
    second = np.array(x.grad.numpy())
    (x * 3).sum().backward()
    with paddle.no_grad():
        untracked = x * 2
    return [first.numpy(), second, x.grad.numpy(), untracked.stop_gradient, x.is_leaf, first.is_leaf]
