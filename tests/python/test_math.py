"""What the op table and the comparisons with Paddle leave out: faults, limits, and where we differ on purpose."""

import itertools

import numpy as np
import pytest

import piragua as paddle
from ops.running import assert_same, evaluate, with_gradients

INF, NAN = np.inf, np.nan
tensor = paddle.to_tensor


def test_a_static_program_takes_axes_from_tensors_with_known_contents():
    x = np.arange(24.0).reshape(2, 3, 4)
    assert_same(evaluate(lambda x: paddle.sum(x, paddle.assign([0, -1])), [x], "static"), x.sum((0, 2)))
    assert_same(evaluate(lambda x: paddle.max(x, [0, paddle.full([1], 1, "int64")]), [x], "static"), x.max((0, 1)))
    assert_same(evaluate(lambda x: paddle.cumsum(x, paddle.full([], -2, "int32")), [x], "static"), x.cumsum(1))
    assert_same(evaluate(lambda x: paddle.argmax(x, paddle.assign([1])), [x], "static"), x.argmax(1))
    assert_same(evaluate(lambda x: paddle.concat([x, x], paddle.assign([2])), [x], "static"), np.tile(x, 2))
    assert_same(evaluate(lambda x: paddle.unsqueeze(x, paddle.assign([0, 2])), [x], "static"), x[None, :, None])
    assert_same(evaluate(lambda x: paddle.split(x, 2, paddle.assign([2]))[1], [x], "static"), x[..., 2:])
    with pytest.raises(NotImplementedError, match="must be known"):
        evaluate(lambda x: paddle.sum(x, paddle.argmin(x)), [x], "static")


def test_a_static_update_that_changes_the_type_returns_a_new_value():
    assert_same(evaluate(lambda x: paddle.less_(x * 2, x + 2) & (x > 0), [np.arange(3.0)], "static"), [0, 1, 0])


def test_quantiles_beside_infinities():
    assert paddle.quantile(tensor([-INF, 1, 3, INF, INF]), [0, 0.1, 0.5, 0.6, 0.9]).tolist() == [
        -INF,
        -INF,
        3,
        INF,
        INF,
    ]
    assert paddle.median(tensor([3e38, 3e38])).item() == np.float32(3e38)


def test_quantile_takes_a_tensor_of_levels_and_passes_it_a_gradient():
    values = [np.array([4.0, 0, 1]), np.array([0.25, 0.75])]
    y, d_x, d_q = with_gradients(paddle.quantile, values, "static")
    assert (y.tolist(), d_x.tolist(), d_q.tolist()) == ([0.5, 2.5], [0.5, 0.5, 1], [2, 6])


def test_combinations_of_many():
    assert paddle.combinations(paddle.arange(34), 32).tolist() == list(map(list, itertools.combinations(range(34), 32)))


def test_sampling_without_replacement_follows_the_weights():
    paddle.seed(0)
    weights = np.array([1, 0, 2, 5]) / 8
    drawn = paddle.multinomial(tensor(np.tile(weights, (40000, 1))), 2).numpy()
    expected = np.outer(weights / (1 - weights), weights) * (1 - np.eye(4))
    found = np.bincount(drawn @ [4, 1], minlength=16).reshape(4, 4) / len(drawn)
    assert (np.abs(found - expected) <= 5 * np.sqrt(expected / len(drawn))).all()


def test_randperm_is_a_permutation():
    assert_same(np.sort(paddle.randperm(1001, "int32").numpy()), np.arange(1001))


def test_counts_at_the_ends_of_their_ranges():
    paddle.seed(0)
    assert paddle.binomial(tensor([0, 99, 99]), tensor([0.5, 0, 1])).tolist() == [0, 0, 99]
    np.testing.assert_allclose(paddle.poisson(tensor([0, 1e15, 1e300], "float64")).numpy(), [0, 1e15, 1e300], 1e-6)


@pytest.mark.parametrize(
    ("fill", "mean", "deviation"),
    [
        (lambda x: x.bernoulli_(0.2), 0.2, 0.4),
        (lambda x: x.bernoulli_(tensor([0.2])), 0.2, 0.4),
        (lambda x: x.random_(2, 7), 4, 2**0.5),
        (lambda x: x.log_normal_(1, 2).log_(), 1, 2),
        (lambda x: x.uniform_(**{"from": 1, "to": 4}), 2.5, 0.75**0.5),
    ],
)
def test_filling_in_place(fill, mean, deviation):
    paddle.seed(0)
    x = paddle.zeros([40000])
    assert fill(x) is x and x.dtype == paddle.float32
    np.testing.assert_allclose([x.numpy().mean(), x.numpy().std()], [mean, deviation], atol=deviation / 40)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: paddle.poisson(tensor([-1.0])), "a rate must be finite and not negative"),
        (lambda: paddle.standard_gamma(tensor([NAN])), "a shape must be finite and not negative"),
        (lambda: paddle.binomial(tensor([3]), tensor([1.5])), "a probability must be in"),
        (lambda: paddle.multinomial(tensor([0.0, 0.0]), 1, True), "a positive sum"),
        (lambda: paddle.ones([2]).exponential_(0), "must be positive"),
        (lambda: paddle.randperm(-1), "must not be negative"),
        (lambda: paddle.take(paddle.ones([2]), tensor([-3])), "index -3 is out of range"),
        (lambda: paddle.multiplex([paddle.ones([1, 1])] * 2, tensor([[2]])), "must name one of the inputs"),
        (lambda: paddle.quantile(paddle.ones([2]), tensor(1.5)), "'q' must be in"),
        (lambda: paddle.combinations(paddle.ones([2]), 10**9), "from 0 to 32"),
        (lambda: paddle.diff(paddle.ones([2]), 10**9), "from 1 to 32"),
        (lambda: paddle.renorm(paddle.ones([2]), 0, 0, 1), "'p' must be positive"),
    ],
)
def test_bad_input_is_named(fault, message):
    with pytest.raises(ValueError, match=message):
        fault()


def test_a_failed_update_in_place_changes_nothing():
    x = tensor([1.0, -2.0])
    for update in (lambda: x.gammainc_(x), lambda: x.equal_(paddle.ones([2, 2])), lambda: x.hypot_(paddle.ones([3]))):
        with pytest.raises(ValueError):
            update()
        assert x.tolist() == [1, -2]


def test_normalize_of_float16_zeros_and_of_large_numbers():
    rows = tensor([[0, 0], [46080, 61440]], "float16")
    assert_same(paddle.nn.functional.normalize(rows).numpy(), np.float16([[0, 0], [0.6, 0.8]]))
