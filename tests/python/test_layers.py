import math

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose

import piragua as paddle
from piragua import nn
from piragua.nn.initializer import Assign


def random(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype("float32")


def close(actual, expected):
    assert actual.shape == np.shape(expected)
    assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)


def log_softmax(x, axis=-1):
    return x - np.log(np.exp(x).sum(axis, keepdims=True))


ACTIVATIONS = [
    (nn.ReLU, (), lambda x: np.maximum(x, 0)),
    (nn.ReLU6, (), lambda x: x.clip(0, 6)),
    (nn.LeakyReLU, (0.2,), lambda x: np.where(x > 0, x, 0.2 * x)),
    (nn.GELU, (), lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2),
    (nn.GELU, (True,), lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2),
    (nn.Silu, (), lambda x: x / (1 + np.exp(-x))),
    (nn.Tanh, (), np.tanh),
    (nn.Sigmoid, (), lambda x: 1 / (1 + np.exp(-x))),
    (nn.Softmax, (0,), lambda x: np.exp(log_softmax(x, 0))),
    (nn.LogSoftmax, (), log_softmax),
    (nn.Hardshrink, (1.5,), lambda x: x * (abs(x) > 1.5)),
    (nn.Softshrink, (1.5,), lambda x: x - x.clip(-1.5, 1.5)),
    (nn.Hardtanh, (-2.0, 0.5), lambda x: x.clip(-2, 0.5)),
    (nn.Hardsigmoid, (), lambda x: (x / 6 + 0.5).clip(0, 1)),
    (nn.Hardswish, (), lambda x: x * (x + 3).clip(0, 6) / 6),
    (nn.Softplus, (2, 3), lambda x: np.where(2 * x > 3, x, np.log1p(np.exp(2 * x)) / 2)),
    (nn.Softsign, (), lambda x: x / (1 + abs(x))),
]


@pytest.mark.parametrize(("layer", "settings", "reference"), ACTIVATIONS)
def test_activation(evaluate, layer, settings, reference):
    x = np.array([[-7, -2.5, -1, 0], [0.3, 1.6, 4, 7]], "float32")
    close(evaluate(layer(*settings)(paddle.to_tensor(x)))[0], reference(x))


def test_linear(evaluate):
    x, weight, bias = random(2, 5, 3), random(3, 4), random(4)
    close(evaluate(nn.Linear(3, 4, Assign(weight), Assign(bias))(paddle.to_tensor(x)))[0], x @ weight + bias)


def test_conv2d(evaluate):
    x, weight, bias = random(2, 4, 7, 6), random(6, 2, 3, 2), random(6)
    layer = nn.Conv2D(4, 6, (3, 2), (2, 1), 1, (1, 2), 2, weight_attr=Assign(weight), bias_attr=Assign(bias))
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]).reshape(2, 2, 2, 9, 8)
    windows = sliding_window_view(padded, (3, 3), axis=(3, 4))[:, :, :, ::2, :, :, ::2]
    expected = np.einsum("ngchwij,gocij->ngohw", windows, weight.reshape(2, 3, 2, 3, 2)).reshape(2, 6, 4, 6)
    close(evaluate(layer(paddle.to_tensor(x)))[0], expected + bias[:, None, None])


@pytest.mark.parametrize(("mode", "in_numpy"), [("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")])
def test_conv2d_padding_modes(evaluate, mode, in_numpy):
    x = random(1, 1, 3, 4)
    layer = nn.Conv2D(1, 1, 1, padding=2, padding_mode=mode, weight_attr=Assign([[[[1.0]]]]))
    close(evaluate(layer(paddle.to_tensor(x)))[0], np.pad(x, [(0, 0), (0, 0), (2, 2), (2, 2)], in_numpy))


def test_pooling_and_flattening(evaluate):
    x = random(2, 3, 4, 6)
    layers = [nn.MaxPool2D(2), nn.AvgPool2D(2), nn.AdaptiveAvgPool2D(1), nn.Flatten()]
    blocks = x.reshape(2, 3, 2, 2, 3, 2)
    expected = [blocks.max((3, 5)), blocks.mean((3, 5)), x.mean((2, 3), keepdims=True), x.reshape(2, 72)]
    for actual, wanted in zip(evaluate(*(layer(paddle.to_tensor(x)) for layer in layers)), expected, strict=True):
        close(actual, wanted)


