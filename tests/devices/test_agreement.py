"""The same programs give the same results on the CPU and on a device."""

import os
import re
import subprocess
import sys
import warnings

import numpy as np
import pytest

import piragua as paddle
from examples import digits
from ops.table import ROWS
from piragua import inference, static
from piragua.testing import check_op

NUMBERS = np.random.default_rng(0).uniform(-1, 1, (4, 3)).astype("float32")
SLICE = ["add", "softmax", "matmul", "cumsum", "gather", "cholesky"]

on_request = pytest.mark.skipif(not os.environ.get("PIRAGUA_DEVICE"), reason="./dev test --device runs it")


def fetch(fetches, **feed):
    return static.Executor().run(feed=feed, fetch_list=fetches, return_numpy=False)


def parameter(array):
    return paddle.nn.Parameter(paddle.to_tensor(array))


@pytest.mark.parametrize("op", SLICE)
def test_a_row_of_the_op_table(op, place):
    paddle.set_device(place)
    launches = place._device.counters()["launches"]
    check_op(next(row for row in ROWS if row.name.split()[0] == op))
    assert place._device.counters()["launches"] > launches


def test_a_loop_with_a_branch_and_its_gradient(agree):
    def program():
        x = static.data("x", [4, 3])
        x.stop_gradient = False

        def body(count, y):
            return [count + 1, static.nn.cond(count == 1, lambda: y * x, lambda: y + y)]

        _, y = static.nn.while_loop(lambda count, _: count < 3, body, [paddle.zeros([], "int64"), x])
        return fetch([y, *static.gradients(y, x)], x=NUMBERS)

    paddle.enable_static()
    y, gradient = agree(program)
    np.testing.assert_allclose([y, gradient], [4 * NUMBERS**2, 8 * NUMBERS], rtol=1e-6)


def test_a_recurrent_layer_and_its_gradient(agree):
    def program():
        layer = paddle.nn.SimpleRNN(3, 2)
        outputs, _ = layer(static.data("x", [1, 4, 3]))
        gradients = static.gradients(outputs, layer.parameters()[1])
        rng = np.random.default_rng(1)
        for each in layer.parameters():
            each.set_value(rng.uniform(-1, 1, each.shape).astype("float32"))
        return fetch([outputs, *gradients], x=NUMBERS[None])

    paddle.enable_static()
    assert all(np.abs(result).min() > 0 for result in agree(program))


def test_adamw_with_lr_ratio_and_tensor_betas(agree):
    def train():
        slow, quick = parameter(NUMBERS), parameter(NUMBERS)
        betas = paddle.to_tensor([0.8]), paddle.to_tensor([0.9])
        optimizer = paddle.optimizer.AdamW(
            0.1, *betas, parameters=[slow, quick], weight_decay=0.0, lr_ratio=lambda p: 0.5 if p is slow else 1.0
        )
        for step in range(3):
            slow.grad = quick.grad = paddle.to_tensor(NUMBERS + step)
            optimizer.step()
        return [slow, quick, *optimizer.state_dict().values()]

    slow, quick, *_ = agree(train)
    np.testing.assert_allclose(2 * (slow - NUMBERS), quick - NUMBERS, atol=1e-6)
    assert np.abs(quick - NUMBERS).max() > 0.2


def test_an_optimizers_state_follows_a_layer_that_moves(place):
    def train(places):
        layer = paddle.nn.ParameterList([parameter(NUMBERS)])
        optimizer = paddle.optimizer.Momentum(0.1, parameters=layer.parameters())
        for where in places:
            layer.to(where)[0].grad = paddle.to_tensor(NUMBERS)
            optimizer.step()
        return layer[0].numpy()

    np.testing.assert_allclose(train(["cpu", place, "cpu"]), train(["cpu"] * 3), rtol=1e-6)


def test_a_traced_function_runs_where_its_arguments_are(place):
    @paddle.jit.to_static(full_graph=True)
    def doubled(x):
        return (x + x).to(x.place) + paddle.ones([3], device=x.place)

    for where in (place, paddle.CPUPlace(), place):
        result = doubled(paddle.to_tensor(NUMBERS, place=where))
        assert (result.place, result.tolist()) == (where, (2 * NUMBERS + 1).tolist())


def test_mixed_precision_takes_effect_on_a_device(place):
    paddle.set_device(place)
    x = paddle.to_tensor(NUMBERS)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with paddle.amp.auto_cast():
            product = paddle.matmul(x, x, transpose_y=True)
    assert (product.place, product.dtype) == (place, paddle.float16)
    np.testing.assert_allclose(product.numpy(), NUMBERS @ NUMBERS.T, atol=3e-3)


def test_a_saved_model_runs_on_a_device(place, tmp_path):
    layer, prefix = paddle.nn.Linear(3, 2), str(tmp_path / "model")
    expected = layer(paddle.to_tensor(NUMBERS)).numpy()
    paddle.jit.save(layer.to(place), prefix, [static.InputSpec([4, 3])])
    config = inference.Config(prefix)
    config.enable_custom_device(place.get_device_type(), place.get_device_id())
    launches = place._device.counters()["launches"]
    (predicted,) = inference.create_predictor(config).run([NUMBERS])
    assert place._device.counters()["launches"] > launches
    paddle.set_device(place)
    with paddle.no_grad():
        loaded = paddle.jit.load(prefix)(NUMBERS)
    assert loaded.place == place
    np.testing.assert_allclose([predicted.numpy(), loaded.numpy()], [expected] * 2, atol=1e-6)


def test_a_few_steps_on_the_digits(agree):
    images, _, labels, _ = digits.load_data()

    def train():
        startup, program, executor = static.Program(), static.Program(), static.Executor()
        loss, _ = digits.build(program, startup, training=True)
        # The CPU draws the weights, which saves a kernel for each. They move at the first step.
        static.Executor(paddle.CPUPlace()).run(startup)
        feed = {"image": images[:8], "label": labels[:8]}
        return [executor.run(program, feed, [loss], return_numpy=False)[0] for _ in range(3)]

    paddle.enable_static()
    first, *_, last = agree(train, 2e-3)
    assert last < first


@on_request
def test_the_digits_example(name):
    def outcome(device):
        command = [sys.executable, digits.__file__, "--device", device, "--epochs", "3"]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return [float(number) for number in re.findall(r"loss ([\d.]+) +accuracy +([\d.]+)%", printed)[-1]]

    (loss, accuracy), (expected_loss, expected_accuracy) = outcome(name), outcome("cpu")
    assert loss == pytest.approx(expected_loss, rel=0.05)
    assert accuracy == pytest.approx(expected_accuracy, abs=1) and accuracy > 95
