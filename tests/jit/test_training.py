import copy
import gc

import numpy as np
import pytest

import piragua as paddle
import piragua.nn.functional as F
from jit.comparing import assert_same, tensor
from piragua import _core
from piragua.jit import to_static
from piragua.static import InputSpec


def batches(count, size=8):
    rng = np.random.default_rng(0)
    return [(tensor(rng.normal(size=(size, 4))), tensor(rng.normal(size=(size, 2)))) for _ in range(count)]


def network():
    return paddle.nn.Sequential(
        paddle.nn.Linear(4, 6, bias_attr=False), paddle.nn.BatchNorm1D(6), paddle.nn.Tanh(), paddle.nn.Linear(6, 2)
    )


def test_several_calls_before_one_backward():
    eager = network()
    compiled = to_static(copy.deepcopy(eager), full_graph=True)
    for model in (eager, compiled):
        sum(F.mse_loss(model(x), y) for x, y in batches(3)).backward()
    assert_same([p.grad for p in compiled.parameters()], [p.grad for p in eager.parameters()])
    assert_same(compiled.buffers() + compiled.parameters(), eager.buffers() + eager.parameters())


def test_backward_does_not_repeat_the_products_and_differentiates_again():
    def function(x, w):
        for _ in range(3):
            x = paddle.tanh(x @ w)
        return x.sum()

    def derivatives(function):
        x, w = (tensor(np.arange(4).reshape(2, 2) / divisor, stop_gradient=False) for divisor in (3, -5))
        (first,) = paddle.grad(function(x, w), w, create_graph=True)
        return first, paddle.grad((first**2).sum(), [x, w])

    def launches_of_backward(function):
        loss = function(tensor(np.ones((8, 8)), stop_gradient=False), tensor(np.eye(8)))
        before = _core.counters()["kernels_launched"]
        loss.backward()
        return _core.counters()["kernels_launched"] - before

    compiled = to_static(function, full_graph=True)
    assert_same(derivatives(compiled), derivatives(function))
    assert launches_of_backward(compiled) <= launches_of_backward(function)


def test_gradients_of_any_order():
    def power(x):
        y = x
        while y < 100:
            y = y * x
        return y

    x = tensor(3.0, stop_gradient=False)
    derivatives = [to_static(power, full_graph=True)(x)]
    for _ in range(3):
        derivatives += paddle.grad(derivatives[-1], x, create_graph=True)
    assert [float(each) for each in derivatives] == [243, 405, 540, 540]


def test_dropout_draws_anew_and_backward_has_the_same_mask():
    drop, x = to_static(paddle.nn.Dropout(0.5)), tensor(np.ones(200), stop_gradient=False)
    first, second = drop(x), drop(x)
    assert not paddle.equal_all(first, second)
    assert_same(paddle.grad(first, x)[0], first)
    assert_same(drop.eval()(x), x)


def test_arguments_and_parameters_are_updated_in_place():
    layer = paddle.nn.Linear(2, 2)

    @to_static(full_graph=True)
    def update(x):
        x[0].scale_(2.0)
        layer.bias.data.add_(x[0])
        return x

    x = tensor([[1.0, 2.0], [3.0, 4.0]])
    view = x[0]
    assert update(update(x)) is x
    assert_same([view, layer.bias.detach()], [tensor([4.0, 8.0]), tensor([6.0, 12.0])])


def test_an_argument_takes_the_history_of_what_is_written_into_it():
    @to_static(full_graph=True)
    def fill(out, x):
        if x.sum() > 0:
            out[0] = x[0] * x[1]

    out, x = paddle.zeros([2]), tensor([2.0, 3.0], stop_gradient=False)
    fill(out, x)
    assert_same([out, *paddle.grad(out, x)], [tensor([6, 0]), tensor([3, 2])])


def test_arguments_that_share_storage_run_eagerly():
    @to_static
    def function(a, b):
        a.add_(b)
        return b * 1

    x = tensor([1.0])
    assert float(function(x.clone(), x)) == 1
    with pytest.warns(UserWarning, match="shares its storage"):
        assert float(function(x, x)) == 2


def test_a_gradient_is_taken_at_the_current_contents():
    def function(x):
        y = x * 2
        y.multiply_(x)
        z = x.detach()
        z.stop_gradient = False
        return paddle.grad((y * y * z).sum(), [y, z, x])

    x = tensor([1.0, 3.0], stop_gradient=False)
    assert_same(to_static(function, full_graph=True)(x), function(x))


def train(model, make_optimizer, wrap, steps=6):
    schedule = paddle.optimizer.lr.StepDecay(0.05, 2, 0.5)
    clip = paddle.nn.ClipGradByGlobalNorm(0.3)
    optimizer = make_optimizer(learning_rate=schedule, parameters=model.parameters(), grad_clip=clip)

    @wrap
    def step(x, y):
        loss = F.mse_loss(model(x), y)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        schedule.step()
        return loss.item()

    losses, compiled = [], []
    for x, y in batches(steps):
        losses.append(step(x, y))
        compiled.append(_core.counters()["programs_compiled"])
    return [losses, model.buffers(), model.parameters(), [p.grad for p in model.parameters()]], compiled


