import math

import numpy as np
import pytest

import piragua as paddle
from piragua import static
from piragua.distribution import Bernoulli, Categorical, Normal, Uniform, kl_divergence, register_kl


@pytest.mark.parametrize(
    "make", [lambda: Normal([1.0, -2.0], 0.5), lambda: Uniform(1, [2, 4]), lambda: Bernoulli([0.2, 0.9])]
)
def test_draws_have_the_stated_moments(make):
    distribution = make()
    draws = distribution.sample([20000]).numpy()
    assert draws.shape == (20000, 2)
    np.testing.assert_allclose(draws.mean(0), distribution.mean, atol=0.03)
    np.testing.assert_allclose(draws.var(0), distribution.variance, atol=0.03)


def test_categorical_draws_follow_each_rows_softmax():
    probabilities = np.float32([[0.1, 0.6, 0.3], [0.5, 0.5, 0]])
    distribution = Categorical(paddle.to_tensor(probabilities).log())
    draws = distribution.sample((100, 100)).numpy()
    assert draws.shape == (100, 100, 2)
    np.testing.assert_allclose(np.eye(3)[draws].mean((0, 1)), probabilities, atol=0.02)
    assert distribution.entropy()[1].item() == pytest.approx(math.log(2))
    assert kl_divergence(distribution, distribution).tolist() == [[0], [0]]
    assert distribution.sample([0]).shape == [0, 2]


def test_gradients_pass_through_draws():
    loc, scale = (paddle.to_tensor([1.0, 2.0], stop_gradient=False) for _ in range(2))
    draws = Normal(loc, scale).rsample([5])
    by_loc, by_scale = paddle.grad(draws.sum(), [loc, scale])
    assert by_loc.tolist() == [5, 5]
    np.testing.assert_allclose(by_scale, ((draws - loc) / scale).sum(0), rtol=1e-5, atol=1e-6)
    relaxed = Bernoulli(0.3).rsample([20000], temperature=0.01)
    assert (relaxed.numpy() > 0).mean() == pytest.approx(0.3, abs=0.02)


def test_a_batch_of_unknown_size():
    paddle.enable_static()
    x = static.data("x", [-1, 3])
    draws = [each.sample([4]) for each in (Normal(x, 1.0), Uniform(x, x + 1), Bernoulli(x), Categorical(x))]
    results = static.Executor().run(feed={"x": np.full([5, 3], 0.5, "float32")}, fetch_list=draws)
    assert [each.shape for each in results] == [(4, 5, 3)] * 3 + [(4, 5)]


def test_divergences_are_found_by_class():
    class Narrow(Normal):
        pass

    assert kl_divergence(Narrow(0, 1), Normal(1, 1)).item() == 0.5
    register_kl(Narrow, Normal)(lambda p, q: "its own")
    assert kl_divergence(Narrow(0, 1), Narrow(1, 1)) == "its own"
    assert kl_divergence(Uniform(0, 1), Uniform([0, 0.5], 2)).tolist() == pytest.approx([math.log(2), math.inf])
    with pytest.raises(NotImplementedError, match="Normal to Uniform"):
        kl_divergence(Normal(0, 1), Uniform(0, 1))
    with pytest.raises(TypeError, match="not str"):
        Normal("0", 1)
