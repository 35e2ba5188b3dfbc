"""Weights and inputs for every framework, and the arithmetic that a step needs.

Layouts: linear [out, in], conv OIHW, images NCHW, LSTM gates i, f, g, o.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks import models
from benchmarks.sizes import USUAL, Sizes, Sizing

Parameters = dict[str, np.ndarray]


class Workload(NamedTuple):
    parameters: Parameters
    inputs: tuple[np.ndarray, ...]
    multiply_adds: int = 0
    """Of direct matrix products and convolutions. Training takes three for each, less the input's gradient."""
    settings: Mapping[str, Any] = {}
    """What the shapes do not tell."""


LR, BETA1, BETA2, EPS, DECAY = 1e-3, 0.9, 0.999, 1e-8, 1e-2
NORM_EPS, BN_MOMENTUM = 1e-5, 0.1
CONV_BLOCKS, PINN_LAYERS = 3, 5
RESNET_STRIDES = (1, 1, 2, 1, 2, 1, 2, 1)
SAVED_MODELS = {"ocr_det": "PP-OCRv5_mobile_det", "ocr_rec": "PP-OCRv5_mobile_rec"}


def normal(rng: Generator, *shape: int, std: float = 1.0) -> np.ndarray:
    return rng.standard_normal(shape, dtype=np.float32) * np.float32(std)


def weight(rng: Generator, *shape: int) -> np.ndarray:
    return normal(rng, *shape, std=np.prod(shape[1:]) ** -0.5)


def layer(rng: Generator, name: str, *shape: int) -> Parameters:
    return {f"{name}.w": weight(rng, *shape), f"{name}.b": normal(rng, shape[0], std=0.01)}


def norm(name: str, n: int) -> Parameters:
    return {f"{name}.w": np.ones(n, np.float32), f"{name}.b": np.zeros(n, np.float32)}


def matrix_elements(p: Parameters) -> int:
    return sum(array.size for array in p.values() if array.ndim > 1)


def mlp_train(rng: Generator, size: Sizes) -> Workload:
    batch, features, wide, narrow, classes = size.batch(64), size(784), size(256), size(128), size(10)
    p = layer(rng, "l0", wide, features) | layer(rng, "l1", narrow, wide) | layer(rng, "head", classes, narrow)
    inputs = normal(rng, batch, features), rng.integers(classes, size=batch)
    return Workload(p, inputs, batch * (3 * matrix_elements(p) - wide * features))


def lstm_train(rng: Generator, size: Sizes) -> Workload:
    steps, batch, features, units = size(64), size.batch(32), size(64), size(128)
    p = layer(rng, "head", 1, units)
    for i, width in enumerate((features, units)):
        p |= layer(rng, f"ih{i}", 4 * units, width) | layer(rng, f"hh{i}", 4 * units, units)
    inputs = normal(rng, steps, batch, features), normal(rng, batch, 1)  # time-major
    return Workload(p, inputs, steps * batch * 4 * units * (2 * features + 3 * 3 * units))


def loop_grad(rng: Generator, size: Sizes) -> Workload:
    trips, rows, width = size.batch(500), size(16), size(32)
    p = {"w": weight(rng, width, width), "x": normal(rng, rows, width)}
    return Workload(p, (normal(rng, rows, width), np.array(trips, np.int32)), 3 * trips * rows * width**2)


def scalar_loop(rng: Generator, size: Sizes) -> Workload:
    return Workload({}, (np.array(27, np.int32), np.array(size.batch(100_000), np.int32)))


