"""What holds for every optimizer, and where some do better than Paddle's. tests/parity compares their steps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import piragua as paddle
from piragua import _C_ops, _core, nn, optimizer, static
from piragua.incubate import LookAhead, ModelAverage

NAMES = [name for name in optimizer.__all__ if name not in ("Optimizer", "LBFGS", "lr")]


def parameter(shape=(2,), dtype="float32", name="w"):
    attr = paddle.ParamAttr(name=name, initializer=nn.initializer.Constant(1.0))
    return paddle.create_parameter(shape, dtype, attr=attr)


def descend(stepper, weight, steps):
    for step in steps:
        weight.grad = paddle.to_tensor(np.cos([step, 2 * step]), dtype=weight.dtype)
        stepper.step()
    return weight.numpy()


def as_arrays(state):
    return {key: saved.numpy() if isinstance(saved, paddle.Tensor) else saved for key, saved in state.items()}


@pytest.mark.parametrize("name", [*NAMES, "LookAhead"])
def test_a_resumed_run_equals_the_whole_one_and_new_rates_compile_nothing(name):
    def make(weight):
        if name == "LookAhead":
            return LookAhead(optimizer.Adam(0.1, parameters=[weight]), k=2)
        return getattr(optimizer, name)(0.1, parameters=[weight], **({"batch_num": 2} if name == "ASGD" else {}))

    weight, twin = parameter(), parameter()
    first, second = make(weight), make(twin)
    twin.set_value(descend(first, weight, range(3)))
    second.set_state_dict(as_arrays(first.state_dict()))
    compiled = _core.counters()["programs_compiled"]
    for each in (first, second):
        each.set_lr(0.03)
    assert_array_equal(descend(first, weight, range(3, 9)), descend(second, twin, range(3, 9)))
    assert _core.counters()["programs_compiled"] == compiled


@pytest.mark.parametrize("name", ["Momentum", "Lamb", "RAdam", "Rprop", "ASGD"])
def test_a_master_weight_takes_the_steps_of_a_half_parameter(name):
    half, single = parameter(dtype="bfloat16"), parameter()
    steppers = [getattr(optimizer, name)(1e-4, parameters=[weight]) for weight in (half, single)]
    steppers[0]._multi_precision = True
    for stepper, weight in zip(steppers, (half, single), strict=True):
        weight.grad = paddle.ones_like(weight)
        stepper.step()
    saved = steppers[0].state_dict()
    assert_array_equal(saved.pop("master_weights")["w"].numpy(), single.numpy())
    assert single.numpy().max() < 1 and half.tolist() == [1, 1]
    assert all(key.startswith("w_fp32_master_0_") for key in saved)


@pytest.mark.parametrize("name", ["NAdam", "ASGD"])
def test_parameters_may_be_0d_or_empty(name):
    weights = [parameter([], name="a"), parameter([0], name="b")]
    for weight in weights:
        weight.grad = paddle.ones_like(weight)
    getattr(optimizer, name)(0.1, parameters=weights).step()
    assert weights[0].item() < 1 and weights[1].shape == [0]


def test_checkpoints_of_a_later_optimizer_and_of_a_frozen_parameter_fit():
    weight = parameter()
    weight.stop_gradient = True
    stepper = optimizer.Momentum(parameters=[weight])
    stepper.set_state_dict({"w_velocity_3": np.array([1, 2], "float16")})
    assert stepper.state_dict()["w_velocity_0"].tolist() == [1, 2]


def test_momentum_rescales_the_gradient_but_not_the_decay(trainer):
    weights = [parameter([1])]
    stepper = optimizer.Momentum(0.5, parameters=weights, weight_decay=0.25, rescale_grad=0.125)
    assert trainer(weights, stepper).step([2])[0].item() == 0.75


def test_asgd_averages_the_last_gradients(trainer):
    weights = [parameter([1])]
    training = trainer(weights, optimizer.ASGD(1.0, 2, weights))
    assert [training.step([gradient])[0].item() for gradient in (2, 4, 8, 0)] == [-1, -4, -10, -14]


def test_nadam_counts_on_after_its_first_power_is_lost():
    weight, step = parameter(), 5000
    stepper = optimizer.NAdam(1.0, parameters=[weight])
    state = {"momentum_decay_pow": 0, "beta2_pow": 0.999 ** (step - 1), "mu_product": 0, "moment1": 0, "moment2": 1}
    stepper.set_state_dict({f"w_{kind}_0": np.full(2, value, "float32") for kind, value in state.items()})
    mu, next_mu = (0.9 * (1 - 0.96 ** (0.004 * t) / 2) for t in (step, step + 1))
    expected = 1 - (next_mu * 0.1 + 1 - mu) * np.sqrt(1 - 0.999**step)
    assert_allclose(descend(stepper, weight, [0]), expected, rtol=1e-4)


def test_a_flag_must_agree_with_its_tensor():
    with pytest.raises(ValueError, match="master_param"):
        _C_ops.sgd_(paddle.ones([2]), 0.1, paddle.ones([2]), None, True)


def test_lookahead_meets_the_slow_weights_every_k_steps(trainer):
    weights = [parameter([1])]
    training = trainer(weights, LookAhead(optimizer.SGD(1.0, weights), 0.5, 3))
    assert [training.step([1])[0].item() for _ in range(6)] == [0, -1, -1, -2, -3, -2.5]


def test_lookahead_reads_a_checkpoint_without_counts():
    stepper = LookAhead(optimizer.SGD(1.0, [parameter()]))
    stepper.set_state_dict({"w_slow_0": np.array([3, 4], "float32")})
    assert stepper.state_dict()["w_slow_0"].tolist() == [3, 4]


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: ModelAverage(1.0), -1),
        (lambda: static.ExponentialMovingAverage(0.5), -10 / 7),
        (lambda: static.ExponentialMovingAverage(0.5, paddle.full([1], 2, "int64")), -12 / 7),
    ],
)
def test_averages_stand_in_for_static_parameters(static_mode, make, expected):
    weight, executor = parameter([1]), static.Executor()
    optimizer.SGD(1.0).minimize(weight.sum())
    average = make()
    if isinstance(average, static.ExponentialMovingAverage):
        average.update()
    executor.run(static.default_startup_program())
    with average.apply(executor):
        assert weight.get_value().item() == 1
    for _ in range(3):
        executor.run()
    with average.apply(executor):
        assert weight.get_value().item() == pytest.approx(expected)
    assert weight.get_value().item() == -2


def lbfgs_on(loss_of, weight, **settings):
    stepper = optimizer.LBFGS(line_search_fn="strong_wolfe", parameters=[weight], **settings)

    def closure():
        stepper.clear_grad()
        loss = loss_of(weight)
        loss.backward()
        return loss

    return stepper, closure


def valley(w):
    return 10 * (w[1] - w[0] * w[0]) ** 2 + (w[0] + 1) ** 2


def test_lbfgs_resumes_and_finds_the_minimum():
    weight, twin = parameter(), parameter()
    (first, first_closure), (second, second_closure) = (lbfgs_on(valley, each, max_iter=5) for each in (weight, twin))
    first.step(first_closure)
    twin.set_value(weight.numpy())
    second.set_state_dict({"state": as_arrays(first.state_dict()["state"])})
    for _ in range(8):
        assert first.step(first_closure).item() == second.step(second_closure).item()
    assert_allclose(weight.numpy(), [-1, 1], atol=1e-3)


def test_lbfgs_backs_away_from_nan():
    weight = parameter()
    stepper, closure = lbfgs_on(lambda w: (4 * w - paddle.log(w)).sum(), weight, learning_rate=10)
    stepper.step(closure)
    assert_allclose(weight.numpy(), 0.25, atol=1e-3)


def test_lbfgs_leaves_the_parameters_if_a_trial_fails():
    def fragile(w):
        assert w.tolist() == [1, 1], "moved"
        return w.sum()

    weight = parameter()
    stepper, closure = lbfgs_on(fragile, weight)
    with pytest.raises(AssertionError, match="moved"):
        stepper.step(closure)
    assert weight.tolist() == [1, 1]
