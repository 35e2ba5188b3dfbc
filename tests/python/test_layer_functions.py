"""What a comparison with Paddle cannot show: random functions, unknown sizes, and the places where we differ."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import piragua as paddle
from piragua import nn
from piragua.nn import functional as F


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape).astype("float32")


@pytest.fixture(autouse=True)
def seeded(fresh_framework):
    paddle.seed(3)


def test_rrelu_differentiates_with_the_slopes_that_it_drew():
    x = paddle.to_tensor(-np.ones(4000, "float32"), stop_gradient=False)
    y = nn.RReLU(0.25, 0.5)(x)
    y.sum().backward()
    slopes = -y.numpy()
    assert_allclose([slopes.min(), slopes.mean(), slopes.max()], [0.25, 0.375, 0.5], atol=0.005)
    assert_allclose(x.grad.numpy(), slopes)


def test_hard_gumbel_draws_follow_the_softmax_and_have_its_gradient():
    shares, gradients = np.float32([0.1, 0.2, 0.7]), []
    for hard in (False, True):
        paddle.seed(1)
        x = paddle.to_tensor(np.tile(np.log(shares), (20000, 1)), stop_gradient=False)
        drawn = F.gumbel_softmax(x, 0.5, hard)
        gradients.append(paddle.grad(drawn[:, 0].sum(), x)[0].numpy())
    assert set(drawn.numpy().ravel()) == {0, 1}
    assert_allclose(drawn.numpy().mean(0), shares, atol=0.015)
    assert_allclose(*gradients, atol=1e-6)


def test_alpha_dropout_keeps_the_mean_and_the_variance():
    x = paddle.to_tensor(normal(200, 200))
    y = nn.AlphaDropout(0.3)(x).numpy()
    assert_allclose([y.mean(), y.var(), np.mean(y == np.sort(y.ravel())[y.size // 5])], [0, 1, 0.3], atol=0.03)
    assert nn.AlphaDropout(0.3).eval()(x) is x


@pytest.mark.parametrize(
    ("function", "shape", "axes"),
    [
        (nn.Dropout2D(), (8, 9, 2, 3), (0, 1)),
        (nn.Dropout3D(data_format="NDHWC"), (8, 2, 2, 3, 9), (0, 4)),
        (nn.FeatureAlphaDropout(), (8, 9, 3), (0, 1)),
        (F.dropout1d, (30, 3), (0,)),
    ],
)
def test_whole_channels_are_dropped(function, shape, axes):
    y = function(paddle.ones(shape)).numpy()
    assert tuple(axis for axis in range(y.ndim) if np.diff(y, axis=axis).any()) == axes


def test_attention_drops_weights_while_training():
    x = paddle.to_tensor(normal(2, 20, 2, 4))
    result, weights = (each.numpy() for each in F.flash_attention.flash_attention(x, x, x, 0.25, return_softmax=True))
    assert abs(np.mean(weights == 0) - 0.25) < 0.05
    assert_allclose(result, np.einsum("bhst,bthf->bshf", weights, x.numpy()), atol=1e-5)


@pytest.mark.parametrize(
    ("bounds", "options", "visible"),
    [
        ([[2], [2], [2]], {"causal": True}, [[1, 0, 0], [1, 1, 0], [0, 0, 0]]),
        ([[1, 2], [3, 3], [3, 3]], {"causal": True}, [[1, 0, 0], [0, 1, 0], [1, 1, 1]]),
        ([[2, 0], [3, 1], [3, 0]], {}, [[1, 0, 1], [1, 1, 1], [0, 1, 1]]),
        ([[1, 2, 0, 0], [3, 3, 0, 0], [3, 3, 1, 2]], {}, [[1, 1, 1], [0, 1, 0], [1, 1, 1]]),
        (None, {"window_size": (0, 1)}, [[1, 1, 0], [0, 1, 1], [0, 0, 1]]),
    ],
)
def test_flashmask_hides_ranges_of_rows(evaluate, bounds, options, visible):
    # Equal scores and one-hot values make the result the weights.
    values = paddle.to_tensor(np.repeat(np.eye(3, dtype="float32")[None, :, None], 2, 2))
    bounds = bounds and paddle.to_tensor([[bounds, bounds]], "int32")
    (weights,) = evaluate(F.flashmask_attention(paddle.zeros([1, 3, 4, 3]), values, values, bounds, **options))
    assert_allclose(weights[0, :, 3], visible / np.maximum(np.sum(visible, 1, keepdims=True), 1), rtol=1e-6)


def test_a_sample_of_classes_starts_with_those_present(evaluate):
    labels = paddle.to_tensor([7, 2, 7, 9])
    places, wide, _, narrow = evaluate(*F.class_center_sample(labels, 10, 6), *F.class_center_sample(labels, 10, 2))
    assert (places.tolist(), wide[:3].tolist(), narrow.tolist()) == ([1, 0, 1, 2], [2, 7, 9], [2, 7, 9])
    assert len(wide) == len(set(wide) & set(range(10))) == 6


def test_margin_cross_entropy_widens_the_angle_of_the_label():
    cosines = np.float32([[0.5, 1.0, -0.2], [0.1, 0.3, 0.6]])
    x = paddle.to_tensor(cosines, stop_gradient=False)
    loss = F.margin_cross_entropy(x, paddle.to_tensor([0, 2]), 1.5, 0.25, 0.1, 4.0, reduction=None)
    own = np.cos(1.5 * np.arccos([0.5, 0.6]) + 0.25) - 0.1
    cosines[[0, 1], [0, 2]] = own
    assert_allclose(loss.numpy()[:, 0], np.log(np.exp(4 * cosines).sum(1)) - 4 * own, rtol=1e-5)
    assert np.isfinite(paddle.grad(loss.sum(), x)[0].numpy()).all()


def test_a_logit_of_zero_and_a_variance_get_their_gradients():
    zero, one, variance = (paddle.to_tensor([value], stop_gradient=False) for value in (0.0, 1.0, 2.0))
    assert paddle.grad(F.binary_cross_entropy_with_logits(zero, one), zero)[0].item() == -0.5
    assert paddle.grad(F.gaussian_nll_loss(zero, one, variance), variance)[0].item() == 0.125


def ctc(logits, labels=(1, 2), steps=3, count=2):
    return F.ctc_loss(logits, paddle.to_tensor([labels], "int32"), paddle.to_tensor([steps]), paddle.to_tensor([count]))


def test_ctc_reads_no_padding():
    logits = normal(3, 1, 3)
    expected = ctc(paddle.to_tensor(logits), steps=2, count=1).item()
    logits[2] = np.nan
    x = paddle.to_tensor(logits, stop_gradient=False)
    loss = ctc(x, (1, -7), steps=2, count=1)
    assert loss.item() == expected and not paddle.grad(loss, x)[0].numpy()[2].any()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"steps": 4}, "logits_length"), ({"count": -1}, "labels_length"), ({"labels": (1, 3)}, "out of range")],
)
def test_ctc_refuses_what_is_out_of_range(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        ctc(paddle.ones([3, 1, 3]), **arguments)


def test_ctc_refuses_a_second_derivative():
    x = paddle.to_tensor(normal(3, 1, 3), stop_gradient=False)
    with pytest.raises(NotImplementedError, match="second derivative"):
        paddle.grad(paddle.grad(ctc(x), x, create_graph=True), x)


def test_adaptive_softmax_trains_its_tails_and_agrees_with_its_distribution():
    layer, x, labels = (
        nn.AdaptiveLogSoftmaxWithLoss(8, 9, [2, 5], div_value=2.0),
        paddle.to_tensor(normal(3, 8)),
        [8, 0, 6],
    )
    own, loss = layer(x, paddle.to_tensor(labels))
    logs = layer.log_prob(x).numpy()
    assert_allclose(np.exp(logs).sum(1), 1, rtol=1e-5)
    assert_allclose(own.numpy(), logs[range(3), labels], rtol=1e-5)
    assert layer.predict(x).tolist() == logs.argmax(1).tolist()
    loss.backward()
    assert [bool(each.grad.numpy().any()) for each in layer.parameters()] == [True, False, False, True, True]


def test_an_embedding_shortens_its_rows_in_both_modes(evaluate):
    table = nn.Embedding(3, 4, max_norm=1.0, sparse=True, weight_attr=nn.initializer.Constant(2.0))
    rows, weight = evaluate(table(paddle.to_tensor([2, 0, 2])), table.weight)
    assert_allclose([rows[:, 0], weight[:, 0]], [[0.5, 0.5, 0.5], [0.5, 2, 0.5]], rtol=1e-6)
    assert not table.weight.stop_gradient


WITH_UNKNOWN_SIZES = {
    "dice": lambda x, ids: F.dice_loss(x * x, ids[:, None]),
    "npair": lambda x, ids: F.npair_loss(x, x * 2, ids),
    "multi_margin": lambda x, ids: F.multi_margin_loss(x, ids),
    "multi_label_margin": lambda x, ids: F.multi_label_margin_loss(x, ids[:, None] - 1),
    "cosine": lambda x, ids: F.cosine_similarity(x, x[:1]),
    "pdist": lambda x, ids: F.pdist(x),
    "glu": lambda x, ids: F.glu(x),
    "adaptive": lambda x, ids: F.adaptive_log_softmax_with_loss(x, ids, x.T, [[x.T, x[:, :2]]], [2, 4])[0],
}


@pytest.mark.parametrize("name", WITH_UNKNOWN_SIZES)
def test_unknown_sizes_give_the_eager_result(name):
    function, feed = WITH_UNKNOWN_SIZES[name], {"x": normal(3, 4), "ids": np.array([3, 0, 1])}
    expected = function(*map(paddle.to_tensor, feed.values())).numpy()
    paddle.enable_static()
    result = function(paddle.static.data("x", [-1, -1]), paddle.static.data("ids", [-1], "int64"))
    assert_allclose(paddle.static.Executor().run(feed=feed, fetch_list=[result])[0], expected, rtol=1e-5)


def test_a_static_cache_continues_a_sequence_of_any_size(run):
    layer = nn.TransformerEncoderLayer(4, 2, 4, dropout=0.0)
    x = paddle.static.data("x", [-1, -1, 4])
    _, cache = layer(x[:, :-1], cache=layer.gen_cache(x))
    stepped, whole = run(layer(x[:, -1:], cache=cache)[0], layer(x)[:, -1:], x=normal(2, 3, 4))
    assert_allclose(stepped, whole, atol=1e-5)
