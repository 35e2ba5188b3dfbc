"""Weights and inputs for every framework.

Layouts: linear [out, in], conv OIHW, images NCHW, LSTM gates i, f, g, o.
"""

import numpy as np
from numpy.random import Generator

Parameters = dict[str, np.ndarray]
Workload = tuple[Parameters, tuple[np.ndarray, ...]]
"""Parameters and inputs."""

LR, BETA1, BETA2, EPS, DECAY = 1e-3, 0.9, 0.999, 1e-8, 1e-2
NORM_EPS, BN_MOMENTUM, HEADS = 1e-5, 0.1, 4
CONV_CHANNELS = [(3, 32), (32, 64), (64, 128)]
# In, out, stride.
RESNET_BLOCKS = [(64, 64, 1), (64, 64, 1), (64, 128, 2), (128, 128, 1)]
RESNET_BLOCKS += [(128, 256, 2), (256, 256, 1), (256, 512, 2), (512, 512, 1)]


def normal(rng: Generator, *shape: int, std: float = 1.0) -> np.ndarray:
    return rng.standard_normal(shape, dtype=np.float32) * np.float32(std)


def weight(rng: Generator, *shape: int) -> np.ndarray:
    return normal(rng, *shape, std=np.prod(shape[1:]) ** -0.5)


def layer(rng: Generator, name: str, *shape: int) -> Parameters:
    return {f"{name}.w": weight(rng, *shape), f"{name}.b": normal(rng, shape[0], std=0.01)}


def norm(name: str, n: int) -> Parameters:
    return {f"{name}.w": np.ones(n, np.float32), f"{name}.b": np.zeros(n, np.float32)}


def mlp_train(rng: Generator) -> Workload:
    p = layer(rng, "l0", 256, 784) | layer(rng, "l1", 128, 256) | layer(rng, "head", 10, 128)
    return p, (normal(rng, 64, 784), rng.integers(10, size=64))


def lstm_train(rng: Generator) -> Workload:
    p = layer(rng, "head", 1, 128)
    for i, width in enumerate((64, 128)):
        p |= layer(rng, f"ih{i}", 512, width) | layer(rng, f"hh{i}", 512, 128)
    return p, (normal(rng, 64, 32, 64), normal(rng, 32, 1))  # time-major


def loop_grad(rng: Generator) -> Workload:
    p = {"w": weight(rng, 32, 32), "x": normal(rng, 16, 32)}
    return p, (normal(rng, 16, 32), np.array(500, np.int32))


def scalar_loop(rng: Generator) -> Workload:
    """for i in range(n): x = (3x + 1 if x is odd else x/2 + i) & 0xFFFFF"""
    return {}, (np.array(27, np.int32), np.array(100_000, np.int32))


def act_chain(rng: Generator) -> Workload:
    return {"x": normal(rng, 4_000_000)}, ()


def conv_train(rng: Generator) -> Workload:
    p = layer(rng, "head", 10, 2048)  # features flattened in HWC order
    for i, (cin, cout) in enumerate(CONV_CHANNELS):
        p |= {f"conv{i}.w": weight(rng, cout, cin, 3, 3)} | norm(f"bn{i}", cout)
    return p, (normal(rng, 32, 3, 32, 32), rng.integers(10, size=32))


def transformer_train(rng: Generator) -> Workload:
    p = {}
    for i in range(2):
        p |= norm(f"ln_a{i}", 256) | layer(rng, f"qkv{i}", 768, 256) | layer(rng, f"out{i}", 256, 256)
        p |= norm(f"ln_f{i}", 256) | layer(rng, f"up{i}", 1024, 256) | layer(rng, f"down{i}", 256, 1024)
    return p, (normal(rng, 8, 128, 256), normal(rng, 8, 128, 256))


def resnet18_infer(rng: Generator) -> Workload:
    """Batch norm is already folded into each convolution, as in a deployed model."""
    p = layer(rng, "stem", 64, 3, 7, 7) | layer(rng, "head", 1000, 512)
    for i, (cin, cout, stride) in enumerate(RESNET_BLOCKS):
        p |= layer(rng, f"a{i}", cout, cin, 3, 3) | layer(rng, f"b{i}", cout, cout, 3, 3)
        if stride > 1:
            p |= layer(rng, f"skip{i}", cout, cin, 1, 1)
    return p, (normal(rng, 1, 3, 224, 224),)


def adamw_step(rng: Generator) -> Workload:
    p = {f"p{i:02}": normal(rng, 100_000, std=0.01) for i in range(100)}
    return p, tuple(normal(rng, 100_000) for _ in p)  # the gradients


def eager_op(rng: Generator) -> Workload:
    return {}, (normal(rng, 16), normal(rng, 16))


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
        eager_op,
    )
}
ALL["eager_op_grad"] = eager_op
SINGLE_OPS = ("eager_op", "eager_op_grad")
"""They time the dispatch of one eager op, so they have no static form."""
IN_PADDLE_API = ("mlp_train", "lstm_train", "loop_grad", "scalar_loop", "act_chain", "conv_train", *SINGLE_OPS)
"""Those that on_paddle.py has, and so Piragua runs."""


def load(name: str) -> Workload:
    return ALL[name](np.random.default_rng(0))
