"""Random ops, each with the distribution that it must follow."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

import piragua as paddle
from ops.references import erf
from piragua import _C_ops
from piragua.nn import functional as F
from piragua.testing import Input, OpCase
from piragua.testing.dtypes import COMPLEX, FLOATS

WIDE_FLOATS = FLOATS[:2]


@dataclasses.dataclass(frozen=True)
class Draw:
    name: str
    # From a tensor of ones to a draw of the same shape and dtype.
    function: Callable
    # The share of draws that are at most x, for each x of `points`.
    distribution: Callable
    points: Sequence[float]
    # Whether each element is one that can be drawn.
    is_possible: Callable = np.isfinite
    dtypes: Sequence[str] = FLOATS

    def as_case(self):
        """A row that has the draw's types, though not its values."""
        return OpCase(self.name, self.function, np.copy, [Input((3, 67))], self.dtypes, order=0)


def normal(x):
    return (1 + erf(x / np.sqrt(2))) / 2


def shape_of(x):
    return paddle.shape(x) if -1 in x.shape else x.shape


def truncated_normal(x):
    low, high = normal(-1), normal(2)
    return (normal((x - 1) / 2) - low) / (high - low)


def two_valued(name, function, value, share_of_zeros):
    return Draw(name, function, lambda x: share_of_zeros, [0], lambda x: (x == 0) | (x == value))


def is_count(x):
    return (x >= 0) & (x == np.floor(x))


def poisson(name, rate, points):
    return Draw(
        name, lambda x: paddle.poisson(x * rate), lambda x: special.pdtr(x, rate), points, is_count, WIDE_FLOATS
    )


def binomial(name, trials, points):
    return Draw(
        name,
        lambda x: paddle.binomial(x * trials, paddle.to_tensor(0.375)),
        lambda x: special.bdtr(x, trials, 0.375),
        points,
        lambda x: (x >= 0) & (x <= trials),
        ("int64",),
    )


def gamma(name, shape, points):
    return Draw(
        name, lambda x: paddle.standard_gamma(x * shape), lambda x: special.gammainc(shape, x), points, lambda x: x >= 0
    )


def categories(x):
    """One draw with replacement for each element of x, from the weights 1, 0, 2 and 5."""
    drawn = paddle.multinomial(paddle.to_tensor([1.0, 0, 2, 5]), paddle.numel(x) + 1, True)
    return paddle.reshape(drawn[1:], shape_of(x))


def shuffled(x):
    return paddle.reshape(paddle.randperm(paddle.numel(x)), shape_of(x)) % 4


DRAWS = [
    Draw(
        "uniform",
        lambda x: paddle.uniform(shape_of(x), x.dtype, -1, 3),
        lambda x: (x + 1) / 4,
        [-0.875, -0.5, 0, 1, 2.5],
        lambda x: (x >= -1) & (x < 3),
    ),
    Draw("gaussian", lambda x: paddle.randn(shape_of(x), x.dtype), normal, [-3, -2, -1, -0.25, 0, 0.5, 1, 3]),
    Draw(
        "gaussian scaled",
        lambda x: _C_ops.gaussian(shape_of(x), 1, 2, x.dtype),
        lambda x: normal((x - 1) / 2),
        [-3, 0, 1, 4],
    ),
    Draw(
        "gaussian complex",
        lambda x: paddle.randn(shape_of(x), x.dtype),
        lambda x: normal(x * np.sqrt(2)),
        [-1, 0, 0.5],
        dtypes=COMPLEX,
    ),
    Draw(
        "truncated_gaussian_random",
        lambda x: _C_ops.truncated_gaussian_random(shape_of(x), 1, 2, -1, 5, x.dtype),
        truncated_normal,
        [-0.5, 0, 1, 3, 4.5],
        lambda x: (x >= -1) & (x <= 5),
    ),
    Draw(
        "randint",
        lambda x: paddle.randint(-3, 4, shape_of(x), x.dtype),
        lambda x: (x + 4) / 7,
        range(-3, 3),
        lambda x: (x >= -3) & (x < 4),
        ("int64", "int32"),
    ),
    Draw(
        "uniform complex",
        lambda x: paddle.rand(shape_of(x), x.dtype),
        lambda x: x,
        [0.125, 0.5, 0.75],
        dtypes=COMPLEX,
    ),
    Draw(
        "exponential_",
        lambda x: paddle.assign(x).exponential_(2),
        lambda x: 1 - np.exp(-2 * x),
        [0.0625, 0.5, 1, 3],
        lambda x: x >= 0,
    ),
    poisson("poisson", 2.5, [0, 1, 2, 4, 8]),
    poisson("poisson of a high rate", 300, [250, 280, 299, 300, 320, 350]),
    binomial("binomial", 100, [25, 32, 36, 37, 38, 42, 50]),
    gamma("standard_gamma", 3.5, [0.5, 2, 3.5, 6, 12]),
    gamma("standard_gamma of a small shape", 0.25, [2**-10, 0.125, 1, 3]),
    Draw(
        "multinomial",
        categories,
        lambda x: [1 / 8, 1 / 8, 3 / 8][x],
        range(3),
        lambda x: np.isin(x, [0, 2, 3]),
        ("int64",),
    ),
    Draw("randperm", shuffled, lambda x: (x + 1) / 4, range(3), dtypes=("int64",)),
    two_valued("bernoulli", lambda x: paddle.bernoulli(x * 0.375), 1, 0.625),
    two_valued("dropout", lambda x: F.dropout(x, 0.75), 4, 0.75),
    two_valued("dropout that scales at inference", lambda x: F.dropout(x, 0.25, mode="downscale_in_infer"), 1, 0.25),
]
