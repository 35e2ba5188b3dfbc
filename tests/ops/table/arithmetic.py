import dataclasses
import operator

import numpy as np

import piragua as paddle
from ops.table.common import MATRIX, NONZERO, OFF_GRID, ON_GRID, POSITIVE, ROW, SHAPE, with_kinks
from piragua import _C_ops
from piragua.testing import Input, OpCase, fixed
from piragua.testing.dtypes import ALL, COMPLEX, FLOATS, INEXACT, INTEGERS, NUMBERS, REAL, SIGNED

# Every multiple of one of these is a quarter, so OFF_GRID dividends stay clear of the jumps.
DIVISOR = Input(SHAPE, domain=(0.5, 3), either_sign=True, multiple_of=0.25)
ONE_ELEMENT = "it takes one element"


def truncated_quotient(x, y):
    return np.trunc(x / y).astype(x.dtype)


def power(exponent, x, dtypes=INEXACT):
    return OpCase(f"pow {exponent}", lambda x: paddle.pow(x, exponent), lambda x: x**exponent, [x], dtypes)


def mixed(name, function, reference, other, result, dtypes=FLOATS):
    return OpCase(name, function, reference, [MATRIX, other], dtypes, result_dtypes=[result])


ROWS = [
    OpCase("add", paddle.add, np.add, [MATRIX, MATRIX], ALL, ulps=1),
    OpCase("add broadcasts both sides", operator.add, np.add, [Input((3, 1, 67)), Input((5, 1))], NUMBERS),
    OpCase("subtract", paddle.subtract, np.subtract, [MATRIX, MATRIX], NUMBERS, ulps=1),
    OpCase("subtract a column", operator.sub, np.subtract, [MATRIX, Input((3, 1))], NUMBERS),
    OpCase("multiply", paddle.multiply, np.multiply, [MATRIX, MATRIX], ALL),
    OpCase("multiply by a 0-d tensor", operator.mul, np.multiply, [MATRIX, Input(())], NUMBERS),
    OpCase("multiply wraps around", operator.mul, np.multiply, [Input(SHAPE, (-127, 127))] * 2, ("int8", "uint8")),
    OpCase("divide", paddle.divide, np.divide, [MATRIX, NONZERO], NUMBERS),
    OpCase("divide a row", operator.truediv, np.divide, [Input((5,)), Input((67, 5), (0.5, 3))], INEXACT),
    mixed("add promotes to float64", paddle.add, np.add, dataclasses.replace(ROW, dtype="float64"), "float64"),
    mixed("multiply promotes to complex", paddle.multiply, np.multiply, Input((67,), dtype="complex128"), "complex128"),
    OpCase(
        "multiply keeps the dtype against a 0-d tensor",
        paddle.multiply,
        np.multiply,
        [MATRIX, Input((), dtype="float64")],
        zero_d="two 0-d tensors are promoted",
    ),
    OpCase("floor_divide", paddle.floor_divide, np.floor_divide, [OFF_GRID, DIVISOR], order=0, ulps=0),
    OpCase("floor_divide integers", operator.floordiv, np.floor_divide, [MATRIX, NONZERO], INTEGERS),
    OpCase("trunc_divide", _C_ops.trunc_divide, truncated_quotient, [OFF_GRID, DIVISOR], order=0, ulps=0),
    OpCase(
        "trunc_divide integers",
        lambda x, y: paddle.divide(x, y, rounding_mode="trunc"),
        truncated_quotient,
        [MATRIX, NONZERO],
        INTEGERS,
    ),
    OpCase("remainder", paddle.remainder, np.remainder, [OFF_GRID, DIVISOR]),
    OpCase("remainder of integers", operator.mod, np.remainder, [MATRIX, NONZERO], INTEGERS),
    OpCase("elementwise_pow", paddle.pow, np.power, [POSITIVE, ROW], INEXACT),
    OpCase("elementwise_pow of integers", operator.pow, np.power, [MATRIX, Input(SHAPE, domain=(0, 9))], INTEGERS),
    OpCase("elementwise_pow of a number", lambda x: 2.5**x, lambda x: 2.5**x, [MATRIX]),
    *(power(exponent, MATRIX, NUMBERS) for exponent in (0, 1, 2, 3, 4)),
    power(7, MATRIX, FLOATS + SIGNED),
    *(power(exponent, NONZERO) for exponent in (-1, -2)),
    *(power(exponent, POSITIVE) for exponent in (0.5, -0.5, 1.75)),
    OpCase("maximum", paddle.maximum, np.maximum, [OFF_GRID, ON_GRID], REAL, ulps=0),
    OpCase("minimum", paddle.minimum, np.minimum, [OFF_GRID, Input((67,), multiple_of=0.25)], REAL, ulps=0),
    OpCase("atan2", paddle.atan2, np.arctan2, [NONZERO, MATRIX]),
    OpCase("scale", lambda x: paddle.scale(x, 3, 2), lambda x: x * 3 + 2, [MATRIX], NUMBERS),
    OpCase(
        "scale after the bias",
        lambda x: paddle.scale(x, -0.3, 1.7, bias_after_scale=False),
        lambda x: (x + 1.7) * -0.3,
        [MATRIX],
        INEXACT,
    ),
    OpCase(
        "scale by a tensor",
        lambda x, factor: paddle.scale(x, factor, 0.5),
        lambda x, factor: x * factor + 0.5,
        [MATRIX, Input((), differentiable=False)],
    ),
    OpCase("scale from a number minus a tensor", lambda x: 1.5 - x, lambda x: 1.5 - x, [MATRIX], NUMBERS),
    OpCase("scale from a division by a number", lambda x: x / 3, lambda x: x / 3, [MATRIX], NUMBERS),
    OpCase("square", paddle.square, np.square, [MATRIX], NUMBERS),
    OpCase("reciprocal", paddle.reciprocal, lambda x: 1 / x, [NONZERO], INEXACT),
    OpCase("sign", paddle.sign, np.sign, [with_kinks(0)], REAL, ulps=0),
    OpCase("sign of complex numbers", paddle.sign, lambda x: x / np.abs(x), [NONZERO], COMPLEX),
    OpCase("round", paddle.round, np.round, [with_kinks(-1.5, -0.5, 0.5, 1.5)], REAL, ulps=0),
    OpCase("round halves to even", paddle.round, np.round, [ON_GRID], INEXACT, order=0, ulps=0),
    OpCase("round to decimals", lambda x: paddle.round(x, 1), lambda x: np.round(x, 1), [ON_GRID], order=0, ulps=1),
    OpCase(
        "round to tens",
        lambda x: paddle.round(x, -1),
        lambda x: np.round(x, -1),
        [Input(SHAPE, domain=(-99, 99), multiple_of=1)],
        FLOATS + SIGNED,
        order=0,
    ),
    OpCase("clip", lambda x: paddle.clip(x, -0.5, 1.25), lambda x: np.clip(x, -0.5, 1.25), [OFF_GRID], ulps=0),
    OpCase("clip from above", lambda x: paddle.clip(x, max=1), lambda x: np.minimum(x, 1), [with_kinks(1)], REAL),
    OpCase(
        "clip by tensors", paddle.clip, np.clip, [with_kinks(-1, 1), fixed(-1, None), fixed(1, None)], FLOATS + SIGNED
    ),
    OpCase("add_n", lambda *terms: paddle.add_n(list(terms)), lambda x, y, z: x + y + z, [MATRIX] * 3, NUMBERS),
    OpCase(
        "increment",
        lambda x: _C_ops.increment(x, 3),
        lambda x: x + 3,
        [Input((1,))],
        ("float32", "float64", "int32", "int64"),
        empty=ONE_ELEMENT,
    ),
]
