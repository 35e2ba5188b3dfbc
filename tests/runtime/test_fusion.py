"""How many kernels a program launches, and what its plan looks like."""

import re

import numpy as np
import pytest

import piragua as paddle
from piragua import _core
from piragua.nn import functional
from runtime.workloads import counted, normal

X = normal(37, 24)


@pytest.fixture
def x(fresh_framework):
    paddle.enable_static()
    return paddle.static.data("x", [-1, 24])


def launches_and_results(*fetches, mode="fused"):
    paddle.static.Executor().run(paddle.static.default_startup_program())
    program, scope = paddle.static.default_main_program(), paddle.static.global_scope()
    results = []
    moved = counted(lambda: results.extend(_core.Executor(mode).run(program, {"x": X}, fetches, scope, True)))
    return moved["kernels_launched"], results


def stages_of(*fetches):
    paddle.static.Executor().run(paddle.static.default_startup_program())
    program, scope = paddle.static.default_main_program(), paddle.static.global_scope()
    return _core.Executor().stages(program, {"x": X}, fetches, scope)


def test_an_activation_chain_with_its_mean_and_gradient_is_one_launch(x):
    x.stop_gradient = False
    loss = functional.softsign(functional.hardswish(functional.softplus(paddle.tanh(x)))).mean()
    fetches = [loss, *paddle.static.gradients(loss, x)]
    fused, results = launches_and_results(*fetches)
    unfused, expected = launches_and_results(*fetches, mode="unfused")
    assert fused == 1
    assert unfused > 10
    for result, reference in zip(results, expected, strict=True):
        np.testing.assert_allclose(result, reference, rtol=1e-5)


def test_softmax_is_one_launch(x):
    launches, [result] = launches_and_results(functional.softmax(x))
    assert launches == 1
    np.testing.assert_allclose(result, np.exp(X) / np.exp(X).sum(axis=1, keepdims=True), rtol=1e-5)


def test_bias_and_relu_fold_into_the_product(x):
    layer = paddle.nn.Linear(24, 19, bias_attr=paddle.nn.initializer.Normal())
    y = functional.relu(layer(x))
    _, [result, weight, bias] = launches_and_results(y, layer.weight, layer.bias)
    np.testing.assert_allclose(result, np.maximum(X @ weight + bias, 0), atol=1e-5)
    assert launches_and_results(y)[0] == 1
    assert "contraction" in stages_of(y)["plan_memory"]


def test_adamw_updates_every_parameter_in_place(x):
    network = paddle.nn.Sequential(paddle.nn.Linear(24, 19), paddle.nn.ReLU(), paddle.nn.Linear(19, 5))
    loss = paddle.square(network(x)).mean()
    paddle.optimizer.AdamW(parameters=network.parameters()).minimize(loss)
    stages = stages_of(loss)
    assert not re.search(r"^ *copy ", stages["plan_memory"], re.MULTILINE)

    # The inputs have the first slots. Every result but the loss is a parameter, a moment or a power of beta.
    inputs = stages["functionalise"].splitlines()[0].count("%")
    _, *updated = map(int, re.findall(r"^result .* in m(\d+)", stages["plan_memory"], re.MULTILINE))
    assert len(set(updated)) == 5 * len(network.parameters())
    assert max(updated) < inputs


@pytest.mark.parametrize(
    "rearrange",
    [lambda n, m: [m, n], lambda n, m: [n * 2, m - 12], lambda n, m: [n * 2, m // 2], lambda n, m: [n * m // 4, m % 5]],
    ids=["swap", "polynomial", "quotient", "remainder"],
)
def test_shape_arithmetic_launches_nothing(x, rearrange):
    sizes = paddle.shape(x)
    shape = paddle.stack(rearrange(sizes[0], sizes[1]))
    launches, [result] = launches_and_results(paddle.exp(x.reshape(shape)))
    assert launches == 1
    np.testing.assert_allclose(result, np.exp(X).reshape(rearrange(*X.shape)), rtol=1e-6)


def test_every_stage_is_dumped(x):
    x.stop_gradient = False
    stages = stages_of(*paddle.static.gradients(functional.relu(x).sum(), x))
    as_ir = ["functionalise", "specialise", "expand_gradients", "decompose", "simplify"]
    assert list(stages) == [*as_ir, "fuse", "plan_memory"]
    assert all(stages[name].startswith("program(%0: float32[s0, 24])") for name in as_ir)
    assert [name for name in as_ir if " grad(" in stages[name]] == as_ir[:2]
    assert "relu(" in stages["specialise"]
    assert "relu(" not in stages["decompose"]
    assert "launch(" in stages["fuse"]
    assert "launch(" in stages["plan_memory"]
