"""Comparisons that say what differs. They raise AssertionError themselves, so `python -O` keeps them."""

from collections.abc import Sequence

import numpy as np

from piragua.testing.case import Shape
from piragua.testing.dtypes import INEXACT, Array, decode, dtype_of, epsilon, rounded

_ALLOWANCE = {"float16": 0.25, "bfloat16": 0.25, "float32": 1, "float64": 2, "complex64": 2, "complex128": 4}


def expect_type(what: str, dtype: str, shape: Sequence[int], expected_dtype: str, expected_shape: Shape) -> None:
    """A size of -1 matches any."""
    if dtype != expected_dtype:
        raise AssertionError(f"{what} has dtype {dtype}, not {expected_dtype}")
    if len(shape) != len(expected_shape) or any(a not in (-1, b) for a, b in zip(shape, expected_shape, strict=True)):
        raise AssertionError(f"{what} has shape {list(shape)}, not {list(expected_shape)}")


def read_result(what: str, array: Array, expected_dtype: str, expected_shape: Shape) -> Array:
    """The wide form of an encoded array, which must have this dtype and shape."""
    expect_type(what, dtype_of(array), array.shape, expected_dtype, expected_shape)
    return decode(array)


def relative_error(dtype: str, ulps: float) -> float:
    """What `ulps` of a row allows in `dtype`."""
    return ulps * epsilon(dtype) * _ALLOWANCE[dtype]


def expect_within(what: str, actual: Array, expected: Array, allowed: Array | float) -> None:
    """NaN matches only NaN, and an infinity only itself."""
    is_right = actual == expected
    if expected.dtype.kind in "fc":
        with np.errstate(invalid="ignore"):
            is_near = np.isfinite(expected) & (np.abs(actual - expected) <= allowed)
        is_right = is_right | is_near | (np.isnan(actual) & np.isnan(expected))
    if not np.all(is_right):
        first = tuple(int(index) for index in np.argwhere(~np.asarray(is_right))[0])
        raise AssertionError(
            f"{what} is wrong in {np.size(is_right) - np.count_nonzero(is_right)} of {np.size(is_right)} elements; "
            f"at {list(first)} it is {actual[first]}, not {expected[first]} "
            f"within {np.broadcast_to(allowed, expected.shape)[first]:.3g}"
        )


def expect_result(what: str, array: Array, expected: Array, dtype: str, ulps: float, magnitude: float) -> None:
    """Compares an encoded array with the wide result of a reference. Integers and bool must be equal."""
    actual, expected = read_result(what, array, dtype, expected.shape), rounded(expected, dtype)
    if dtype not in INEXACT or ulps == 0:
        expect_within(what, actual, expected, 0)
    else:
        expect_within(what, actual, expected, relative_error(dtype, ulps) * (np.abs(expected) + magnitude))
