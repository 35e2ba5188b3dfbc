"""The workloads in Paddle's API. The same code runs on Paddle and, through the alias, on Piragua."""

from collections.abc import Callable
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle.static.nn import while_loop

from benchmarks import workloads
from benchmarks.case import Case, checksum
from benchmarks.workloads import Parameters

Tensor = Any
"""An eager tensor, or a value of a static program."""


SHORT_TRIPS = 200
STARTING_VALUES: Parameters = {}
"""For the parameters of a static program that take no initializer of their own."""


def initial(array: np.ndarray, **options: Any) -> paddle.ParamAttr:
    return paddle.ParamAttr(initializer=paddle.nn.initializer.Assign(np.ascontiguousarray(array)), **options)


def linear(p: Parameters, name: str) -> paddle.nn.Layer:
    weight = p[f"{name}.w"].T
    return paddle.nn.Linear(*weight.shape, weight_attr=initial(weight), bias_attr=initial(p[f"{name}.b"]))


def run_program(feed: dict[str, np.ndarray], fetches: list[Tensor], return_numpy: bool) -> Callable[[], list[Any]]:
    executor, program = paddle.static.Executor(paddle.CPUPlace()), paddle.static.default_main_program()
    executor.run(paddle.static.default_startup_program())
    for name, array in STARTING_VALUES.items():
        paddle.static.global_scope().find_var(name).get_tensor().set(array, paddle.CPUPlace())
    return lambda: executor.run(program, feed=feed, fetch_list=fetches, return_numpy=return_numpy)


def train(network: paddle.nn.Layer, x: np.ndarray, y: np.ndarray, loss_of: Callable = F.cross_entropy) -> Case:
    optimizer = paddle.optimizer.AdamW(
        learning_rate=workloads.LR,
        beta1=workloads.BETA1,
        beta2=workloads.BETA2,
        epsilon=workloads.EPS,
        weight_decay=workloads.DECAY,
        parameters=network.parameters(),
    )
    if not paddle.in_dynamic_mode():
        predicted = network(paddle.static.data("x", x.shape, "float32"))
        loss = loss_of(predicted, paddle.static.data("y", y.shape, y.dtype.name))
        optimizer.minimize(loss)
        return Case(run_program({"x": x, "y": y}, [loss], return_numpy=True), lambda fetched: float(fetched[0]))

    inputs, labels = paddle.to_tensor(x), paddle.to_tensor(y)

    def step() -> Tensor:
        loss = loss_of(network(inputs), labels)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad(set_to_zero=False)
        return loss

    return Case(step)


def mlp_train(p: Parameters, x: np.ndarray, y: np.ndarray) -> Case:
    layers = [linear(p, "l0"), paddle.nn.ReLU(), linear(p, "l1"), paddle.nn.ReLU(), linear(p, "head")]
    return train(paddle.nn.Sequential(*layers), x, y)


def conv_train(p: Parameters, x: np.ndarray, y: np.ndarray) -> Case:
    layers = []
    for i, (channels_in, channels) in enumerate(workloads.CONV_CHANNELS):
        norm = {"weight_attr": initial(p[f"bn{i}.w"]), "bias_attr": initial(p[f"bn{i}.b"])}
        layers += [
            paddle.nn.Conv2D(
                channels_in, channels, 3, padding=1, weight_attr=initial(p[f"conv{i}.w"]), bias_attr=False
            ),
            paddle.nn.BatchNorm2D(channels, momentum=1 - workloads.BN_MOMENTUM, epsilon=workloads.NORM_EPS, **norm),
            paddle.nn.ReLU(),
            paddle.nn.MaxPool2D(2),
        ]
    # The head's weights expect features in HWC order, and Flatten gives CHW.
    head = p["head.w"]
    head = head.reshape(len(head), -1, channels).swapaxes(1, 2).reshape(head.shape)
    layers += [paddle.nn.Flatten(), linear(p | {"head.w": head}, "head")]
    return train(paddle.nn.Sequential(*layers), x, y)


def assign_at_start(parameter: Tensor, array: np.ndarray) -> None:
    if paddle.in_dynamic_mode():
        parameter.set_value(array)
    else:
        STARTING_VALUES[parameter.name] = array


