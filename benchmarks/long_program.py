"""python -m benchmarks.long_program OPS: the seconds to build, compile and run a program of that many ops."""

import sys
import time
from typing import Any

import numpy as np

import piragua as paddle
import piragua.nn.functional as F

ACTIVATIONS = (paddle.tanh, paddle.sin, F.relu, F.sigmoid, F.gelu, F.softsign)
WIDTHS = range(8, 40)


def build(ops: int) -> tuple[Any, dict[str, np.ndarray]]:
    """Layers of random widths and activations, so that few kernels are alike. Returns the last one and the feed."""
    rng, feed = np.random.default_rng(0), {}

    def fed(*shape: int) -> Any:
        name = f"input{len(feed)}"
        feed[name] = rng.standard_normal(shape, np.float32) / np.float32(shape[0] ** 0.5)
        return paddle.static.data(name, shape, "float32")

    h, block = fed(16, WIDTHS[0]), paddle.static.default_main_program().global_block()
    before = len(block.ops)
    layers, ops_per_layer = 0, 1
    while layers * ops_per_layer < ops:
        width, (first, second, third) = int(rng.choice(WIDTHS)), rng.choice(ACTIVATIONS, 3)
        h = first(h @ fed(h.shape[1], width) + fed(width))
        h = third(h - second(h).mean(-1, keepdim=True)) + h
        layers += 1
        if layers == 1:
            ops_per_layer = len(block.ops) - before
    return h, feed


def seconds_to_first_result(ops: int) -> float:
    paddle.enable_static()
    start = time.perf_counter()
    last, feed = build(ops)
    (result,) = paddle.static.Executor().run(feed=feed, fetch_list=[last])
    if not np.isfinite(result).all():
        raise RuntimeError("the program's result is not finite")
    return time.perf_counter() - start


if __name__ == "__main__":
    print(seconds_to_first_result(int(sys.argv[1])))