@pytest.mark.parametrize("name", ["AdamW", "Momentum", "RMSProp"])
def test_a_whole_step_is_one_program(name):
    model = network()
    expected, _ = train(copy.deepcopy(model), getattr(paddle.optimizer, name), lambda step: step)
    before = _core.counters()["programs_compiled"]
    found, compiled = train(model, getattr(paddle.optimizer, name), to_static(full_graph=True))
    assert_same(found, expected)
    assert compiled == [before + 1] * 6


def test_gradients_accumulate_across_calls_and_two_steps_may_share_a_call():
    def run(wrap, model):
        optimizer = paddle.optimizer.SGD(0.1, model.parameters())

        @wrap
        def step(x, y, updates):
            F.mse_loss(model(x), y).backward()
            for _ in range(updates):
                paddle.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                optimizer.step()
                model.clear_gradients(set_to_zero=False)
                loss = F.mse_loss(model(x), -y)
                loss.backward()
                optimizer.minimize(loss)

        for index, (x, y) in enumerate(batches(4)):
            optimizer.set_lr(0.1 / (index + 1))
            step(x, y, index % 2)
        return model.parameters(), [p.grad for p in model.parameters()]

    model = paddle.nn.Linear(4, 2)
    assert_same(run(to_static(full_graph=True), copy.deepcopy(model)), run(lambda step: step, model))


def test_a_tensor_may_decide_whether_to_step():
    def run(wrap, model):
        optimizer = paddle.optimizer.SGD(0.1, model.parameters())

        @wrap
        def step(x, y, index):
            F.mse_loss(model(x), y).backward()
            if index % 2 == 1:
                optimizer.step()
                optimizer.clear_grad()

        for index, (x, y) in enumerate(batches(5)):
            step(x, y, paddle.to_tensor(index))
        return model.parameters(), [p.grad for p in model.parameters()]

    model = paddle.nn.Linear(4, 2)
    assert_same(run(to_static(full_graph=True), copy.deepcopy(model)), run(lambda step: step, model))


def test_a_scaled_half_precision_step_skips_an_overflow():
    def run(wrap, model):
        optimizer = paddle.optimizer.SGD(0.1, model.parameters(), grad_clip=paddle.nn.ClipGradByGlobalNorm(1.0))
        scaler = paddle.amp.GradScaler(init_loss_scaling=2.0**17, decr_every_n_nan_or_inf=1)

        @wrap
        def step(x):
            with paddle.amp.auto_cast(dtype="float16"):
                loss = model(x).astype("float32").mean()
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            optimizer.clear_grad()
            return loss.item()

        losses = [step(paddle.ones([2, 4])) for _ in range(4)]
        assert getattr(step, "trace_count", 1) == 1
        return losses

    model = paddle.nn.Linear(4, 2)
    paddle.set_flags({"FLAGS_enable_cpu_amp": True})
    try:
        losses = run(to_static(full_graph=True), copy.deepcopy(model))
        assert_same(losses, run(lambda step: step, model), tolerance=1e-3)
    finally:
        paddle.set_flags({"FLAGS_enable_cpu_amp": False})
    assert losses[0] == losses[1] > losses[3]


def test_a_step_takes_any_batch_size_and_a_failed_one_changes_nothing():
    model = paddle.nn.Sequential(paddle.nn.Embedding(5, 4), paddle.nn.Dropout(0.1))
    optimizer = paddle.optimizer.Adam(0.1, parameters=model.parameters())

    @to_static(input_spec=[InputSpec([None], "int64")], full_graph=True)
    def step(ids):
        optimizer.clear_grad()
        (model(ids) ** 2).mean().backward()
        optimizer.step()

    step(paddle.to_tensor([0, 1, 2]))
    before = _core.counters()["programs_compiled"]
    step(paddle.to_tensor([0, 1, 2, 3, 4]))
    assert (_core.counters()["programs_compiled"], step.trace_count) == (before, 1)
    weights = model[0].weight.numpy()
    with pytest.raises((ValueError, IndexError)):
        step(paddle.to_tensor([0, 7]))
    np.testing.assert_array_equal(model[0].weight.numpy(), weights)


@pytest.mark.parametrize("wrap", [lambda step: step, to_static], ids=["eager", "to_static"])
def test_memory_is_flat(wrap):
    model, ((x, y),) = network(), batches(1)
    optimizer = paddle.optimizer.AdamW(parameters=model.parameters())

    @wrap
    def step(x, y):
        loss = F.mse_loss(model(x), y)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    def usage_after(steps):
        for _ in range(steps):
            step(x, y)
        gc.collect()
        return _core.counters()["bytes_in_use"], len(gc.get_objects())

    usage_after(5)
    (first_bytes, first_objects), (last_bytes, last_objects) = usage_after(5), usage_after(500)
    assert last_bytes == first_bytes
    assert last_objects <= first_objects + 5


def test_copy_takes_its_keywords_in_a_trace():
    compiled = paddle.jit.to_static(lambda x, y: x.copy_(other=y, non_blocking=True) + 1, full_graph=True)
    x = paddle.zeros([2])
    assert (compiled(x, paddle.ones([2])).tolist(), x.tolist()) == ([2, 2], [1, 1])
