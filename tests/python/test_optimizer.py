"""What all optimizers share, shown on SGD."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import piragua as paddle
from piragua import _core, nn, static
from piragua.optimizer import SGD, AdamW
from piragua.optimizer.lr import StepDecay


def parameter(**attr):
    attr = paddle.ParamAttr(initializer=nn.initializer.Constant(1.0), **attr)
    return paddle.create_parameter([1], "float32", attr=attr)


def test_sgd_with_weight_decay(trainer):
    parameters = [parameter()]
    assert trainer(parameters, SGD(0.5, parameters, weight_decay=0.25)).step([1])[0].item() == 0.375


def test_unlisted_and_frozen_parameters_stay(trainer):
    parameters = [parameter(), parameter(trainable=False), parameter()]
    results = trainer(parameters, SGD(0.5, parameters[:2])).step([1], [1], [1])
    assert [result.item() for result in results] == [0.5, 1, 1]


@pytest.mark.parametrize(("grouped", "expected"), [(False, -0.5), (True, 0.5)])
def test_the_factor_of_a_param_attr_applies_outside_groups(trainer, grouped, expected):
    parameters = [parameter(learning_rate=3.0)]
    optimizer = SGD(0.5, [{"params": parameters}] if grouped else parameters)
    assert trainer(parameters, optimizer).step([1])[0].item() == expected


def test_a_schedule_is_followed_without_compiling_again(trainer):
    parameters, schedule = [parameter()], StepDecay(1.0, step_size=2, gamma=0.5)
    optimizer = SGD(schedule, parameters)
    training, history, compiled = trainer(parameters, optimizer), [], []
    for _ in range(5):
        history.append(training.step([1])[0].item())
        compiled.append(_core.counters()["programs_compiled"])
        schedule.step()
    assert history == [0, -1, -1.5, -2, -2.25]
    assert compiled[1] == compiled[-1]
    assert optimizer.get_lr() == 0.25
    with pytest.raises(RuntimeError, match="LRScheduler"):
        optimizer.set_lr(0.1)


def test_set_lr_reaches_the_next_step(trainer):
    parameters = [parameter()]
    training = trainer(parameters, SGD(0.5, parameters))
    training.step([1])
    training.optimizer.set_lr(2.0)
    assert training.step([1])[0].item() == -1.5


def test_the_schedule_is_part_of_the_state():
    first, second = (SGD(StepDecay(1.0, 1, 0.5), [parameter()]) for _ in range(2))
    first._learning_rate.step(3)
    assert first.state_dict() == {"LR_Scheduler": {"last_epoch": 3, "last_lr": 0.125}}
    second.set_state_dict(first.state_dict())
    second._learning_rate.step()
    assert second.get_lr() == 0.0625


def test_eager_minimize_uses_the_existing_gradients():
    weight, unused = parameter(), parameter()
    optimizer, loss = SGD(0.25, [weight, unused]), (weight * 2).sum()
    loss.backward()
    ops, pairs = optimizer.minimize(loss)
    assert (ops, [value.name for value, _ in pairs], weight.item()) == ([], [weight.name], 0.5)
    optimizer.clear_gradients()
    assert (weight.grad.tolist(), unused.grad) == ([0], None)
    optimizer.clear_grad(set_to_zero=False)
    assert weight.grad is None


def test_a_refused_step_changes_no_parameter():
    plain, regularized = parameter(), parameter(regularizer=object())
    (plain + regularized).backward()
    with pytest.raises(TypeError, match="regularizer"):
        SGD(1.0, [plain, regularized]).step()
    assert plain.item() == 1


def test_static_state_is_initialised_by_the_given_startup_program(static_mode):
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup):
        weight = parameter(name="w")
        loss = weight.sum()
    optimizer, executor = AdamW(0.5, weight_decay=0.0), static.Executor()
    optimizer.minimize(loss, startup, parameters=["w"])
    executor.run(startup)
    saved = optimizer.state_dict()
    assert_allclose(executor.run(main, fetch_list=[weight])[0], [0.5], rtol=1e-4)
    assert_allclose(optimizer.state_dict()["w_moment1_0"].numpy(), [0.1], rtol=1e-6)
    optimizer.set_state_dict(saved)
    assert optimizer.state_dict()["w_moment1_0"].tolist() == [0]


def test_both_modes_train_a_network_alike():
    rng = np.random.default_rng(0)
    images, labels = rng.standard_normal([16, 1, 6, 6]).astype("float32"), rng.integers(0, 3, 16)

    def network():
        features = [nn.Conv2D(1, 4, 3, bias_attr=False), nn.BatchNorm2D(4), nn.ReLU(), nn.MaxPool2D(2)]
        return nn.Sequential(*features, nn.Flatten(), nn.Linear(16, 3))

    model, eager_losses = network(), []
    initial = {key: tensor.numpy() for key, tensor in model.state_dict().items()}
    optimizer = AdamW(0.05, parameters=model.parameters())
    for _ in range(20):
        loss = nn.functional.cross_entropy(model(paddle.to_tensor(images)), paddle.to_tensor(labels))
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        eager_losses.append(loss.item())

    paddle.enable_static()
    model, executor = network(), static.Executor()
    logits = model(static.data("images", [-1, 1, 6, 6]))
    loss = nn.functional.cross_entropy(logits, static.data("labels", [-1], "int64"))
    AdamW(0.05).minimize(loss)
    executor.run(static.default_startup_program())
    model.set_state_dict(initial)
    feed = {"images": images, "labels": labels}
    assert_allclose([executor.run(feed=feed, fetch_list=[loss])[0] for _ in range(20)], eager_losses, atol=1e-4)
    assert eager_losses[-1] < eager_losses[0] / 3