class OwnCell(paddle.nn.RNNCellBase):
    """An LSTM cell as a user would write it."""

    def __init__(self, p: Parameters, layer: int) -> None:
        super().__init__()
        self.from_input, self.from_state = linear(p, f"ih{layer}"), linear(p, f"hh{layer}")

    @property
    def state_shape(self) -> tuple[tuple[int], tuple[int]]:
        return (128,), (128,)

    def forward(self, x: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        i, f, g, o = paddle.split(self.from_input(x) + self.from_state(state[0]), 4, axis=-1)
        c = F.sigmoid(f) * state[1] + F.sigmoid(i) * paddle.tanh(g)
        h = F.sigmoid(o) * paddle.tanh(c)
        return h, (h, c)


class Recurrent(paddle.nn.Layer):
    """Predicts from the last step of some recurrent layers."""

    def __init__(self, layers: list[paddle.nn.Layer], head: paddle.nn.Layer) -> None:
        super().__init__()
        self.layers, self.head = paddle.nn.LayerList(layers), head

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x, _ = layer(x)
        return self.head(x[-1])


def lstm_train(p: Parameters, x: np.ndarray, y: np.ndarray) -> Case:
    lstm = paddle.nn.LSTM(64, 128, 2, time_major=True)
    for layer in range(2):
        for source in ("ih", "hh"):
            for kind in ("weight", "bias"):
                assign_at_start(getattr(lstm, f"{kind}_{source}_l{layer}"), p[f"{source}{layer}.{kind[0]}"])
    return train(Recurrent([lstm], linear(p, "head")), x, y, F.mse_loss)


def lstm_train_own_cell(p: Parameters, x: np.ndarray, y: np.ndarray) -> Case:
    layers = [paddle.nn.RNN(OwnCell(p, layer), time_major=True) for layer in range(2)]
    return train(Recurrent(layers, linear(p, "head")), x, y, F.mse_loss)


def parameter(array: np.ndarray) -> Tensor:
    return paddle.create_parameter(list(array.shape), "float32", attr=initial(array))


def given(name: str, array: np.ndarray) -> Tensor:
    return (
        paddle.to_tensor(array) if paddle.in_dynamic_mode() else paddle.static.data(name, array.shape, array.dtype.name)
    )


def check_all(results: list[Tensor]) -> float:
    return checksum(*map(np.array, results))


def differentiate(forward: Callable[[], Tensor], parameters: list[Tensor], feed: dict[str, np.ndarray]) -> Case:
    if not paddle.in_dynamic_mode():
        loss = forward()
        return Case(
            run_program(feed, [loss, *paddle.static.gradients([loss], parameters)], return_numpy=False), check_all
        )

    def step() -> list[Tensor]:
        loss = forward()
        return [loss, *paddle.grad([loss], parameters)]

    return Case(step, check_all)


def loop_grad(p: Parameters, h0: np.ndarray, n: np.ndarray) -> Case:
    w, x, start, trips = parameter(p["w"]), parameter(p["x"]), given("h0", h0), given("n", n)
    start.stop_gradient = False  # without it, Paddle's loop gives the weights no gradient

    def forward() -> Tensor:
        h = start
        if paddle.in_dynamic_mode():
            for _ in range(int(trips)):
                h = paddle.tanh(h @ w + x)
            return h.mean()
        variables = [paddle.zeros([], "int32"), h]
        return while_loop(lambda i, h: i < trips, lambda i, h: [i + 1, paddle.tanh(h @ w + x)], variables)[1].mean()

    return differentiate(forward, [w, x], {"h0": h0, "n": n})


def scalar_loop(p: Parameters, x0: np.ndarray, n: np.ndarray) -> Case:
    one, mask, trips = paddle.ones([], "int32"), paddle.full([], 0xFFFFF, "int32"), given("n", n)

    def body(i: Tensor, x: Tensor) -> list[Tensor]:
        return [i + 1, paddle.where(x & one == one, 3 * x + 1, paddle.bitwise_right_shift(x, one) + i) & mask]

    _, last = while_loop(lambda i, x: i < trips, body, [paddle.zeros([], "int32"), given("x0", x0)])
    whole = run_program({"x0": x0, "n": n}, [last], return_numpy=True)
    if paddle.__name__ == "piragua":
        return Case(whole, lambda fetched: float(fetched[0]))
    # Paddle takes many seconds for all the trips: time a short run and scale it, and check the full one.
    short = run_program({"x0": x0, "n": np.array(SHORT_TRIPS, np.int32)}, [last], return_numpy=True)
    return Case(short, lambda _: float(whole()[0]), int(n) / SHORT_TRIPS)


def act_chain(p: Parameters) -> Case:
    x = parameter(p["x"])
    return differentiate(lambda: F.hardtanh(F.softsign(F.hardswish(F.softplus(x)))).mean(), [x], {})


def eager_op(p: Parameters, a: np.ndarray, b: np.ndarray, stop_gradient: bool = True) -> Case:
    left, right = (paddle.to_tensor(array, stop_gradient=stop_gradient) for array in (a, b))
    return Case(lambda: left + right, lambda total: checksum(total.numpy()))


def eager_op_grad(p: Parameters, a: np.ndarray, b: np.ndarray) -> Case:
    return eager_op(p, a, b, stop_gradient=False)


def prepare(workload: str, variant: str) -> Case:
    if variant.startswith("static"):
        paddle.enable_static()
    params, inputs = workloads.load(workload)
    case = globals()[workload + ("_own_cell" if variant.endswith("own_cell") else "")](params, *inputs)
    return case._replace(step=paddle.jit.to_static(case.step, full_graph=True)) if variant == "to_static" else case
