import numpy as np
import pytest
from numpy.testing import assert_allclose

import piragua as paddle
from piragua import nn

WEIGHT = np.float32([[3, 0], [4, 2]])


def linear():
    return nn.Linear(2, 2, nn.initializer.Assign(WEIGHT))


def test_weight_norm_starts_from_the_weight(evaluate):
    layer = nn.utils.weight_norm(linear(), dim=1)
    result, lengths = evaluate(layer(paddle.eye(2)), layer.weight_g)
    assert_allclose(result, WEIGHT, rtol=1e-6)
    assert_allclose(lengths, [5, 2], rtol=1e-6)


def test_spectral_norm_refines_its_vectors_in_training_only(evaluate):
    layer = nn.utils.spectral_norm(linear(), n_power_iterations=5)
    trained, tested = evaluate(layer(paddle.eye(2)), layer.eval()(paddle.eye(2)))
    assert_allclose(trained, WEIGHT / np.linalg.norm(WEIGHT, 2), rtol=1e-4)
    assert_allclose(tested, trained, rtol=1e-6)
    assert list(layer.state_dict()) == ["bias", "weight_orig", "weight_u", "weight_v"]


def test_parameters_are_copied_to_and_from_a_vector():
    layer = linear()
    vector = nn.utils.parameters_to_vector(layer.parameters())
    assert vector.tolist() == [3, 0, 4, 2, 0, 0]
    with pytest.raises(ValueError, match="6 elements"):
        nn.utils.vector_to_parameters(vector[:5] + 1, layer.parameters())
    nn.utils.vector_to_parameters(vector + 1, layer.parameters())
    assert (layer.weight.tolist(), layer.bias.tolist(), layer.bias.stop_gradient) == ([[4, 1], [5, 3]], [1, 1], False)


def test_a_norm_that_is_not_finite_may_be_an_error():
    layer = linear()
    layer(paddle.full([1, 2], np.inf)).sum().backward()
    with pytest.raises(RuntimeError, match="inf"):
        nn.utils.clip_grad_norm_(layer.parameters(), 1.0, error_if_nonfinite=True)
    assert layer.bias.grad.tolist() == [1, 1]


def test_the_global_norm_of_half_precision_does_not_overflow(trainer):
    weight = paddle.create_parameter([2], "float16", default_initializer=nn.initializer.Constant(0.0))
    optimizer = paddle.optimizer.SGD(1.0, [weight], grad_clip=nn.ClipGradByGlobalNorm(5.0))
    assert_allclose(trainer([weight], optimizer).step([300, 400])[0], [-3, -4], rtol=2e-3)


def test_clipping_by_value_works_in_both_modes(trainer):
    weight = paddle.create_parameter([3], "float32", default_initializer=nn.initializer.Constant(0.0))
    optimizer = paddle.optimizer.SGD(1.0, [weight], grad_clip=nn.ClipGradByValue(2.0))
    assert trainer([weight], optimizer).step([-3, 1, 4])[0].tolist() == [2, -1, -2]
