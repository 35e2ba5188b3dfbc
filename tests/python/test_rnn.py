import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import piragua as paddle
from piragua import nn
from piragua.utils import flatten


def normal(*shape, seed=0):
    return paddle.to_tensor(np.random.default_rng(seed).standard_normal(shape).astype("float32"))


def gradients(loss, sources):
    return (paddle.grad if paddle.in_dynamic_mode() else paddle.static.gradients)([loss], sources)


@pytest.mark.parametrize("layer_class", [nn.LSTM, nn.GRU, nn.SimpleRNN])
def test_the_op_agrees_with_its_cells(evaluate, layer_class):
    layer, x, lengths = layer_class(3, 4, direction="bidirect"), normal(3, 5, 3), paddle.to_tensor([5, 2, 0])
    x.stop_gradient = False
    is_real = (paddle.arange(5) < lengths.unsqueeze(1)).astype("float32").unsqueeze(2)
    found = []
    for outputs, states in (layer(x, None, lengths), layer[0](x, None, lengths)):
        loss = paddle.sin(outputs * is_real).sum() + sum(paddle.cos(state).sum() for state in flatten(states))
        found += [outputs * is_real, loss, *gradients(loss, [x, *layer.parameters()])]
    arrays = evaluate(*found)
    for by_op, by_cells in zip(arrays[: len(found) // 2], arrays[len(found) // 2 :], strict=True):
        assert_allclose(by_op, by_cells, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("proj_size", [0, 2])
def test_a_length_past_the_end_is_named(evaluate, proj_size):
    with pytest.raises(ValueError, match="sequence_length.* 4"):
        evaluate(nn.LSTM(3, 4, proj_size=proj_size)(normal(2, 3, 3), None, paddle.to_tensor([4, 2]))[0])


def test_nan_in_the_padding_reaches_nothing():
    layer, x = nn.GRU(2, 3), normal(2, 3, 2)
    x[1, 1:] = float("nan")
    outputs, state = layer(x, None, paddle.to_tensor([3, 1], "int32"))
    assert_array_equal(outputs[1, 1:].numpy(), 0)
    assert all(np.isfinite(each.numpy()).all() for each in [state, *gradients(outputs.sum(), layer.parameters())])


def test_dropout_acts_between_layers_in_training_only():
    layer, x = nn.SimpleRNN(2, 50, 2, dropout=0.25), normal(8, 10, 2)
    assert not np.allclose(layer(x)[0].numpy(), layer(x)[0].numpy())
    arguments = (x, [paddle.zeros([2, 10, 50])], layer._weight_list(), None, None, 0.25, False, 2, 50, 2, "RNN_TANH")
    first, second = (paddle._C_ops.rnn(*arguments, 7)[1].numpy() for _ in range(2))
    assert_array_equal(first, second)
    assert first.mean() == pytest.approx(0.75, abs=0.03)
    layer.eval()
    assert_array_equal(layer(x)[0].numpy(), layer(x)[0].numpy())


def test_one_program_serves_every_length_and_batch(static_mode):
    x, layer = paddle.static.data("x", [-1, -1, 3]), nn.LSTM(3, 4, 2, proj_size=2)
    fetches, executor = flatten(layer(x)), paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())

    def shapes(batch, steps):
        return [each.shape for each in executor.run(feed={"x": np.ones((batch, steps, 3), "f")}, fetch_list=fetches)]

    assert shapes(5, 7) == [(5, 7, 2), (2, 5, 2), (2, 5, 4)]
    compiled = paddle._core.counters()["programs_compiled"]
    assert shapes(3, 0) == [(3, 0, 2), (2, 3, 2), (2, 3, 4)]
    assert paddle._core.counters()["programs_compiled"] == compiled


class Tally(nn.RNNCellBase):
    """Nests its inputs, states and outputs."""

    @property
    def state_shape(self):
        return {"sum": [1], "peak": [1]}

    def forward(self, inputs, states, weight):
        value = inputs[0] * weight + inputs[1]
        states = {"sum": states["sum"] + value, "peak": paddle.maximum(states["peak"], value)}
        return (states["sum"], value > 2), states


def test_a_users_cell_may_nest_everything(evaluate):
    values = paddle.to_tensor([[[1.0], [2.0], [0.0]]])
    (sums, is_large), states = nn.RNN(Tally(), is_reverse=True)([values, values], weight=0.5)
    found = evaluate(sums, is_large, states["sum"], states["peak"])
    assert [each.ravel().tolist() for each in found] == [[4.5, 3, 0], [False, True, False], [4.5], [3]]


def test_weights_have_paddles_two_names():
    layer = nn.LSTM(3, 4, 2, "bidirect")
    assert layer.weight_hh_l1_reverse is layer[1].cell_bw.weight_hh
    assert len(layer.parameters()) == 16


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.LSTM(3, 0), "hidden_size"),
        (lambda: nn.LSTM(3, 4, proj_size=4), "proj_size"),
        (lambda: nn.GRU(3, 4, direction="backward"), "direction"),
        (lambda: nn.SimpleRNN(3, 4, activation="gelu"), "activation"),
        (lambda: nn.GRU(3, 4)(normal(2, 3)), "3 axes"),
        (lambda: nn.GRU(3, 4)(normal(2, 3, 5)), "x has the wrong shape"),
        (lambda: nn.GRU(3, 4)(normal(2, 3, 3), normal(1, 3, 4)), "initial state has the wrong shape"),
        (lambda: nn.LSTM(3, 4)(normal(2, 3, 3), normal(1, 2, 4)), "2 states"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
