import math

import numpy as np
import pytest

import piragua as paddle
from piragua import nn
from piragua.nn import initializer as init

MATRIX, FILTER = [400, 100], [80, 50, 3, 3]


def parameter(initializer, shape, dtype="float32"):
    return paddle.create_parameter(shape, dtype, default_initializer=initializer)


@pytest.mark.parametrize(
    ("initializer", "shape", "mean", "deviation", "uniform"),
    [
        (init.Normal(3.0, 0.5), MATRIX, 3, 0.5, False),
        (init.Uniform(1.0, 4.0), MATRIX, 2.5, math.sqrt(0.75), True),
        (None, MATRIX, 0, math.sqrt(2 / 500), True),
        (init.XavierNormal(gain=2.0), FILTER, 0, 2 * math.sqrt(2 / 1170), False),
        (init.XavierUniform(fan_in=1, fan_out=7), MATRIX, 0, 0.5, True),
        (init.KaimingNormal(), MATRIX, 0, math.sqrt(2 / 400), False),
        (init.KaimingNormal(mode="fan_out"), FILTER, 0, math.sqrt(2 / 720), False),
        (init.KaimingUniform(negative_slope=1.0, nonlinearity="leaky_relu"), FILTER, 0, math.sqrt(1 / 450), True),
    ],
)
def test_distribution(evaluate, initializer, shape, mean, deviation, uniform):
    scores = (evaluate(parameter(initializer, shape))[0] - mean) / deviation
    assert abs(scores.mean()) < 0.03 and abs(scores.std() - 1) < 0.03
    # A uniform distribution ends at sqrt(3) deviations.
    assert (abs(scores).max() < 1.74) == uniform


def test_truncation_is_at_absolute_bounds(evaluate):
    (values,) = evaluate(parameter(init.TruncatedNormal(1.0, 2.0, a=1.0, b=50.0), MATRIX))
    assert 1 <= values.min() < 1.01 and (values == 1).mean() < 0.001
    assert abs(values.mean() - (1 + 2 * math.sqrt(2 / math.pi))) < 0.03


def test_constants_and_copies(evaluate):
    source = np.array([[1.0, 2.0]])
    constant, copied = evaluate(parameter(init.Constant(7), [2], "int64"), parameter(init.Assign(source), [1, 2]))
    assert (constant.tolist(), copied.tolist(), copied.dtype) == ([7, 7], [[1, 2]], "float32")
    with pytest.raises(ValueError, match=r"\[1, 2\]"):
        parameter(init.Assign(source), [3])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision(evaluate, dtype):
    weight = parameter(init.Normal(), MATRIX, dtype)
    assert weight.dtype == getattr(paddle, dtype)
    assert abs(evaluate(weight.astype("float32"))[0].std() - 1) < 0.03


def test_parameters_differ_from_each_other(evaluate):
    first, second = evaluate(nn.Linear(4, 4).weight, nn.Linear(4, 4).weight)
    assert (first != second).all()


def test_an_initializer_refills_a_parameter(evaluate):
    weight = nn.Linear(1, 2).weight
    init.Constant(3.0)(weight)
    assert evaluate(weight)[0].tolist() == [[3, 3]] and not weight.stop_gradient


def test_the_global_initializer_yields_only_to_param_attr():
    init.set_global_initializer(init.Constant(2.0), init.Constant(3.0))
    try:
        conv, linear = nn.Conv2D(1, 1, 1), nn.Linear(1, 1, paddle.ParamAttr(initializer=init.Constant(5.0)))
    finally:
        init.set_global_initializer(None)
    assert [conv.weight.item(), conv.bias.item(), linear.weight.item(), nn.Linear(1, 1).bias.item()] == [2, 3, 5, 0]
