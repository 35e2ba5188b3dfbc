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


def test_a_value_of_another_size_reshapes_only_an_eager_parameter():
    with pytest.warns(UserWarning, match=r"\[1, 2\]"):
        assert parameter(init.Assign([[1.0, 2.0]]), [3]).shape == [1, 2]
    paddle.enable_static()
    with pytest.raises(ValueError, match=r"\[1, 2\]"):
        parameter(init.Assign([[1.0, 2.0]]), [3])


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


@pytest.mark.parametrize("shape", [[3, 2, 4], [5, 3]])
def test_orthogonal(evaluate, shape):
    matrix = evaluate(parameter(init.Orthogonal(2.0), shape))[0].reshape(shape[0], -1)
    np.testing.assert_allclose(np.linalg.svd(matrix, compute_uv=False), [2, 2, 2], rtol=1e-5)


@pytest.mark.parametrize("profile", [[0.25, 0.75, 0.75, 0.25], [0.5, 1, 0.5], [1 / 3, 2 / 3, 1, 2 / 3, 1 / 3]])
def test_bilinear_filters_interpolate(profile):
    filters = parameter(init.Bilinear(), [2, 1, len(profile), len(profile)]).numpy()
    np.testing.assert_allclose(filters[1, 0], np.outer(profile, profile), rtol=1e-6)


def test_the_functions_write_through_views():
    weight = nn.Linear(2, 3).weight
    nn.init.eye_(weight)
    nn.init.constant_(weight[1], 5)
    assert weight.tolist() == [[1, 0, 0], [5, 5, 5]] and weight.is_leaf and not weight.stop_gradient


def test_the_functions_pass_their_settings_on(evaluate):
    kaiming, xavier = parameter(None, MATRIX), parameter(None, MATRIX)
    nn.init.kaiming_normal_(kaiming, a=1.0, mode="fan_out")
    nn.init.xavier_uniform_(xavier, 3.0, fan_in=100)
    np.testing.assert_allclose([values.std() for values in evaluate(kaiming, xavier)], [0.1, 0.3], rtol=0.03)


def test_a_bfloat16_tensor_is_assigned_as_numbers():
    initializer = paddle.nn.initializer.Assign(paddle.to_tensor([1.5, -2.0], "bfloat16"))
    for dtype in ("float32", "bfloat16"):
        assert paddle.create_parameter([2], dtype, default_initializer=initializer).tolist() == [1.5, -2.0]
