import threading
import warnings

import numpy as np
import pytest

import piragua as paddle
from piragua import _core, amp, nn, static
from piragua.nn import functional as F

HALF, BRAIN, SINGLE = paddle.float16, paddle.bfloat16, paddle.float32


@pytest.fixture
def cpu_amp():
    paddle.set_flags({"FLAGS_enable_cpu_amp": True})
    with amp.auto_cast():  # a scaler looks at the dtype of the latest block
        pass
    yield
    paddle.set_flags({"FLAGS_enable_cpu_amp": False})


def test_eager_code_stays_in_float32_as_in_paddle():
    x, layer = paddle.randn([4, 4]), nn.Linear(4, 4)
    with pytest.warns(UserWarning, match="FLAGS_enable_cpu_amp") as caught, amp.auto_cast(level="O2"):
        assert (x @ x).dtype is SINGLE
        assert not paddle.is_autocast_enabled()
    assert caught[0].filename == __file__
    assert amp.decorate(layer, level="O2") is layer
    assert layer.weight.dtype is SINGLE
    with pytest.warns(UserWarning, match="no effect"):
        scaler = amp.GradScaler()
    assert scaler.scale(x) is x
    assert scaler.state_dict() == {}
    optimizer, before = paddle.optimizer.SGD(1.0, layer.parameters()), layer.bias.numpy()
    layer(x).sum().backward()
    scaler.step(optimizer)
    scaler.update()
    np.testing.assert_array_equal(layer.bias.numpy(), before - 4)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [HALF, HALF, SINGLE, SINGLE, SINGLE, SINGLE]),
        ({"level": "O2"}, [HALF, HALF, SINGLE, HALF, SINGLE, HALF]),
        ({"level": "O2", "use_promote": False, "dtype": BRAIN}, [BRAIN] * 6),
        ({"level": "OD"}, [HALF, *[SINGLE] * 5]),
        ({"level": "O0"}, [SINGLE] * 6),
        ({"custom_black_list": ["matmul_v2"]}, [SINGLE] * 6),
        ({"custom_white_list": {"elementwise_add", "reduce_sum"}}, [HALF, HALF, HALF, HALF, SINGLE, SINGLE]),
    ],
)
def test_levels_and_lists(cpu_amp, settings, expected):
    x = paddle.ones([4, 4])
    with amp.auto_cast(**settings):
        y = x @ x
        results = [y, F.relu(y), y + x, y.sum(), paddle.concat([y, x]), F.layer_norm(y, [4], x[0], x[1])]
    assert [each.dtype for each in results] == expected
    assert (x @ x).dtype is SINGLE


def test_writes_other_dtypes_and_other_threads_are_left_alone(cpu_amp):
    x, wide, seen = paddle.ones([4, 4]), paddle.ones([4, 4], "float64"), []
    with amp.auto_cast(level="O2", use_promote=False):
        x.add_(x)
        x[0] = 5.0
        assert (wide @ wide).dtype is paddle.float64
        thread = threading.Thread(target=lambda: seen.append((x @ x).dtype))
        thread.start()
        thread.join()
        with amp.auto_cast(False):
            seen.append((x @ x).dtype)
        assert paddle.get_autocast_dtype() == "float16"
        assert hash(_core.auto_cast_state()) != hash(None)
    assert seen == [SINGLE, SINGLE]
    assert x.dtype is SINGLE
    assert x[:2, 0].tolist() == [5, 2]


def test_bad_settings_are_named():
    for settings, message in [
        ({"level": "O3"}, "level"),
        ({"dtype": "float32"}, "dtype"),
        ({"custom_white_list": ["exp"], "custom_black_list": ["exp"]}, "exp"),
    ]:
        with pytest.raises(ValueError, match=message), amp.auto_cast(**settings):
            pass
    with pytest.raises(TypeError, match="custom_white_list"), amp.auto_cast(custom_white_list="exp"):
        pass
    assert _core.auto_cast_state() is None


def test_gradients_come_back_in_float32(cpu_amp):
    layer, x = nn.Linear(4, 4), paddle.randn([4, 4])
    (exact,) = paddle.grad(layer(x).square().mean(), layer.weight)
    with amp.auto_cast():
        loss = layer(x).square().mean()
    (rounded,) = paddle.grad(loss, layer.weight)
    assert rounded.dtype is SINGLE
    assert not np.array_equal(rounded, exact)
    np.testing.assert_allclose(rounded, exact, atol=5e-3)


