"""Integer arithmetic that traps in hardware, or that C leaves undefined."""

import numpy as np
import pytest

import piragua as paddle

SIGNED = ["int8", "int16", "int32", "int64"]
DIVISIONS = {
    "floor_divide": lambda x, y: x // y,
    "remainder": lambda x, y: x % y,
    "trunc": lambda x, y: paddle.divide(x, y, rounding_mode="trunc"),
}


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
@pytest.mark.parametrize("name", DIVISIONS)
def test_division_by_zero(prepare, name, dtype):
    divide, x, y = prepare(DIVISIONS[name]), np.full(37, 7, dtype), np.full(37, 4, dtype)
    with pytest.raises(ValueError, match="integer division by 0"):
        divide(x, np.where(np.arange(37) == 36, 0, y).astype(dtype))
    assert set(divide(x, y)) == {3 if name == "remainder" else 1}


@pytest.mark.parametrize("name", DIVISIONS)
def test_division_by_a_zero_that_the_compiler_knows(prepare, name):
    divide = DIVISIONS[name]
    for function in (
        lambda x: divide(x, paddle.zeros([], "int64")),
        lambda x: divide(paddle.full([], 5, "int64"), paddle.zeros([], "int64")),
        lambda x: divide(paddle.shape(x)[0], paddle.shape(x)[0] - 2),
    ):
        with pytest.raises(ValueError, match="integer division by 0"):
            prepare(function)([1, 2])


@pytest.mark.parametrize("dtype", SIGNED)
def test_the_lowest_integer_over_minus_one_wraps(prepare, dtype):
    lowest = np.iinfo(dtype).min
    all_three = prepare(lambda x, y: paddle.stack([divide(x, y) for divide in DIVISIONS.values()]))
    assert all_three(np.full(19, lowest, dtype), np.full(19, -1, dtype)).T.tolist() == [[lowest, 0, lowest]] * 19


def test_constants_wrap_as_data_does(prepare):
    def constants(x):
        lowest, highest, one = (paddle.full([1], value, "int64") for value in (-(2**63), 2**63 - 1, 1))
        return paddle.concat([lowest // -one, lowest % -one, highest + one, highest * highest, -lowest, lowest.abs()])

    assert prepare(constants)([0]).tolist() == [-(2**63), 0, -(2**63), 1, -(2**63), -(2**63)]


def test_divisions_that_have_a_value(prepare):
    x, zeros = np.array([6, 0, -6]), np.zeros(3, "int64")
    np.testing.assert_array_equal(prepare(lambda x, y: x / y)(x, zeros), [np.inf, np.nan, -np.inf])
    assert prepare(lambda x, y: paddle.gcd(x, y))(x, zeros).tolist() == [6, 0, 6]
    assert prepare(lambda x, y: paddle.lcm(x, y))(x, zeros).tolist() == [0, 0, 0]
    assert prepare(lambda x, y: paddle.gcd(x, y))([-(2**63)], [-1]).tolist() == [1]
