"""Faults that users met in other frameworks, and the values and slopes that Paddle takes at kinks."""

import numpy as np
import pytest

import piragua as paddle
from ops.running import assert_same, evaluate, every_mode, with_gradients
from piragua import _C_ops
from piragua.nn import functional as F
from piragua.testing import modes
from piragua.testing.dtypes import FLOATS, rounded
from piragua.testing.gradients import differentiate
from piragua.testing.trials import MODES

NAN, INF = np.nan, np.inf
every_static_mode = pytest.mark.parametrize("mode", MODES[1:])


@every_static_mode
def test_a_carried_value_that_is_overwritten_gets_a_gradient_of_zero(mode):
    def function(i, x):
        def body(i, x):
            x = i * i
            return paddle.increment(i), x

        return paddle.static.nn.while_loop(lambda i, x: i < 11, body, [paddle.assign(i), x])[1]

    assert_same(np.array(with_gradients(function, [1, 1], mode)), [100, 20, 0])


@every_static_mode
def test_a_carry_that_starts_without_a_gradient_still_passes_one_on(mode):
    generator, trips = np.random.default_rng(0), 4
    weight, x, first = generator.uniform(-1, 1, (5, 5)), *generator.uniform(-1, 1, (2, 3, 5))

    def computation(tensors):
        weight, x, first = tensors
        _, last = paddle.static.nn.while_loop(
            lambda i, h: i < trips,
            lambda i, h: (i + 1, paddle.tanh(h @ weight + x)),
            [paddle.zeros([], "int64"), first],
        )
        return differentiate([last], [None], [weight], keeps_graph=False)

    states = [first]
    for _ in range(trips):
        states.append(np.tanh(states[-1] @ weight + x))
    arriving, expected = np.ones_like(x), np.zeros_like(weight)
    for trip in reversed(range(trips)):
        inner = arriving * (1 - states[trip + 1] ** 2)
        arriving, expected = inner @ weight.T, expected + states[trip].T @ inner

    operands = [modes.Operand(weight, needs_gradient=True), modes.Operand(x), modes.Operand(first)]
    np.testing.assert_allclose(modes.run(computation, operands, mode)[0], expected, rtol=1e-13, atol=1e-14)


@every_mode
@pytest.mark.parametrize(
    ("shape", "axis", "expected"),
    [((2, 0, 4), -1, np.zeros((2, 0))), ((2, 0, 4), 1, np.full((2, 4), NAN)), ((0,), None, NAN)],
)
def test_the_mean_of_an_empty_tensor(shape, axis, expected, mode):
    mean, gradient = with_gradients(lambda x: paddle.mean(x, axis), [np.zeros(shape)], mode)
    assert_same(mean, expected)
    assert gradient.shape == shape


@every_mode
@pytest.mark.parametrize(
    ("name", "identity"), [("sum", 0), ("prod", 1), ("logsumexp", -INF), ("all", True), ("any", False)]
)
def test_an_empty_reduction_gives_its_identity(name, identity, mode):
    reduced = evaluate(lambda x: getattr(paddle, name)(x, 1), [np.zeros((2, 0, 4))], mode)
    assert_same(reduced, np.full((2, 4), identity))


@every_mode
def test_the_magnitude_of_a_complex_number_does_not_overflow_and_has_a_gradient_at_zero(mode):
    magnitude, gradient = with_gradients(paddle.abs, [[3 + 4j, 3e30 + 4e30j, 3e-30 + 4e-30j, 0]], mode, "complex64")
    np.testing.assert_allclose(magnitude, [5, 5e30, 5e-30, 0], rtol=3e-7)
    np.testing.assert_allclose(gradient, [0.6 + 0.8j] * 3 + [0], rtol=3e-7)


@every_mode
def test_float16_squares_do_not_overflow_inside_one_op(mode):
    assert_same(evaluate(lambda x: paddle.std(x, unbiased=False), [[-500, 500]], mode, "float16"), 500)
    assert_same(evaluate(lambda x: F.layer_norm(x, 2), [[[-500, 500]]], mode, "float16"), [[-1, 1]])


@every_mode
def test_float16_hardswish_does_not_overflow(mode):
    assert_same(evaluate(F.hardswish, [[11648, 11448]], mode, "float16"), [11648, 11448])


