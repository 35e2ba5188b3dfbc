"""Dtypes and values of mixed arithmetic, over the dtypes for which Paddle has CPU kernels."""

import itertools
import operator

import numpy as np

from parity.harness import case, error_of, evaluate, normal

INTEGERS = ("int32", "int64")
FLOATS = ("float32", "float64")
COMPLEX = ("complex64", "complex128")
ARITHMETIC = {name: getattr(operator, name) for name in ("add", "sub", "mul", "truediv")}


def operand(paddle, dtype, values=(3, 7)):
    return paddle.to_tensor(np.array(values).astype(dtype))


def promotes(a, b):
    return a == b or a in COMPLEX or b in COMPLEX or (a in FLOATS and b in FLOATS)


PAIRS = list(itertools.product(INTEGERS + FLOATS + COMPLEX, repeat=2))


@case("eager", variants=ARITHMETIC)
def two_tensors(paddle, apply):
    return {(a, b): apply(operand(paddle, a), operand(paddle, b, (2, 5))).numpy() for a, b in PAIRS if promotes(a, b)}


@case("eager", variants=ARITHMETIC)
def a_zero_dimensional_operand(paddle, apply):
    return {(a, b): apply(operand(paddle, a), operand(paddle, b, 2)).numpy() for a, b in PAIRS}


@case("eager", variants=ARITHMETIC)
def two_zero_dimensional_operands(paddle, apply):
    return {(a, b): apply(operand(paddle, a, 3), operand(paddle, b, 2)).numpy() for a, b in PAIRS}


@case("eager", variants=ARITHMETIC)
def python_numbers(paddle, apply):
    return {
        (dtype, repr(number)): [apply(x := operand(paddle, dtype), number).numpy(), apply(number, x).numpy()]
        for dtype in INTEGERS + FLOATS
        for number in (2, 2.5)
    }


@case("eager", variants={"add": operator.add, "mul": operator.mul})
def mixed_tensors(paddle, apply):
    def outcome(a, b):
        try:
            return apply(operand(paddle, a), operand(paddle, b)).numpy()
        except (TypeError, ValueError, RuntimeError) as error:
            return type(error).__name__

    return {(a, b): outcome(a, b) for a, b in PAIRS if not promotes(a, b)}


@case(variants=ARITHMETIC)
def gradients_return_to_each_operands_dtype_and_shape(paddle, apply):
    return evaluate(paddle, apply, normal(2, 1, 3), normal(4, 1, seed=1, dtype="float64"))


SIGNED = {name: getattr(operator, name) for name in ("floordiv", "mod", "lt", "eq")}


@case(variants=SIGNED)
def signed_integers(paddle, apply):
    return evaluate(paddle, apply, np.array([7, -7, 7, -7, 2]), np.array([2, 2, -2, -2, 2]), gradients=False)


@case("eager")
def to_tensor(paddle):
    values = [True, 1, 1.5, 1j, [1, 2.5], [[1], [2]], [], np.float64(1), np.ones(2), np.int32(1), np.ones(1, "uint8")]
    return {repr(value): paddle.to_tensor(value).numpy() for value in values}


@case("eager")
def bfloat16_crosses_as_its_bits(paddle):
    rounded = paddle.to_tensor([1.0, -2.5, 3.140625]).astype("bfloat16")
    return [rounded.numpy(), paddle.to_tensor(rounded.numpy()).astype("float32").numpy()]


@case("eager")
def an_unknown_dtype_is_refused(paddle):
    return error_of(lambda: paddle.zeros([2], "float31"))
