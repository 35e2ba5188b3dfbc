import numpy as np

from parity.harness import case, evaluate, normal

A, B, C = (normal(2, 3, seed=seed) for seed in range(3))
POSITIVE, FRACTION = np.abs(B) + 0.5, 1 / (1 + np.exp(A))

FORMULAS = {
    "normal": (lambda d, a, b, c: d.Normal(a, b).log_prob(c) + d.Normal(c, b).probs(a), A, POSITIVE, C),
    "normal_entropy": (lambda d, a, b: d.Normal(a, b[0]).entropy() * a, A, POSITIVE),
    "normal_kl": (lambda d, a, b, c: d.kl_divergence(d.Normal(a, b), d.Normal(c, b * b)), A, POSITIVE, C),
    "uniform": (lambda d, b: d.Uniform(-b, b).probs(b * b) + d.Uniform(-b, b).log_prob(b / 2), POSITIVE),
    "categorical": (
        lambda d, a, b: d.Categorical(a).kl_divergence(d.Categorical(b)) + d.Categorical(a).entropy(),
        A,
        B,
    ),
    "bernoulli_kl": (lambda d, p: d.Bernoulli(p).kl_divergence(d.Bernoulli(p * p)), FRACTION),
}


@case("eager", variants=FORMULAS, rtol=1e-4, atol=1e-5)
def values_and_gradients(paddle, formula):
    function, *arrays = formula
    return evaluate(paddle, lambda *inputs: function(paddle.distribution, *inputs), *arrays)


@case("eager")
def shapes_and_dtypes(paddle):
    d, tensor = paddle.distribution, paddle.to_tensor
    wave = d.Normal(1 + 2j, 2.0)
    results = [
        d.Normal(0, 2).entropy(),
        d.Normal(A.astype("float64"), 2.0).variance,
        d.Uniform([0, 1], [[2], [3]]).entropy(),
        d.Bernoulli(0.3).entropy(),
        d.Bernoulli(tensor(FRACTION)).log_prob(tensor([0.0, 1.0, 1.0])),
        d.Bernoulli(0.3).cdf(tensor([-1.0, 0.0, 0.5, 1.0])),
        d.Categorical(tensor(POSITIVE)).log_prob(tensor([2, 0])),
        d.Categorical(tensor(POSITIVE)).probs(tensor([[2], [0]])),
        d.Categorical([1.0, 3.0]).probs(tensor([[1, 0], [1, 1]])),
        wave.entropy(),
        wave.log_prob(tensor([1j])),
        wave.kl_divergence(d.Normal(1j, 1.0)),
    ]
    samplers = d.Normal(0.0, 1.0), d.Uniform(A, 9.0), d.Bernoulli(0.3), d.Categorical(tensor(A)), wave
    draws = [each.sample([4]) for each in samplers]
    return [each.numpy() for each in results], [(list(each.shape), str(each.dtype)) for each in draws]
