import gc

import numpy as np
import pytest

import piragua as paddle
from piragua import _core, nn
from piragua.distributed import fleet
from piragua.distributed.fleet.utils import recompute


def block(width=8):
    return nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Dropout(0.5), nn.Linear(width, width), nn.Tanh())


def plainly(function, *args, **kwargs):
    return function(*args, **kwargs)


def outcome(run, model, x):
    """The gradients, and the next random number."""
    paddle.seed(3)
    np.random.seed(3)
    gradients = paddle.grad(run(x).sum(), model.parameters())
    return [*(each.numpy() for each in gradients), paddle.rand([]).item(), np.random.rand()]


@pytest.mark.parametrize("casts", [False, True])
def test_gradients_and_draws_are_those_of_a_plain_call(casts):
    model, x = block(), paddle.randn([4, 8])

    def forward(call, x):
        with paddle.amp.auto_cast(casts):
            return call(lambda pair, *, shift: call(model, pair[0] + shift) * np.random.rand(), [x, None], shift=1)

    paddle.set_flags({"FLAGS_enable_cpu_amp": casts})
    try:
        found, expected = (outcome(lambda x, call=call: forward(call, x), model, x) for call in (recompute, plainly))
    finally:
        paddle.set_flags({"FLAGS_enable_cpu_amp": False})
    np.testing.assert_equal(found, expected)


def test_sequential_runs_all_but_the_last_segment_twice():
    model, x, calls = nn.Sequential(block(), block(), block()), paddle.randn([4, 8]), []
    expected = outcome(model, model, x)
    for index, part in enumerate(model):
        part.register_forward_pre_hook(lambda *_, index=index: calls.append(index))
    found = outcome(lambda x: fleet.recompute_sequential({"segments": 3}, model, x), model, x)
    np.testing.assert_equal(found, expected)
    assert calls == [0, 1, 2, 1, 0]
    with pytest.raises(ValueError, match="4 segments"):
        fleet.recompute_sequential({"segments": 4}, model, x)


def test_second_derivatives_and_gradients_taken_inside():
    x = paddle.to_tensor([0.5, 1.0], stop_gradient=False)
    (first,) = paddle.grad(recompute(lambda x: x.sin() * 2, x), x, create_graph=True)
    np.testing.assert_allclose(paddle.grad(first, x)[0], -2 * np.sin([0.5, 1]), rtol=1e-6)
    slope = recompute(lambda x: paddle.grad(x.sin(), x, create_graph=True)[0], x)
    np.testing.assert_allclose(paddle.grad(slope, x)[0], -np.sin([0.5, 1]), rtol=1e-6)


def test_it_saves_memory_and_leaves_none_behind():
    blocks, x = [block(64) for _ in range(12)], paddle.randn([512, 64])

    def peak_of(call):
        _core.reset_peak_bytes()
        before, y = _core.counters()["bytes_in_use"], x
        for each in blocks:
            y = call(each, y)
        y.sum().backward()
        return _core.counters()["peak_bytes"] - before

    plain = peak_of(plainly)
    gc.collect()
    gc.disable()
    try:
        held = _core.counters()["bytes_in_use"]
        assert peak_of(recompute) < plain / 2
        assert _core.counters()["bytes_in_use"] == held
    finally:
        gc.enable()


def test_what_cannot_be_repeated_is_an_error():
    layer, x = block(), paddle.randn([4, 8])
    y = recompute(layer, x)
    x.add_(x)
    with pytest.raises(RuntimeError, match="argument was changed in place"):
        y.backward()
    functions = iter([layer, layer[0]])
    with pytest.raises(RuntimeError, match="other ops"):
        recompute(lambda x: next(functions)(x), x).backward()


def test_in_a_traced_function():
    layer, x = nn.Linear(8, 8), paddle.randn([4, 8])
    traced = paddle.jit.to_static(lambda x: recompute(layer, x), full_graph=True)
    np.testing.assert_allclose(outcome(traced, layer, x)[0], outcome(layer, layer, x)[0], rtol=1e-5, atol=1e-6)
