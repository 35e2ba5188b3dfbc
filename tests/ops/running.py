"""Runs a function of tensors on given arrays in one of check_op's modes."""

import numpy as np
import pytest

from piragua.testing import modes
from piragua.testing.dtypes import decode, encode
from piragua.testing.gradients import differentiate
from piragua.testing.trials import MODES

every_mode = pytest.mark.parametrize("mode", MODES)


def run_encoded(function, arrays, mode):
    (result,) = modes.run(lambda tensors: [function(*tensors)], [modes.Operand(array) for array in arrays], mode)
    return result


def evaluate(function, values, mode, dtype="float32"):
    """`function` of tensors of `dtype` that hold `values`, in wide form."""
    return decode(run_encoded(function, [encode(value, dtype) for value in values], mode))


def with_gradients(function, values, mode, dtype="float32", cotangent=None, known_axes=None):
    """The result, then its gradient for each argument; the cotangent is all ones unless it is given."""
    known_axes = known_axes or [()] * len(values)
    operands = [modes.Operand(encode(value, dtype), True, axes) for value, axes in zip(values, known_axes, strict=True)]
    if cotangent is not None:
        operands.append(modes.Operand(encode(cotangent, dtype)))

    def computation(tensors):
        sources, weights = tensors[: len(values)], tensors[len(values) :]
        result = function(*sources)
        return [result, *differentiate([result], weights or [None], sources, keeps_graph=False)]

    return [decode(array) for array in modes.run(computation, operands, mode)]


def assert_same(actual, expected):
    """Equal shapes and elements; NaN equals NaN."""
    assert actual.shape == np.shape(expected)
    np.testing.assert_array_equal(actual, expected)
