"""The workloads in Paddle's API. The same code runs on Paddle and, through the alias, on Piragua."""

from collections.abc import Callable
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F

from benchmarks import workloads
from benchmarks.case import Case, checksum
from benchmarks.workloads import Parameters

Tensor = Any
"""An eager tensor, or a value of a static program."""


def initial(array: np.ndarray, **options: Any) -> paddle.ParamAttr:
    return paddle.ParamAttr(initializer=paddle.nn.initializer.Assign(np.ascontiguousarray(array)), **options)


def linear(p: Parameters, name: str) -> paddle.nn.Layer:
    weight = p[f"{name}.w"].T
    return paddle.nn.Linear(*weight.shape, weight_attr=initial(weight), bias_attr=initial(p[f"{name}.b"]))


def run_program(feed: dict[str, np.ndarray], fetches: list[Tensor], return_numpy: bool) -> Callable[[], list[Any]]:
    executor, program = paddle.static.Executor(paddle.CPUPlace()), paddle.static.default_main_program()
    executor.run(paddle.static.default_startup_program())
    return lambda: executor.run(program, feed=feed, fetch_list=fetches, return_numpy=return_numpy)


def train_classifier(network: paddle.nn.Layer, x: np.ndarray, y: np.ndarray) -> Case:
    optimizer = paddle.optimizer.AdamW(
        learning_rate=workloads.LR,
        beta1=workloads.BETA1,
        beta2=workloads.BETA2,
        epsilon=workloads.EPS,
        weight_decay=workloads.DECAY,
        parameters=network.parameters(),
    )
    if not paddle.in_dynamic_mode():
        logits = network(paddle.static.data("x", x.shape, "float32"))
        loss = F.cross_entropy(logits, paddle.static.data("y", y.shape, "int64"))
        optimizer.minimize(loss)
        return Case(run_program({"x": x, "y": y}, [loss], return_numpy=True), lambda fetched: float(fetched[0]))

    inputs, labels = paddle.to_tensor(x), paddle.to_tensor(y)

    def step() -> Tensor:
        optimizer.clear_grad(set_to_zero=False)
        loss = F.cross_entropy(network(inputs), labels)
        loss.backward()
        optimizer.step()
        return loss

    return Case(step)


def mlp_train(p: Parameters, x: np.ndarray, y: np.ndarray) -> Case:
    layers = [linear(p, "l0"), paddle.nn.ReLU(), linear(p, "l1"), paddle.nn.ReLU(), linear(p, "head")]
    return train_classifier(paddle.nn.Sequential(*layers), x, y)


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
    return train_classifier(paddle.nn.Sequential(*layers), x, y)


def act_chain(p: Parameters) -> Case:
    x = paddle.create_parameter(list(p["x"].shape), "float32", attr=initial(p["x"]))

    def forward() -> Tensor:
        return F.hardtanh(F.softsign(F.hardswish(F.softplus(x)))).mean()

    def check(results: list[Tensor]) -> float:
        return checksum(*map(np.array, results))

    if not paddle.in_dynamic_mode():
        loss = forward()
        return Case(run_program({}, [loss, *paddle.static.gradients([loss], [x])], return_numpy=False), check)

    def step() -> list[Tensor]:
        loss = forward()
        return [loss, *paddle.grad([loss], [x])]

    return Case(step, check)


def eager_op(p: Parameters, a: np.ndarray, b: np.ndarray, stop_gradient: bool = True) -> Case:
    left, right = (paddle.to_tensor(array, stop_gradient=stop_gradient) for array in (a, b))
    return Case(lambda: left + right, lambda total: checksum(total.numpy()))


def eager_op_grad(p: Parameters, a: np.ndarray, b: np.ndarray) -> Case:
    return eager_op(p, a, b, stop_gradient=False)


def prepare(workload: str, variant: str) -> Case:
    if variant.startswith("static"):
        paddle.enable_static()
    params, inputs = workloads.load(workload)
    return globals()[workload](params, *inputs)