def test_level_two_trains_halves_through_master_weights(cpu_amp):
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1D(4), nn.LayerNorm(4), nn.Linear(4, 4), nn.Linear(4, 4))
    optimizer = paddle.optimizer.AdamW(0.02, parameters=model.parameters())
    assert amp.decorate(model, optimizer, "O2", save_dtype="float32", excluded_layers=model[4]) == (model, optimizer)
    assert [layer.weight.dtype for layer in model] == [HALF, SINGLE, SINGLE, HALF, SINGLE]
    assert {member.dtype for member in model.state_dict().values()} == {SINGLE}
    scaler, x, losses = amp.GradScaler(init_loss_scaling=128), paddle.randn([4, 4]), []
    for _ in range(30):
        with amp.auto_cast(level="O2"):
            loss = F.mse_loss(model(x), x)
        scaler.scale(loss).backward()
        scaler.minimize(optimizer, loss)
        optimizer.clear_grad()
        losses.append(float(loss))
    assert losses[-1] < losses[0] / 3
    assert len(optimizer.state_dict()["master_weights"]) == 4


FACTORS = [1, 1, np.inf, 1, np.nan, np.inf, 1]
SCALER = {"init_loss_scaling": 8, "incr_every_n_steps": 2, "decr_every_n_nan_or_inf": 2}
# After each step: the scale, and the weight that every good step lowers by one.
HISTORY = [(8, -1), (16, -2), (16, -2), (16, -3), (16, -3), (8, -3), (8, -4)]


def zero_weight():
    return paddle.create_parameter([1], "float32", default_initializer=nn.initializer.Constant(0))


@pytest.mark.parametrize("is_traced", [False, True])
def test_scaler_skips_bad_steps_and_adapts(cpu_amp, is_traced):
    weight, scaler = zero_weight(), amp.GradScaler(**SCALER)
    optimizer = paddle.optimizer.SGD(1.0, [weight])

    def step(factor):
        scaler.scale((weight * factor).sum()).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()

    step = paddle.jit.to_static(step, full_graph=True) if is_traced else step
    history = []
    for factor in FACTORS:
        step(paddle.full([1], factor, "float32"))
        history.append((scaler.state_dict()["scale"].item(), weight.item()))
    assert history == HISTORY


def test_scaler_in_a_static_program(cpu_amp):
    paddle.enable_static()
    weight, scaler, executor = zero_weight(), amp.GradScaler(**SCALER), static.Executor()
    scaler.minimize(paddle.optimizer.SGD(1.0), scaler.scale((weight * static.data("factor", [1])).sum()))
    executor.run(static.default_startup_program())
    history = []
    for factor in FACTORS:
        (now,) = executor.run(feed={"factor": np.float32([factor])}, fetch_list=[weight])
        history.append((scaler.state_dict()["scale"].item(), now.item()))
    assert history == HISTORY


def test_scaler_resumes_and_refuses_a_second_unscaling(cpu_amp):
    weight, scaler = zero_weight(), amp.GradScaler(**SCALER)
    optimizer = paddle.optimizer.SGD(1.0, [weight])
    scaler.scale(weight.sum()).backward()
    scaler.unscale_(optimizer)
    assert weight.grad.item() == 1
    with pytest.raises(RuntimeError, match="unscale_"):
        scaler.unscale_(optimizer)
    scaler.step(optimizer)
    with pytest.raises(RuntimeError, match="step"):
        scaler.step(optimizer)
    scaler.update()
    resumed = amp.GradScaler()
    resumed.load_state_dict(scaler.state_dict())
    assert resumed.state_dict() == scaler.state_dict()
    assert resumed.state_dict()["incr_count"] == 1
    with pytest.raises(RuntimeError, match="lacks"):
        resumed.load_state_dict({})


def test_a_traced_function_follows_eager_mode():
    x = paddle.ones([4, 4])
    product = paddle.jit.to_static(lambda x: x @ x, full_graph=True)

    @paddle.jit.to_static(full_graph=True)
    def casting_inside(x):
        with amp.auto_cast():
            return x @ x

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert casting_inside(x).dtype is SINGLE
    assert product(x).dtype is SINGLE
    paddle.set_flags({"FLAGS_enable_cpu_amp": True})
    try:
        with amp.auto_cast():
            assert product(x).dtype is HALF
        assert casting_inside(x).dtype is HALF
    finally:
        paddle.set_flags({"FLAGS_enable_cpu_amp": False})
    assert product(x).dtype is SINGLE


def test_check_numerics(capsys):
    debugging = amp.debugging
    counts, values = debugging.check_numerics(paddle.to_tensor([1.0, 0.0, 2.0]), "op", "x")
    assert (counts.tolist(), values.tolist()) == ([0, 0, 1], [2, 0, 1])
    broken = paddle.to_tensor([1.0, np.nan, np.inf])
    assert debugging.check_numerics(broken, "op", "x", debugging.DebugMode.CHECK_NAN_INF)[0].tolist() == [1, 1, 0]
    assert "num_nan=1" in capsys.readouterr().out

    class Logarithm(nn.Layer):
        @debugging.check_layer_numerics
        def forward(self, x):
            return x.log()

    with pytest.raises(RuntimeError, match=r"Logarithm\.forward, tensor=output 0"):
        Logarithm()(paddle.zeros([3]))
