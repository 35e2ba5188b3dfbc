"""Runs the examples in Paddle's docstrings on Paddle and on Piragua, and compares: `./dev conformance`."""

MODULES = (
    "paddle",
    "paddle.linalg",
    "paddle.nn",
    "paddle.nn.functional",
    "paddle.fft",
    "paddle.autograd",
    "paddle.signal",
    "paddle.nn.initializer",
    "paddle.nn.utils",
    "paddle.Tensor",
    "paddle.optimizer",
    "paddle.optimizer.lr",
    "paddle.amp",
    "paddle.io",
    "paddle.metric",
    "paddle.jit",
    "paddle.static",
)
