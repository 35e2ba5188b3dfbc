import numpy as np

import piragua as paddle
from ops import references
from ops.table.common import MATRIX, NONZERO, POSITIVE, ROW, SHAPE, with_kinks
from piragua.testing import Input, OpCase
from piragua.testing.dtypes import BOOL, COMPLEX, FLOATS, INEXACT, INTEGERS, NUMBERS, REAL

# Integers are computed as float32.
ANALYTIC = (*INEXACT, "int32", "int64")
WITHIN_ONE = Input(SHAPE, domain=(-0.75, 0.75))
NEAR_NO_INTEGER = with_kinks(*range(-4, 5), domain=(-4, 4))


def function(name, reference, x=MATRIX, dtypes=ANALYTIC, **options):
    return OpCase(name, getattr(paddle, name), reference, [x], dtypes, **options)


def erfinv(x):
    estimate = np.zeros_like(x)
    for _ in range(20):
        estimate = estimate - (references.erf(estimate) - x) * np.exp(estimate**2) * np.sqrt(np.pi) / 2
    return estimate


def whole(rounding):
    return lambda x: rounding(x).astype(x.dtype)


ROWS = [
    function("exp", np.exp),
    function("expm1", np.expm1),
    function("log", np.log, POSITIVE),
    function("log1p", np.log1p, Input(SHAPE, domain=(-0.6, 3))),
    function("log2", np.log2, POSITIVE),
    function("log10", np.log10, POSITIVE),
    function("sqrt", np.sqrt, POSITIVE),
    function("rsqrt", lambda x: 1 / np.sqrt(x), POSITIVE),
    OpCase("sqrt in all quadrants", paddle.sqrt, np.sqrt, [NONZERO], COMPLEX),
    OpCase("log in all quadrants", paddle.log, np.log, [NONZERO], COMPLEX),
    function("sin", np.sin),
    function("cos", np.cos),
    function("tan", np.tan, Input(SHAPE, domain=(-1.2, 1.2))),
    function("asin", np.arcsin, WITHIN_ONE),
    function("acos", np.arccos, WITHIN_ONE),
    function("atan", np.arctan),
    function("sinh", np.sinh),
    function("cosh", np.cosh),
    function("tanh", np.tanh),
    function("asinh", np.arcsinh),
    function("acosh", np.arccosh, Input(SHAPE, domain=(1.3, 5))),
    function("atanh", np.arctanh, Input(SHAPE, domain=(-0.6, 0.6))),
    function("erf", references.erf, dtypes=FLOATS),
    function("erfinv", erfinv, WITHIN_ONE, FLOATS),
    function("sigmoid", references.sigmoid, Input(SHAPE, domain=(-6, 6)), INEXACT),
    function("abs", np.abs, NONZERO, NUMBERS),
    function("floor", whole(np.floor), NEAR_NO_INTEGER, REAL, ulps=0),
    function("ceil", whole(np.ceil), NEAR_NO_INTEGER, REAL, ulps=0),
    function("trunc", whole(np.trunc), NEAR_NO_INTEGER, REAL, ulps=0),
    OpCase("negative", lambda x: -x, np.negative, [MATRIX], NUMBERS, ulps=0),
    function("bitwise_not", np.invert, dtypes=INTEGERS + BOOL),
    function("real", np.real, dtypes=COMPLEX + FLOATS, ulps=0),
    function("imag", np.imag, dtypes=COMPLEX, ulps=0),
    function("conj", np.conj, dtypes=COMPLEX + FLOATS, ulps=0),
    OpCase("complex", paddle.complex, lambda x, y: x + 1j * y, [MATRIX, ROW], ("float32", "float64"), ulps=0),
]
