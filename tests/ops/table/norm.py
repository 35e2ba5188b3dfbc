import numpy as np

import piragua as paddle
from ops.table.common import CUBE, MATRIX, NEEDS_AXES, parameter
from piragua.nn import functional as F
from piragua.testing import Input, OpCase

CHANNELS = 5
IMAGE = Input((3, CHANNELS, 7, 11), known_axes=[1])
PER_CHANNEL = parameter((CHANNELS,))
RUNNING = [parameter((CHANNELS,), differentiable=False), parameter((CHANNELS,), domain=(0.5, 2), differentiable=False)]


def normalized(x, axes, epsilon=1e-5):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def batch_norm(title, x, channel_axis=1, epsilon=1e-5, **attributes):
    uses_batch = attributes.get("training") and not attributes.get("use_global_stats")

    def function(x, mean, variance, scale, bias):
        return F.batch_norm(x, paddle.assign(mean), paddle.assign(variance), scale, bias, epsilon=epsilon, **attributes)

    def reference(x, mean, variance, scale, bias):
        x = np.moveaxis(x, channel_axis, -1)
        if uses_batch:
            unit = normalized(x, tuple(range(x.ndim - 1)), epsilon)
        else:
            unit = (x - mean) / np.sqrt(variance + epsilon)
        return np.moveaxis(unit * scale + bias, -1, channel_axis)

    return OpCase(
        f"batch_norm {title}", function, reference, [x, *RUNNING, PER_CHANNEL, PER_CHANNEL], zero_d=NEEDS_AXES
    )


def running_moments(x, mean, variance, scale, bias):
    mean, variance = paddle.assign(mean), paddle.assign(variance)
    F.batch_norm(x, mean, variance, scale, bias, training=True, momentum=0.7)
    return mean, variance


def blended_moments(x, mean, variance, scale, bias):
    if x.size == 0:
        return mean, variance
    return 0.7 * mean + 0.3 * x.mean((0, 2, 3)), 0.7 * variance + 0.3 * x.var((0, 2, 3))


ROWS = [
    batch_norm("training", IMAGE, training=True),
    batch_norm("training on rows", Input((67, CHANNELS), known_axes=[1]), epsilon=0.1, training=True),
    batch_norm("channels last", Input((3, 7, 11, CHANNELS), known_axes=[3]), 3, training=True, data_format="NHWC"),
    batch_norm("inference", IMAGE, epsilon=0.1),
    batch_norm("training with global statistics", IMAGE, training=True, use_global_stats=True),
    OpCase(
        "batch_norm updates the running moments",
        running_moments,
        blended_moments,
        [IMAGE, *RUNNING, PER_CHANNEL, PER_CHANNEL],
        zero_d=NEEDS_AXES,
        order=0,
    ),
    OpCase(
        "layer_norm",
        lambda x, scale, bias: F.layer_norm(x, 67, scale, bias),
        lambda x, scale, bias: normalized(x, -1) * scale + bias,
        [Input(MATRIX.shape, known_axes=[1]), parameter((67,)), parameter((67,))],
        zero_d=NEEDS_AXES,
    ),
    OpCase(
        "layer_norm over two axes, with no parameters",
        lambda x: F.layer_norm(x, [5, 7], epsilon=0.1),
        lambda x: normalized(x, (1, 2), 0.1),
        [Input(CUBE.shape, known_axes=[1, 2])],
        zero_d=NEEDS_AXES,
    ),
]
