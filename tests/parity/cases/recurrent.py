import numpy as np

from parity.harness import case, normal, started_executor

LENGTHS = np.array([4, 2, 3])
LAYERS = {
    "lstm": lambda nn: nn.LSTM(2, 5, 2, "bidirect"),
    "lstm_time_major": lambda nn: nn.LSTM(2, 5, time_major=True),
    "lstm_projected": lambda nn: nn.LSTM(2, 5, 2, proj_size=3),
    "gru": lambda nn: nn.GRU(2, 5, 2),
    "relu": lambda nn: nn.SimpleRNN(2, 5, direction="bidirectional", activation="relu"),
    "cell_in_reverse": lambda nn: nn.RNN(nn.GRUCell(2, 5), is_reverse=True),
    "two_cells": lambda nn: nn.BiRNN(nn.LSTMCell(2, 5), nn.LSTMCell(2, 5)),
}


@case(variants=LAYERS, rtol=1e-4, atol=1e-5)
def outputs_states_and_gradients(paddle, make):
    layer, eager = make(paddle.nn), paddle.in_dynamic_mode()
    weights = [weight for name, weight in sorted(layer.state_dict().items()) if "cell" in name]
    feed = {"x": normal(4, 3, 2) if layer.time_major else normal(3, 4, 2), "lengths": LENGTHS.astype("int32")}
    x, lengths = (
        paddle.to_tensor(array) if eager else paddle.static.data(name, array.shape, array.dtype.name)
        for name, array in feed.items()
    )
    x.stop_gradient = False
    arrays = [normal(*weight.shape, seed=seed) * np.float32(0.5) for seed, weight in enumerate(weights)]
    if eager:
        for weight, array in zip(weights, arrays, strict=True):
            weight.set_value(array)
    results = paddle.utils.flatten(layer(x, None, lengths))
    loss = sum(paddle.sin(result).sum() for result in results)
    if eager:
        loss.backward()
        return [each.numpy() for each in [*results, x.grad, *(weight.grad for weight in weights)]]
    results += paddle.static.gradients([loss], [x, *weights])
    executor = started_executor(paddle)
    for weight, array in zip(weights, arrays, strict=True):
        paddle.static.global_scope().find_var(weight.name).get_tensor().set(array, paddle.CPUPlace())
    return executor.run(feed=feed, fetch_list=results)


@case("eager", variants={name: LAYERS[name] for name in ("lstm", "two_cells")})
def names_in_the_state_dict(paddle, make):
    return {name: list(weight.shape) for name, weight in make(paddle.nn).state_dict().items()}