@pytest.mark.parametrize(
    ("layer", "data_format", "shape", "axes"),
    [
        (nn.BatchNorm1D, "NCL", (5, 3), (0,)),
        (nn.BatchNorm1D, "NLC", (4, 2, 3), (0, 1)),
        (nn.BatchNorm2D, "NCHW", (2, 3, 4, 2), (0, 2, 3)),
        (nn.BatchNorm2D, "NHWC", (2, 4, 2, 3), (0, 1, 2)),
    ],
)
def test_batch_norm_trains_on_the_batch_and_then_uses_its_statistics(evaluate, layer, data_format, shape, axes):
    x = random(*shape) * 2 + 1
    norm = layer(3, momentum=0.75, data_format=data_format)
    trained = norm(paddle.to_tensor(x))
    norm.eval()
    trained, inferred, kept_mean = evaluate(trained, norm(paddle.to_tensor(x)), norm._mean)
    mean, variance = x.mean(axes, keepdims=True), x.var(axes, keepdims=True)
    close(trained, (x - mean) / np.sqrt(variance + 1e-5))
    close(kept_mean, 0.25 * mean.ravel())
    close(inferred, (x - 0.25 * mean) / np.sqrt(0.75 + 0.25 * variance + 1e-5))


def test_layer_norm(evaluate):
    x, weight = random(4, 2, 3), random(6)
    out = nn.LayerNorm([2, 3], 1e-3, weight_attr=Assign(weight))(paddle.to_tensor(x))
    normalised = (x - x.mean((1, 2), keepdims=True)) / np.sqrt(x.var((1, 2), keepdims=True) + 1e-3)
    close(evaluate(out)[0], normalised * weight.reshape(2, 3))


def test_embedding(evaluate):
    table = random(4, 2)
    out = nn.Embedding(4, 2, padding_idx=-1, weight_attr=Assign(table))(paddle.to_tensor([[2, 3], [0, 2]]))
    close(evaluate(out)[0], [[table[2], [0, 0]], [table[0], table[2]]])


def test_dropout_acts_only_in_training(evaluate):
    layer, x = nn.Dropout(0.75), paddle.ones([4000])
    dropped = layer(x)
    layer.eval()
    dropped, kept = evaluate(dropped, layer(x))
    assert set(dropped) == {0, 4} and set(kept) == {1}
    assert abs((dropped == 0).mean() - 0.75) < 0.04


def test_losses(evaluate):
    x, target, label = random(3, 4), random(4, 3).T.copy(), np.array([1, 0, 3])
    prediction = paddle.to_tensor(x)
    squared, absolute, entropy = evaluate(
        nn.MSELoss()(prediction, paddle.to_tensor(target)),
        nn.L1Loss("sum")(prediction, paddle.to_tensor(target)),
        nn.CrossEntropyLoss(ignore_index=0)(prediction, paddle.to_tensor(label)),
    )
    close(squared, ((x - target) ** 2).mean())
    close(absolute, abs(x - target).sum())
    close(entropy, -log_softmax(x)[[0, 2], [1, 3]].mean())


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Conv2D(3, 4, 3, groups=2),
        lambda: nn.Conv2D(1, 1, 3, padding_mode="mirror"),
        lambda: nn.Embedding(3, 2, padding_idx=3),
        lambda: nn.MSELoss("median"),
        lambda: nn.BatchNorm2D(3)(paddle.ones([2, 3])),
    ],
)
def test_bad_settings(make):
    with pytest.raises(ValueError):
        make()


def test_a_transformer_layer_takes_an_empty_batch(evaluate):
    layer = paddle.nn.TransformerEncoderLayer(4, 2, 8, dropout=0)
    assert evaluate(layer(paddle.zeros([0, 3, 4])))[0].shape == (0, 3, 4)
