import dataclasses

import numpy as np

from ops import references
from ops.table.common import CUBE, MATRIX, NEEDS_AXES, SHAPE, parameter, with_kinks
from piragua.nn import functional as F
from piragua.testing import Input, OpCase
from piragua.testing.dtypes import FLOATS, INEXACT

WIDE = Input(SHAPE, domain=(-5, 5))


def row(name, reference, x=WIDE, dtypes=FLOATS, zero_d=None, **attributes):
    function = getattr(F, name)
    title = " ".join([name, *(f"{key}={value}" for key, value in attributes.items())])
    return OpCase(title, lambda x: function(x, **attributes), reference, [x], dtypes, zero_d)


def softplus(x, beta=1, threshold=20):
    return np.where((beta * x).real > threshold, x, np.log1p(np.exp(beta * x)) / beta)


def softshrink(x, threshold=0.5):
    return np.sign(x) * np.maximum(np.abs(x) - threshold, 0)


def hardswish(x):
    return np.select([x.real <= -3, x.real >= 3], [0, x], x * (x + 3) / 6)


def approximate_gelu(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def log_softmax(x, axis=-1):
    return references.log_softmax(x, axis) if x.ndim else x * 0


def elu(x, height=1, width=1):
    return np.where(x > 0, x, height * np.expm1(x / width))


def renamed(case, op, **changes):
    return dataclasses.replace(case, ops=[op], **changes)


ROWS = [
    row("relu", lambda x: np.maximum(x, 0), with_kinks(0)),
    row("relu6", lambda x: np.clip(x, 0, 6), with_kinks(0, 6, domain=(-3, 9))),
    row("leaky_relu", lambda x: np.where(x > 0, x, x * 0.01), with_kinks(0)),
    row("leaky_relu", lambda x: np.where(x > 0, x, x * 1.5), with_kinks(0), negative_slope=1.5),
    row("gelu", lambda x: x / 2 * (1 + references.erf(x / np.sqrt(2)))),
    row("gelu", approximate_gelu, approximate=True),
    row("silu", lambda x: x * references.sigmoid(x), dtypes=INEXACT),
    row("swish", lambda x: x * references.sigmoid(x)),
    row("mish", lambda x: x * np.tanh(softplus(x))),
    renamed(row("log_sigmoid", lambda x: -softplus(-x)), "logsigmoid"),
    renamed(row("tanhshrink", lambda x: x - np.tanh(x)), "tanh_shrink", zero_d="the difference cancels near 0"),
    row("elu", lambda x: elu(x, 1.5), with_kinks(0), alpha=1.5),
    row("celu", lambda x: elu(x, 2, 2), with_kinks(0), alpha=2),
    row("selu", lambda x: 1.25 * elu(x, 0.5), with_kinks(0), scale=1.25, alpha=0.5),
    row("thresholded_relu", lambda x: np.where(x > 0.5, x, -1), with_kinks(0.5), threshold=0.5, value=-1),
    row("rrelu", lambda x: np.where(x > 0, x, x * 0.375), with_kinks(0), lower=0.25, upper=0.5, training=False),
    OpCase(
        "prelu",
        F.prelu,
        lambda x, slopes: np.where(x > 0, x, x * slopes[:, None]),
        [Input((3, 5, 7), avoid=[0]), parameter((5,))],
        zero_d=NEEDS_AXES,
    ),
    OpCase("swiglu", F.swiglu, lambda x, y: x * references.sigmoid(x) * y, [MATRIX, MATRIX]),
    row(
        "maxout",
        lambda x: x.reshape(len(x), 2, 3, 5, 1).max(2),
        Input((3, 6, 5, 1), distinct=True),
        zero_d=NEEDS_AXES,
        groups=3,
    ),
    OpCase(
        "gumbel_softmax of logits that drown the noise",
        lambda x: F.gumbel_softmax(x * 2.0**60, 2.0**60),
        lambda x: np.exp(log_softmax(x)),
        [MATRIX],
        ("float32", "float64"),
    ),
    row("hardshrink", lambda x: x * (np.abs(x) > 0.5), with_kinks(-0.5, 0.5)),
    row("hardshrink", lambda x: x * (np.abs(x) > 1.2), with_kinks(-1.2, 1.2), threshold=1.2),
    row("softshrink", softshrink, with_kinks(-0.5, 0.5)),
    row("softshrink", lambda x: softshrink(x, 1.2), with_kinks(-1.2, 1.2), threshold=1.2),
    row("hardtanh", lambda x: np.clip(x, -1, 1), with_kinks(-1, 1)),
    row("hardtanh", lambda x: np.clip(x, -0.3, 1.6), with_kinks(-0.3, 1.6), min=-0.3, max=1.6),
    row("hardsigmoid", lambda x: np.clip(x * 0.1666667 + 0.5, 0, 1), with_kinks(-3, 3, domain=(-5, 5))),
    row("hardsigmoid", lambda x: np.clip(x / 2 + 0.25, 0, 1), with_kinks(-0.5, 1.5), slope=0.5, offset=0.25),
    row("hardswish", hardswish, with_kinks(-3, 3, domain=(-5, 5)), INEXACT),
    row("softplus", softplus, WIDE, INEXACT),
    row("softplus", lambda x: softplus(x, 2, 3), with_kinks(1.5, domain=(-3, 3)), INEXACT, beta=2, threshold=3),
    row("softsign", lambda x: x / (1 + np.abs(x)), Input(SHAPE, domain=(0.3, 5), either_sign=True), INEXACT),
    row("softmax", lambda x: np.exp(log_softmax(x))),
    row("softmax", lambda x: np.exp(log_softmax(x, 1)), CUBE, zero_d=NEEDS_AXES, axis=1),
    row("softmax", lambda x: np.exp(log_softmax(x, 0)), axis=0),
    row("log_softmax", log_softmax),
    row("log_softmax", lambda x: log_softmax(x, -2), CUBE, zero_d=NEEDS_AXES, axis=-2),
    OpCase(
        "softmax where exp overflows",
        F.softmax,
        lambda x: np.exp(log_softmax(x)),
        [Input(SHAPE, domain=(996, 1000))],
        ("float32", "float64"),
    ),
]
