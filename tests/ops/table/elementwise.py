import numpy as np

import piragua as paddle
from ops.table.common import MATRIX, NONZERO, OFF_GRID, ON_GRID, ROW, SHAPE, with_kinks
from piragua.testing import Input, OpCase
from piragua.testing.dtypes import COMPLEX, FLOATS, INEXACT, INTEGERS, REAL, SIGNED

WHOLE = Input(SHAPE, domain=(-60, 60))


def function(name, reference, inputs, dtypes=FLOATS, **options):
    return OpCase(name, getattr(paddle, name.split()[0]), reference, inputs, dtypes, **options)


def in_own_dtype(reference):
    return lambda x, y: reference(x, y).astype(x.dtype)


def frexp(x):
    mantissa, exponent = np.frexp(x)
    return mantissa, exponent.astype(float)


def with_non_finite(x, where):
    return where(x > 1, np.inf, where(x < -1, np.nan, x))


ROWS = [
    function("fmax", np.fmax, [OFF_GRID, ON_GRID], REAL, ulps=0),
    function("fmin", np.fmin, [OFF_GRID, ON_GRID], REAL, ulps=0),
    function("signbit", np.signbit, [ON_GRID], REAL, order=0),
    function("copysign", in_own_dtype(np.copysign), [NONZERO, NONZERO], FLOATS + SIGNED, ulps=0),
    function("nextafter", np.nextafter, [ON_GRID, ON_GRID], ("float64",), order=0, ulps=0),
    function("frexp", frexp, [with_kinks(1, 2, domain=(0.6, 3.9))], ulps=0),
    function("ldexp", lambda x, y: x * 2**y, [MATRIX, ROW]),
    function("hypot", np.hypot, [NONZERO, ROW]),
    function("logaddexp", np.logaddexp, [MATRIX, ROW]),
    function("lerp", lambda x, y, weight: x + weight * (y - x), [MATRIX, ROW, Input(SHAPE, (-0.5, 1.5))], INEXACT),
    function("heaviside", in_own_dtype(np.heaviside), [NONZERO, ROW], REAL, ulps=0),
    function("logit", lambda x: np.log(x / (1 - x)), [Input(SHAPE, domain=(0.2, 0.8))]),
    function("sinc", np.sinc, [MATRIX], ulps=16),
    function("stanh", lambda x: 1.7159 * np.tanh(0.67 * x), [MATRIX]),
    OpCase(
        "nan_to_num",
        lambda x: paddle.nan_to_num(with_non_finite(x, paddle.where), 3, 5),
        lambda x: np.nan_to_num(with_non_finite(x, np.where), nan=3, posinf=5),
        [with_kinks(-1, 1)],
        ulps=0,
    ),
    function("angle", np.angle, [NONZERO], COMPLEX + FLOATS),
    function("gcd", np.gcd, [WHOLE, ROW], INTEGERS),
    function("lcm", np.lcm, [MATRIX, ROW], INTEGERS),
]
