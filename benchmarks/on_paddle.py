"""The workloads in Paddle's API. The same code runs on Paddle and, through the alias, on Piragua."""

import tempfile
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
"""For the parameters of a static program. Paddle's `Assign` would keep each number as a Python object."""


def assign_at_start(parameter: Tensor, array: np.ndarray) -> Tensor:
    if paddle.in_dynamic_mode():
        parameter.set_value(np.ascontiguousarray(array))
    else:
        STARTING_VALUES[parameter.name] = np.ascontiguousarray(array)
    return parameter


def loaded(layer: paddle.nn.Layer, p: Parameters, name: str) -> paddle.nn.Layer:
    weight = p[f"{name}.w"]
    assign_at_start(layer.weight, weight.T if weight.ndim == 2 else weight)
    if layer.bias is not None:
        assign_at_start(layer.bias, p[f"{name}.b"])
    return layer


def linear(p: Parameters, name: str) -> paddle.nn.Layer:
    return loaded(paddle.nn.Linear(*p[f"{name}.w"].T.shape), p, name)


def convolution(p: Parameters, name: str, stride: int = 1) -> paddle.nn.Layer:
    channels, channels_in, side, _ = p[f"{name}.w"].shape
    bias = None if f"{name}.b" in p else False
    return loaded(paddle.nn.Conv2D(channels_in, channels, side, stride, side // 2, bias_attr=bias), p, name)


def run_program(feed: dict[str, np.ndarray], fetches: list[Tensor], return_numpy: bool) -> Callable[[], list[Any]]:
    executor, program = paddle.static.Executor(), paddle.static.default_main_program()
    executor.run(paddle.static.default_startup_program())
    while STARTING_VALUES:
        name, array = STARTING_VALUES.popitem()
        paddle.static.global_scope().find_var(name).get_tensor().set(array, paddle.CPUPlace())
    return lambda: executor.run(program, feed=feed, fetch_list=fetches, return_numpy=return_numpy)


def adamw(parameters: list[Tensor]) -> paddle.optimizer.Optimizer:
    return paddle.optimizer.AdamW(
        learning_rate=workloads.LR,
        beta1=workloads.BETA1,
        beta2=workloads.BETA2,
        epsilon=workloads.EPS,
        weight_decay=workloads.DECAY,
        parameters=parameters,
    )


def train(network: paddle.nn.Layer, x: np.ndarray, y: np.ndarray, loss_of: Callable = F.cross_entropy) -> Case:
    optimizer = adamw(network.parameters())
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
    for i in range(workloads.CONV_BLOCKS):
        channels = len(p[f"bn{i}.w"])
        norm = paddle.nn.BatchNorm2D(channels, momentum=1 - workloads.BN_MOMENTUM, epsilon=workloads.NORM_EPS)
        layers += [convolution(p, f"conv{i}"), loaded(norm, p, f"bn{i}"), paddle.nn.ReLU(), paddle.nn.MaxPool2D(2)]
    # The head's weights expect features in HWC order, and Flatten gives CHW.
    head = p["head.w"]
    head = head.reshape(len(head), -1, channels).swapaxes(1, 2).reshape(head.shape)
    layers += [paddle.nn.Flatten(), linear(p | {"head.w": head}, "head")]
    return train(paddle.nn.Sequential(*layers), x, y)


class OwnCell(paddle.nn.RNNCellBase):
    """An LSTM cell as a user would write it."""

    def __init__(self, p: Parameters, layer: int) -> None:
        super().__init__()
        self.from_input, self.from_state = linear(p, f"ih{layer}"), linear(p, f"hh{layer}")
        self.units = p[f"hh{layer}.w"].shape[1]

    @property
    def state_shape(self) -> tuple[tuple[int], tuple[int]]:
        return (self.units,), (self.units,)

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
    lstm = paddle.nn.LSTM(x.shape[-1], p["hh0.w"].shape[1], 2, time_major=True)
    for layer in range(2):
        for source in ("ih", "hh"):
            for kind in ("weight", "bias"):
                assign_at_start(getattr(lstm, f"{kind}_{source}_l{layer}"), p[f"{source}{layer}.{kind[0]}"])
    return train(Recurrent([lstm], linear(p, "head")), x, y, F.mse_loss)


def lstm_train_own_cell(p: Parameters, x: np.ndarray, y: np.ndarray) -> Case:
    layers = [paddle.nn.RNN(OwnCell(p, layer), time_major=True) for layer in range(2)]
    return train(Recurrent(layers, linear(p, "head")), x, y, F.mse_loss)


class TransformerBlock(paddle.nn.Layer):
    def __init__(self, p: Parameters, i: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.before_attention, self.before_mlp = (
            loaded(paddle.nn.LayerNorm(len(p[f"{name}.w"]), workloads.NORM_EPS), p, name)
            for name in (f"ln_a{i}", f"ln_f{i}")
        )
        self.qkv, self.out, self.up, self.down = (linear(p, f"{name}{i}") for name in ("qkv", "out", "up", "down"))

    def forward(self, h: Tensor) -> Tensor:
        q, k, v = self.qkv(self.before_attention(h)).reshape([0, 0, 3, self.heads, -1]).unbind(2)
        h = h + self.out(F.scaled_dot_product_attention(q, k, v).flatten(2))
        return h + self.down(F.gelu(self.up(self.before_mlp(h))))


def transformer_train(p: Parameters, x: np.ndarray, y: np.ndarray, heads: int) -> Case:
    return train(paddle.nn.Sequential(*(TransformerBlock(p, i, heads) for i in range(2))), x, y, F.mse_loss)


class Laplacian(paddle.nn.Layer):
    """Of a network's one output, by its two inputs."""

    def __init__(self, network: paddle.nn.Layer) -> None:
        super().__init__()
        self.network, self.is_eager = network, paddle.in_dynamic_mode()

    def forward(self, points: Tensor) -> Tensor:
        def gradient(of: Tensor) -> Tensor:
            if self.is_eager:
                return paddle.grad(of, points, create_graph=True)[0]
            return paddle.static.gradients(of, points)[0]

        points.stop_gradient = False
        slope = gradient(self.network(points))
        return gradient(slope[:, :1])[:, :1] + gradient(slope[:, 1:])[:, 1:]


def pinn_train(p: Parameters, points: np.ndarray, source: np.ndarray) -> Case:
    layers = [each for i in range(workloads.PINN_LAYERS) for each in (linear(p, f"l{i}"), paddle.nn.Tanh())]
    return train(Laplacian(paddle.nn.Sequential(*layers, linear(p, "head"))), points, source, F.mse_loss)


class ResidualBlock(paddle.nn.Layer):
    def __init__(self, p: Parameters, i: int, stride: int) -> None:
        super().__init__()
        self.first, self.second = convolution(p, f"a{i}", stride), convolution(p, f"b{i}")
        self.skip = convolution(p, f"skip{i}", stride) if stride > 1 else paddle.nn.Identity()

    def forward(self, h: Tensor) -> Tensor:
        return F.relu(self.second(F.relu(self.first(h))) + self.skip(h))


def resnet18(p: Parameters) -> paddle.nn.Layer:
    network = paddle.nn.Sequential(
        convolution(p, "stem", 2),
        paddle.nn.ReLU(),
        paddle.nn.MaxPool2D(3, 2, 1),
        *(ResidualBlock(p, i, stride) for i, stride in enumerate(workloads.RESNET_STRIDES)),
        paddle.nn.AdaptiveAvgPool2D(1),
        paddle.nn.Flatten(),
        linear(p, "head"),
    )
    network.eval()
    return network


def resnet18_infer(p: Parameters, x: np.ndarray) -> Case:
    network, image = resnet18(p), given("x", x)
    if not paddle.in_dynamic_mode():
        return Case(run_program({"x": x}, [network(image)], return_numpy=True), check_all)

    def step() -> list[Tensor]:
        with paddle.no_grad():
            return [network(image)]

    return Case(step, check_all)


def resnet18_saved(p: Parameters, x: np.ndarray, variant: str) -> Case:
    from benchmarks import on_predictor  # here, so that `paddle.inference` weighs on no other workload

    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(resnet18(p), f"{folder}/inference", [paddle.static.InputSpec(x.shape, "float32", "x")])
        return on_predictor.predict(folder, x, variant, checksum)


def parameter(array: np.ndarray) -> Tensor:
    return assign_at_start(paddle.create_parameter(list(array.shape), "float32"), array)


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
    if paddle.__name__ == "piragua":
        return Case(run_program({"x0": x0, "n": n}, [last], return_numpy=True), lambda fetched: float(fetched[0]))
    # Paddle takes many seconds for all the trips: time a short run, and scale its time and its result.
    short = run_program({"x0": x0, "n": np.array(SHORT_TRIPS, np.int32)}, [last], return_numpy=True)
    in_short, in_whole = (workloads.scalar_loop_result(int(x0), count) for count in (SHORT_TRIPS, int(n)))
    return Case(short, lambda fetched: float(fetched[0]) / in_short * in_whole, int(n) / SHORT_TRIPS)


def act_chain(p: Parameters) -> Case:
    x = parameter(p["x"])
    return differentiate(lambda: F.hardtanh(F.softsign(F.hardswish(F.softplus(x)))).mean(), [x], {})


def adamw_step(p: Parameters, *gradients: np.ndarray) -> Case:
    parameters = [parameter(array) for array in p.values()]
    optimizer = adamw(parameters)
    if paddle.in_dynamic_mode():
        for each, gradient in zip(parameters, gradients, strict=True):
            each.grad = paddle.to_tensor(gradient)
        return Case(lambda: optimizer.step(), lambda _: check_all(parameters))
    # The gradients stay in the scope, where a backward pass would have left them. Feeding them would copy them.
    optimizer.apply_gradients(list(zip(parameters, map(parameter, gradients), strict=True)))
    scope = paddle.static.global_scope()
    return Case(
        run_program({}, [], return_numpy=False),
        lambda _: check_all([scope.find_var(each.name).get_tensor() for each in parameters]),
    )


def eager_op(p: Parameters, a: np.ndarray, b: np.ndarray, stop_gradient: bool = True) -> Case:
    left, right = (paddle.to_tensor(array, stop_gradient=stop_gradient) for array in (a, b))
    return Case(lambda: left + right, lambda total: checksum(total.numpy()))


def eager_op_grad(p: Parameters, a: np.ndarray, b: np.ndarray) -> Case:
    return eager_op(p, a, b, stop_gradient=False)


def prepare(name: str, variant: str, workload: workloads.Workload) -> Case:
    if variant.startswith("inference"):
        return resnet18_saved(workload.parameters, *workload.inputs, variant)
    if variant.startswith("static"):
        paddle.enable_static()
    build = globals()[name + ("_own_cell" if variant.endswith("own_cell") else "")]
    case = build(workload.parameters, *workload.inputs, **workload.settings)
    return case._replace(step=paddle.jit.to_static(case.step, full_graph=True)) if variant == "to_static" else case
