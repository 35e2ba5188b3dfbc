import numpy as np

import piragua as paddle
from ops.table.common import CUBE, MATRIX, NEEDS_AXES, parameter
from piragua import _C_ops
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


def group_norm_channels_last(x, scale, bias):
    return normalized(x.reshape(len(x), 7, 3, 2), (1, 3)).reshape(x.shape) * scale + bias


def rms_norm(x, scale):
    inverse = 1 / np.sqrt((x**2).mean((1, 2), keepdims=True) + 0.1)
    return x * inverse * scale, inverse.ravel()


def local_response_norm(x):
    squares = np.stack([(x[:, max(c - 2, 0) : c + 2] ** 2).sum(1) for c in range(x.shape[1])], 1)
    return x / (2 + 0.5 * squares / 4) ** 0.75


def spectral_norm(weight, u, v, iterations):
    matrix = np.moveaxis(weight, 1, 0).reshape(len(u), len(v))
    for _ in range(iterations):
        v = u @ matrix / np.linalg.norm(u @ matrix)
        u = matrix @ v / np.linalg.norm(matrix @ v)
    return weight / (u @ matrix @ v)


def spectral_row(title, iterations, order):
    vectors = [Input((length,), domain=(0.2, 1), differentiable=False) for length in (5, 21)]
    return OpCase(
        f"spectral_norm {title}",
        lambda *tensors: _C_ops.spectral_norm(*tensors, 1, iterations, 0.0),
        lambda *arrays: spectral_norm(*arrays, iterations),
        [Input(CUBE.shape, domain=(0.2, 2)), *vectors],
        zero_d=NEEDS_AXES,
        empty="an empty matrix has no singular value",
        order=order,
    )


ROWS += [
    OpCase(
        "instance_norm",
        lambda x, scale, bias: F.instance_norm(x, weight=scale, bias=bias, eps=0.1),
        lambda x, scale, bias: normalized(x, (2, 3), 0.1) * scale[:, None, None] + bias[:, None, None],
        [IMAGE, PER_CHANNEL, PER_CHANNEL],
        zero_d=NEEDS_AXES,
        order=1,
    ),
    OpCase(
        "group_norm channels last",
        lambda x, scale, bias: F.group_norm(x, 3, 1e-5, scale, bias, "NLC"),
        group_norm_channels_last,
        [Input((4, 7, 6)), parameter((6,)), parameter((6,))],
        zero_d=NEEDS_AXES,
    ),
    OpCase(
        "rms_norm",
        lambda x, scale: F.rms_norm(x, [5, 7], scale, 0.1),
        rms_norm,
        [CUBE, parameter((5, 7))],
        dtypes=("float32", "float64"),
        zero_d=NEEDS_AXES,
        order=1,
    ),
    OpCase(
        "local_response_norm",
        lambda x: F.local_response_norm(x, 4, 0.5, k=2.0),
        local_response_norm,
        [CUBE],
        zero_d=NEEDS_AXES,
        order=1,
    ),
    # The gradient holds the vectors constant, so finite differences agree with it only if they do not move.
    spectral_row("with iterations", 2, order=0),
    spectral_row("with the vectors as they are", 0, order=1),
]
