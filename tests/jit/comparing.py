"""Runs a function with and without `to_static`, and compares."""

import numpy as np
from numpy.testing import assert_allclose

import piragua as paddle
from piragua.utils.nest import flatten


def tensor(values, stop_gradient=True, dtype="float32"):
    return paddle.to_tensor(np.asarray(values, dtype), stop_gradient=stop_gradient)


def assert_same(found, expected, tolerance=1e-5):
    found, expected = flatten(found), flatten(expected)
    assert [type(each) for each in found] == [type(each) for each in expected]
    for a, b in zip(found, expected, strict=True):
        if isinstance(b, paddle.Tensor):
            assert (a.dtype, a.shape) == (b.dtype, b.shape)
            assert_allclose(a.numpy(), b.numpy(), rtol=tolerance, atol=tolerance)
        elif isinstance(b, float):
            assert_allclose(a, b, rtol=tolerance, atol=tolerance)
        else:
            assert a == b


def outcome(function, arrays, dtype):
    """The results, and the gradient of their sum for each input."""
    inputs = [tensor(array, False, dtype) for array in arrays]
    results = function(*inputs)
    sums = [each.sum() for each in flatten(results) if isinstance(each, paddle.Tensor) and not each.stop_gradient]
    found = paddle.grad(sums, inputs, allow_unused=True) if sums else [None] * len(inputs)
    return results, [paddle.zeros_like(x) if each is None else each for x, each in zip(inputs, found, strict=True)]


def compare(function, *calls, input_spec=None, dtype="float32", tolerance=1e-5):
    """Each call is a list of arrays. One trace must serve them all."""
    compiled = paddle.jit.to_static(function, input_spec, full_graph=True)
    for arrays in calls:
        assert_same(outcome(compiled, arrays, dtype), outcome(function, arrays, dtype), tolerance)
    assert compiled.trace_count == 1
    return compiled
