"""Special functions over their whole range, and the functions that take floats apart."""

import numpy as np
import pytest
from scipy import special

import piragua as paddle
from ops.running import assert_same, evaluate, with_gradients
from piragua.testing.dtypes import HALVES, decode, epsilon

GENERATOR = np.random.default_rng(0)
POSITIVE = np.concatenate([10 ** GENERATOR.uniform(-12, 12, 2000), GENERATOR.uniform(0, 45, 2000)])
NEGATIVE = -GENERATOR.integers(0, 40, 2000) - GENERATOR.uniform(0.05, 0.45, 2000)
BOUNDED = POSITIVE[POSITIVE < 80]
NEAR_ONE = 1 - 10 ** GENERATOR.uniform(-16, 0, 2000)
INF, NAN = np.inf, np.nan

every_precision = pytest.mark.parametrize("dtype", ["float32", "float64"])


def signed(values):
    return np.concatenate([values, -values])


def polygamma(n):
    return lambda x: paddle.polygamma(x, n), lambda x: special.polygamma(n, x)


# Each with its arguments, and the magnitude below which the error is absolute, because there is a root nearby.
FUNCTIONS = {
    "erfinv": (paddle.erfinv, special.erfinv, signed(np.concatenate([NEAR_ONE, POSITIVE[POSITIVE < 1]])), 0),
    "lgamma": (paddle.lgamma, special.gammaln, np.concatenate([POSITIVE, NEGATIVE]), 1),
    "digamma": (paddle.digamma, special.digamma, np.concatenate([POSITIVE, NEGATIVE]), 1),
    "trigamma": (*polygamma(1), np.concatenate([POSITIVE, NEGATIVE]), 0),
    "polygamma 2": (*polygamma(2), np.concatenate([POSITIVE, NEGATIVE]), 1e-30),
    "polygamma 20": (*polygamma(20), BOUNDED[BOUNDED > 1], 0),
    "i0": (paddle.i0, special.i0, signed(BOUNDED), 0),
    "i1": (paddle.i1, special.i1, signed(BOUNDED), 0),
    "i0e": (paddle.i0e, special.i0e, signed(POSITIVE), 0),
    "i1e": (paddle.i1e, special.i1e, signed(POSITIVE), 0),
}


@every_precision
@pytest.mark.parametrize("name", FUNCTIONS)
def test_accuracy(name, dtype):
    function, reference, x, floor = FUNCTIONS[name]
    x = x.astype(dtype).astype(float)
    tolerance = epsilon(dtype) * (1 if dtype == "float32" else 64)
    np.testing.assert_allclose(evaluate(function, [x], "eager", dtype), reference(x), tolerance, tolerance * floor)


@pytest.mark.parametrize("name", ["gammainc", "gammaincc"])
def test_incomplete_gamma_functions_for_small_and_large_shapes(name):
    a = 10 ** GENERATOR.uniform(-2, 12, 4000)
    x = np.abs(a + np.sqrt(a + 1) * GENERATOR.uniform(-4, 4, a.size))
    actual = evaluate(getattr(paddle, name), [a, x], "eager", "float64")
    np.testing.assert_allclose(actual, getattr(special, name)(a, x), rtol=1e-10)


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (paddle.erfinv, [-1, 1, 2, NAN, 0], [-INF, INF, NAN, NAN, 0]),
        (paddle.digamma, [0, -0.0, -3, INF, -INF, NAN], [-INF, INF, NAN, INF, NAN, NAN]),
        (polygamma(1)[0], [0, -3, INF, NAN, -1e300], [INF, INF, 0, NAN, INF]),
        (polygamma(2**31 - 1)[0], [1, 1e8, 1e10, NAN], [INF, INF, 0, NAN]),
        (paddle.i1, [INF, -INF, NAN, 800, 0], [INF, -INF, NAN, INF, 0]),
        (paddle.i0e, [INF, NAN, 0], [0, NAN, 1]),
        (paddle.sinc, [0, INF, NAN, 2**60], [1, 0, NAN, 0]),
        (paddle.logcumsumexp, [-INF, -INF, 1, INF, INF, NAN], [-INF, -INF, 1, INF, INF, NAN]),
        (lambda x: paddle.gammaincc(x, x.flip(0)), [0, INF, NAN, 3, 1, 2], [0, 1, NAN, NAN, 0, 1]),
        (lambda x: paddle.logaddexp(x, x), [-INF, INF, NAN], [-INF, INF, NAN]),
    ],
)
def test_poles_and_limits(function, x, expected):
    assert_same(evaluate(function, [np.array(x)], "eager", "float64"), expected)


def test_logcumsumexp_has_a_gradient_past_masked_elements():
    _, gradient = with_gradients(paddle.logcumsumexp, [np.array([-INF, -INF, 0, -INF])], "eager")
    assert_same(gradient, [0, 0, 2, 0])


def test_a_long_running_sum_keeps_its_precision():
    x = np.full(1 << 20, 0.1, np.float32)
    np.testing.assert_allclose(evaluate(paddle.cumsum, [x], "eager"), np.cumsum(x, dtype=float), epsilon("float32"))


def extremes(dtype):
    limits = np.finfo(dtype)
    return signed(np.array([0, limits.smallest_subnormal, limits.tiny, 0.3, 1, 8, limits.max, INF, NAN], dtype))


@every_precision
def test_extreme_floats(dtype):
    x, y = np.meshgrid(extremes(dtype), extremes(dtype))
    with np.errstate(all="ignore"):
        for name in ("nextafter", "copysign"):
            actual, expected = evaluate(getattr(paddle, name), [x, y], "eager", dtype), getattr(np, name)(x, y)
            assert_same(actual, expected)
            assert_same(np.signbit(actual[expected == 0]), np.signbit(expected[expected == 0]))
        np.testing.assert_allclose(evaluate(paddle.hypot, [x, y], "eager", dtype), np.hypot(x, y), 2 * epsilon(dtype))
    mantissa, exponent = paddle.frexp(paddle.to_tensor(x))
    assert_same(mantissa.numpy(), np.frexp(x)[0])
    assert_same(exponent.numpy(), np.frexp(x)[1])
    assert_same(paddle.ldexp(mantissa, exponent).numpy(), x)


@pytest.mark.parametrize("dtype", HALVES)
def test_nextafter_steps_through_every_half(dtype):
    numbers = decode(np.arange(1 << 16, dtype=np.uint16).view(np.float16 if dtype == "float16" else np.uint16))
    ordered = np.unique(numbers[~np.isnan(numbers)])
    assert_same(evaluate(paddle.nextafter, [ordered[:-1], ordered[1:]], "eager", dtype), ordered[1:])
    assert_same(evaluate(paddle.nextafter, [ordered[1:], np.array(-INF)], "eager", dtype), ordered[:-1])
