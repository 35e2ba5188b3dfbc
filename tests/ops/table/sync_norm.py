"""Batch norm over a group of one. tests/distributed runs it on several ranks."""

import piragua as paddle
from ops.table.common import NEEDS_AXES
from ops.table.norm import IMAGE, PER_CHANNEL, RUNNING, blended_moments, normalized
from piragua import _C_ops
from piragua.testing import OpCase


def with_running_moments(x, mean, variance, scale, bias, is_test=False):
    mean, variance = paddle.assign(mean), paddle.assign(variance)
    return _C_ops.sync_batch_norm(x, mean, variance, scale, bias, is_test, 0.7), mean, variance


def reference(x, mean, variance, scale, bias):
    y = normalized(x, (0, 2, 3)) * scale[:, None, None] + bias[:, None, None]
    return y, *blended_moments(x, mean, variance, scale, bias)


def in_test_mode(x, *per_channel):
    mean, variance, scale, bias = (each[:, None, None] for each in per_channel)
    return (x - mean) / (variance + 1e-5) ** 0.5 * scale + bias, *per_channel[:2]


INPUTS = [IMAGE, *RUNNING, PER_CHANNEL, PER_CHANNEL]
ROWS = [
    OpCase("sync_batch_norm", with_running_moments, reference, INPUTS, zero_d=NEEDS_AXES, order=0),
    OpCase(
        "sync_batch_norm differentiated",
        lambda *tensors: with_running_moments(*tensors)[0],
        lambda *arrays: reference(*arrays)[0],
        INPUTS,
        zero_d=NEEDS_AXES,
        order=1,
    ),
    OpCase(
        "sync_batch_norm in test mode",
        lambda *tensors: with_running_moments(*tensors, is_test=True),
        in_test_mode,
        INPUTS,
        zero_d=NEEDS_AXES,
        order=0,
    ),
]
