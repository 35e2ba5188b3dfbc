import numpy as np

from ops.table.common import NEEDS_AXES
from piragua import _C_ops
from piragua.nn import functional as F
from piragua.testing import Input, OpCase


def row(name, function, reference, shape):
    return OpCase(name, function, reference, [Input(shape)], zero_d=NEEDS_AXES, order=1, ulps=0)


def pixel_shuffle(x):
    y = np.empty((len(x), 3, 10, 14))
    for i, j in np.ndindex(2, 2):
        y[..., i::2, j::2] = x[:, 2 * i + j :: 4]
    return y


def pixel_unshuffle(x):
    return np.stack([x[:, i::3, j::3, c] for c, i, j in np.ndindex(5, 3, 3)], -1)


def temporal_shift(x):
    y = x.copy()
    y[:, :3] = 0
    for frame in range(len(x)):
        if frame % 3 > 0:
            y[frame, :1] = x[frame - 1, :1]
        if frame % 3 < 2:
            y[frame, 1:3] = x[frame + 1, 1:3]
    return y


ROWS = [
    row("pixel_shuffle", lambda x: F.pixel_shuffle(x, 2), pixel_shuffle, (2, 12, 5, 7)),
    row("pixel_unshuffle channels last", lambda x: F.pixel_unshuffle(x, 3, "NHWC"), pixel_unshuffle, (2, 6, 9, 5)),
    row("channel_shuffle", lambda x: F.channel_shuffle(x, 2), lambda x: x[:, [0, 3, 1, 4, 2, 5]], (3, 6, 5, 7)),
    row("temporal_shift", lambda x: F.temporal_shift(x, 3, 0.3), temporal_shift, (6, 5, 3, 7)),
    row(
        "pad3d",
        lambda x: _C_ops.pad3d(x, [1, 2, 0, 3, 0, 0], "reflect", 0.0, "NDHWC"),
        lambda x: np.pad(x, [(0, 0), (0, 0), (0, 3), (1, 2), (0, 0)], "reflect"),
        (2, 3, 5, 7, 3),
    ),
]