@every_mode
def test_lr_ratio_scales_both_the_decay_and_the_step_of_adamw(mode):
    def step(one):
        param, moments = paddle.assign(one), [one * 0, one * 0]
        _C_ops.adamw_(param, one, 0.1, *moments, None, one * 0.9, one * 0.999, lr_ratio=0.5, coeff=0.1)
        return param

    np.testing.assert_allclose(evaluate(step, [[1]], mode, "float64"), [0.945], rtol=1e-8)


# What each gives for NaN, infinity and minus infinity.
LIMITS = {
    "softshrink": [NAN, INF, -INF],
    "hardshrink": [NAN, INF, -INF],
    "leaky_relu": [NAN, INF, -INF],
    "relu": [NAN, INF, 0],
    "relu6": [NAN, 6, 0],
    "hardtanh": [NAN, 1, -1],
    "hardsigmoid": [NAN, 1, 0],
    "hardswish": [NAN, INF, 0],
    "softplus": [NAN, INF, 0],
    "sigmoid": [NAN, 1, 0],
    "tanh": [NAN, 1, -1],
}


@pytest.mark.parametrize(
    ("mode", "dtype"), [("static", "float32"), ("interpreted", "float32"), *(("eager", name) for name in FLOATS)]
)
@pytest.mark.parametrize("name", LIMITS)
def test_activations_of_numbers_that_are_not_finite(name, mode, dtype):
    assert_same(evaluate(getattr(F, name), [[NAN, INF, -INF] * 23], mode, dtype), LIMITS[name] * 23)


@every_mode
def test_softshrink_of_a_finite_number_beside_others(mode):
    assert_same(evaluate(F.softshrink, [[NAN, INF, -INF, 1.5]], mode), [NAN, INF, -INF, 1])


@every_mode
def test_softplus_keeps_its_lower_tail(mode):
    x = np.array([-17, -30, -80])
    np.testing.assert_allclose(evaluate(F.softplus, [x], mode), np.exp(x), rtol=5e-7)


SMOOTH_AT_THRESHOLD = np.log1p(np.exp(3)) / 2, 1 / (1 + np.exp(-3))

# The function, the points, and its values and slopes there.
KINKS = {
    "hardshrink": (F.hardshrink, [-0.5, 0.5], [-0.5, 0.5], [1, 1]),
    "hardshrink with a negative threshold": (lambda x: F.hardshrink(x, -1), [-0.5, 0, 2], [-0.5, 0, 2], [1, 1, 1]),
    "softshrink": (F.softshrink, [-0.5, 0.5], [0, 0], [0, 0]),
    "hardtanh": (F.hardtanh, [-1, 1], [-1, 1], [0, 0]),
    "hardtanh with crossed bounds": (lambda x: F.hardtanh(x, 1, -1), [-2, 0, 2], [-1, -1, -1], [0, 0, 0]),
    "hardsigmoid": (lambda x: F.hardsigmoid(x, 0.25, 0.5), [-2, 2], [0, 1], [0, 0]),
    "hardswish": (F.hardswish, [-3, 3], [0, 3], [0, 1]),
    "softplus at its threshold": (lambda x: F.softplus(x, 2, 3), 1.5, *SMOOTH_AT_THRESHOLD),
    "softplus at zero": (F.softplus, 0, np.log(2), 0.5),
    "softplus far above its threshold": (F.softplus, 1000, 1000, 1),
    "softsign": (F.softsign, 0, 0, 1),
    "relu": (F.relu, 0, 0, 0),
    "relu6": (F.relu6, [0, 6], [0, 6], [0, 0]),
    "abs": (paddle.abs, 0, 0, 0),
    "square by pow": (lambda x: x**2, 0, 0, 0),
    "zeroth power": (lambda x: x**0, 0, 1, 0),
}


@every_mode
@pytest.mark.parametrize("name", KINKS)
def test_value_and_slope_at_a_kink(name, mode):
    function, points, values, slopes = KINKS[name]
    actual_values, actual_slopes = with_gradients(function, [points], mode)
    np.testing.assert_allclose(actual_values, rounded(values, "float32"), rtol=3e-7)
    np.testing.assert_allclose(actual_slopes, rounded(slopes, "float32"), rtol=3e-7)


@every_mode
def test_complex_softsign_has_a_gradient_at_zero(mode):
    _, gradient = with_gradients(F.softsign, [[0j]], mode, "complex64", cotangent=[2 - 3j])
    assert_same(gradient, [2 - 3j])


def test_softshrink_refuses_a_negative_threshold():
    with pytest.raises(ValueError, match="threshold"):
        F.softshrink(paddle.ones([2]), -0.5)