def scalar_loop_result(x: int, trips: int) -> int:
    for i in range(trips):
        x = (3 * x + 1 if x % 2 else x // 2 + i) & 0xFFFFF
    return x


def act_chain(rng: Generator, size: Sizes) -> Workload:
    return Workload({"x": normal(rng, size.batch(4_000_000))}, ())


def conv_train(rng: Generator, size: Sizes) -> Workload:
    batch, classes, channels = size.batch(32), size(10), [size(usual) for usual in (3, 32, 64, 128)]
    rows, columns = (max(size(32), 2**CONV_BLOCKS) for _ in range(2))
    # The head's features are flattened in HWC order.
    p = layer(rng, "head", classes, (rows >> CONV_BLOCKS) * (columns >> CONV_BLOCKS) * channels[-1])
    work = 3 * p["head.w"].size
    for i in range(CONV_BLOCKS):
        p |= {f"conv{i}.w": weight(rng, channels[i + 1], channels[i], 3, 3)} | norm(f"bn{i}", channels[i + 1])
        work += (3 if i else 2) * (rows >> i) * (columns >> i) * p[f"conv{i}.w"].size
    return Workload(
        p, (normal(rng, batch, channels[0], rows, columns), rng.integers(classes, size=batch)), batch * work
    )


def transformer_train(rng: Generator, size: Sizes) -> Workload:
    batch, length, heads, wide = size.batch(8), size(128), size(4), size(1024)
    width, p = heads * size(64), {}
    for i in range(2):
        p |= norm(f"ln_a{i}", width) | layer(rng, f"qkv{i}", 3 * width, width) | layer(rng, f"out{i}", width, width)
        p |= norm(f"ln_f{i}", width) | layer(rng, f"up{i}", wide, width) | layer(rng, f"down{i}", width, wide)
    inputs = normal(rng, batch, length, width), normal(rng, batch, length, width)
    return Workload(p, inputs, 3 * batch * length * (matrix_elements(p) + 2 * 2 * length * width), {"heads": heads})


def resnet18_infer(rng: Generator, size: Sizes) -> Workload:
    """Batch norm is already folded into each convolution, as in a deployed model."""
    batch, colours, rows, columns = size.batch(1), size(3), size(224), size(224)
    width, *later_widths = (size(usual) for usual in (64, 128, 256, 512))

    def pixels(stride: int) -> int:
        return -(-rows // stride) * -(-columns // stride)

    p = layer(rng, "stem", width, colours, 7, 7) | layer(rng, "head", size(1000), later_widths[-1])
    work, total_stride = pixels(2) * p["stem.w"].size + p["head.w"].size, 4
    for i, stride in enumerate(RESNET_STRIDES):
        before, width = width, later_widths.pop(0) if stride > 1 else width
        block = layer(rng, f"a{i}", width, before, 3, 3) | layer(rng, f"b{i}", width, width, 3, 3)
        if stride > 1:
            block |= layer(rng, f"skip{i}", width, before, 1, 1)
        total_stride *= stride
        work += pixels(total_stride) * matrix_elements(block)
        p |= block
    return Workload(p, (normal(rng, batch, colours, rows, columns),), batch * work)


def adamw_step(rng: Generator, size: Sizes) -> Workload:
    count, length = size(100), size(100_000)
    p = {f"p{i:03}": normal(rng, length, std=0.01) for i in range(count)}
    return Workload(p, tuple(normal(rng, length) for _ in p))  # the gradients


def pinn_train(rng: Generator, size: Sizes) -> Workload:
    """Poisson's equation on a square: the network's Laplacian at each point (x, y) must match a source."""
    count, width = size.batch(4096), size(64)
    p = layer(rng, "head", 1, width)
    for i in range(PINN_LAYERS):
        p |= layer(rng, f"l{i}", width, width if i else 2)
    points = rng.uniform(-1, 1, (count, 2)).astype(np.float32)
    source = np.sin(np.pi * points).prod(1, keepdims=True)
    # The value and two derivatives along each axis pass through every layer.
    return Workload(p, (points, source), 5 * 3 * count * matrix_elements(p))


def saved_model(rng: Generator, name: str, batch: int, rows: int, columns: int) -> Workload:
    folder = models.with_weights(SAVED_MODELS[name])
    work = batch * models.multiply_adds(folder / "inference.json", rows, columns)
    return Workload({}, (normal(rng, batch, 3, rows, columns),), work, {"folder": folder})


def ocr_det(rng: Generator, size: Sizes) -> Workload:
    return saved_model(rng, "ocr_det", size.batch(1), size(640, multiple=32), size(640, multiple=32))


def ocr_rec(rng: Generator, size: Sizes) -> Workload:
    return saved_model(rng, "ocr_rec", size.batch(6), 48, size(320))


def eager_op(rng: Generator, size: Sizes) -> Workload:
    length = size(16)
    return Workload({}, (normal(rng, length), normal(rng, length)))


ALL = {
    f.__name__: f
    for f in (
        mlp_train,
        lstm_train,
        loop_grad,
        scalar_loop,
        act_chain,
        conv_train,
        transformer_train,
        resnet18_infer,
        adamw_step,
        pinn_train,
        ocr_det,
        ocr_rec,
        eager_op,
    )
}
ALL["eager_op_grad"] = eager_op
SINGLE_OPS = ("eager_op", "eager_op_grad")
"""They time the dispatch of one eager op, so they have no static form."""


def load(name: str, sizing: Sizing = USUAL) -> Workload:
    return ALL[name](np.random.default_rng(0), Sizes(name, sizing))
