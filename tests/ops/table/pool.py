"""A window is given to the references as its span of rows and its span of columns, which may stick out."""

import math

import numpy as np

from ops.table.common import NEEDS_AXES
from piragua import _C_ops
from piragua.nn import functional as F
from piragua.testing import Input, OpCase, fixed

HEIGHT, WIDTH = 7, 9
SHAPE = (2, 3, HEIGHT, WIDTH)
IMAGE = Input(SHAPE)
DISTINCT = Input(SHAPE, distinct=True)


def sliding(size, stride, low, count):
    return [(start, start + size) for start in range(-low, count * stride - low, stride)]


def adaptive(extent, count):
    return [(i * extent // count, -(-(i + 1) * extent // count)) for i in range(count)]


def over_windows(reduce, x, rows, columns):
    cells = [[reduce(x[..., max(a, 0) : b, max(c, 0) : d], (-2, -1)) for c, d in columns] for a, b in rows]
    return np.moveaxis(np.array(cells), (0, 1), (2, 3))


def divided_sum(divisor):
    return lambda window, axes: window.sum(axes) / divisor


def row(title, function, reduce, rows, columns, x=IMAGE):
    return OpCase(f"pool2d {title}", function, lambda x: over_windows(reduce, x, rows, columns), [x], zero_d=NEEDS_AXES)


def with_positions(title, function, rows, columns):
    def reference(x):
        maxima = over_windows(np.max, x, rows, columns)
        is_there = maxima[..., None] == x.reshape(*x.shape[:2], 1, 1, HEIGHT * WIDTH)
        return maxima, is_there.argmax(-1).astype(np.int32)

    return OpCase(f"max_pool2d_with_index {title}", function, reference, [DISTINCT], zero_d=NEEDS_AXES, ulps=0)


def channels_last(title, function, reduce, x):
    return OpCase(
        f"pool2d {title} with channels last",
        lambda x: function(x, 2, data_format="NHWC"),
        lambda x: over_windows(reduce, x.transpose(0, 3, 1, 2), *PAIRS).transpose(0, 2, 3, 1),
        [x],
        zero_d=NEEDS_AXES,
    )


PAIRS = sliding(2, 2, 0, 3), sliding(2, 2, 0, 4)
OVERHANGING = sliding(2, 2, 0, 4), sliding(2, 2, 0, 5)
PADDED = sliding(3, 2, 1, 4), sliding(3, 2, 1, 5)
UNEVEN = adaptive(HEIGHT, 3), adaptive(WIDTH, 4)

ROWS = [
    row("max", lambda x: F.max_pool2d(x, 2), np.max, *PAIRS, DISTINCT),
    row("max padded", lambda x: F.max_pool2d(x, 3, 2, 1), np.max, *PADDED, DISTINCT),
    row("max ceil_mode", lambda x: F.max_pool2d(x, 2, ceil_mode=True), np.max, *OVERHANGING, DISTINCT),
    row(
        "max same",
        lambda x: F.max_pool2d(x, [2, 3], 1, "SAME"),
        np.max,
        sliding(2, 1, 0, 7),
        sliding(3, 1, 1, 9),
        DISTINCT,
    ),
    channels_last("max", F.max_pool2d, np.max, Input((2, HEIGHT, WIDTH, 3), distinct=True)),
    row("average", lambda x: F.avg_pool2d(x, 2), np.mean, *PAIRS),
    row("average padded", lambda x: F.avg_pool2d(x, 3, 2, 1), np.mean, *PADDED),
    row("average counting the padding", lambda x: F.avg_pool2d(x, 3, 2, 1, exclusive=False), divided_sum(9), *PADDED),
    row("average ceil_mode", lambda x: F.avg_pool2d(x, 2, ceil_mode=True), np.mean, *OVERHANGING),
    row("average with a divisor", lambda x: F.avg_pool2d(x, 2, divisor_override=3), divided_sum(3), *PAIRS),
    channels_last("average", F.avg_pool2d, np.mean, Input((2, HEIGHT, WIDTH, 19))),
    row("adaptive", lambda x: F.adaptive_avg_pool2d(x, [3, 4]), np.mean, *UNEVEN),
    row("adaptive global", lambda x: F.adaptive_avg_pool2d(x, 1), np.mean, [(0, HEIGHT)], [(0, WIDTH)]),
    row(
        "adaptive even",
        lambda x: F.adaptive_avg_pool2d(x, [None, 3]),
        np.mean,
        adaptive(HEIGHT, HEIGHT),
        adaptive(WIDTH, 3),
    ),
    with_positions("padded", lambda x: F.max_pool2d(x, 3, 2, 1, return_mask=True), *PADDED),
    with_positions("adaptive", lambda x: F.adaptive_max_pool2d(x, [3, 4], return_mask=True), *UNEVEN),
    OpCase(
        "window_max",
        _C_ops.window_max,
        lambda x: x.max((-2, -1)),
        [Input((19, 2, 3), distinct=True)],
        zero_d=NEEDS_AXES,
        ulps=0,
    ),
]


def over_boxes(reduce, x, *spans):
    for axis, windows in enumerate(spans, 2):
        x = np.stack([reduce(x.take(range(max(a, 0), min(b, x.shape[axis])), axis), axis) for a, b in windows], axis)
    return x


def located(name, function, shape, *spans):
    def reference(x):
        maxima = over_boxes(np.max, x, *spans)
        is_there = maxima[..., None] == x.reshape(*x.shape[:2], *[1] * len(spans), math.prod(shape[2:]))
        return maxima, is_there.argmax(-1).astype(np.int32)

    return OpCase(name, function, reference, [Input(shape, distinct=True)], zero_d=NEEDS_AXES, ulps=0, order=1)


def unpooled(name, function, indices, size):
    def reference(x, indices):
        flat = np.zeros((*x.shape[:2], math.prod(size)))
        pooled = (*x.shape[:2], math.prod(x.shape[2:]))
        np.put_along_axis(flat, indices.reshape(pooled), x.reshape(pooled), -1)
        return flat.reshape(*x.shape[:2], *size)

    inputs = [Input(np.shape(indices)), fixed(indices, "int32")]
    return OpCase(name, function, reference, inputs, zero_d=NEEDS_AXES, empty="its indices are fixed", ulps=0, order=1)


VOLUME = (2, 1, 3, 5, 7)
BOXES = sliding(2, 2, 0, 2), sliding(3, 2, 1, 3), sliding(2, 2, 0, 4)
BOX = {"kernel_size": [2, 3, 2], "stride": 2, "padding": [0, 1, 0], "ceil_mode": True}

ROWS += [
    OpCase(
        "pool3d average",
        lambda x: F.avg_pool3d(x, **BOX),
        lambda x: over_boxes(np.mean, x, *BOXES),
        [Input(VOLUME)],
        zero_d=NEEDS_AXES,
        order=1,
    ),
    OpCase(
        "lp_pool2d",
        lambda x: F.lp_pool2d(x, 3, 3, 2, 1),
        lambda x: np.cbrt(over_windows(np.sum, x**3, *PADDED)),
        [Input(SHAPE, domain=(0.4, 2))],
        zero_d=NEEDS_AXES,
        order=1,
    ),
    located("max_pool3d_with_index", lambda x: F.max_pool3d(x, return_mask=True, **BOX), VOLUME, *BOXES),
    located(
        "fractional_max_pool2d",
        lambda x: F.fractional_max_pool2d(x, [3, 4], random_u=0.45, return_mask=True),
        SHAPE,
        [(0, 2), (2, 5), (5, 7)],
        [(0, 2), (2, 5), (5, 7), (7, 9)],
    ),
    located(
        "fractional_max_pool3d with a kernel size",
        lambda x: F.fractional_max_pool3d(x, [1, 3, 3], 2, 0.3, True),
        VOLUME,
        [(0, 2)],
        [(0, 2), (1, 3), (3, 5)],
        [(0, 2), (3, 5), (5, 7)],
    ),
    unpooled(
        "unpool",
        lambda *tensors: F.max_unpool2d(*tensors, 2, output_size=[5, 4]),
        [[[[0, 7], [9, 14]], [[5, 2], [19, 11]]]],
        (5, 4),
    ),
    unpooled(
        "unpool3d where windows share a maximum",
        lambda *tensors: F.max_unpool3d(*tensors, 2, 1),
        [[[[[1, 1, 7]]]], [[[[12, 6, 6]]]]],
        (2, 2, 4),
    ),
]
