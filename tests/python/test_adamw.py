import numpy as np
import pytest
from numpy.testing import assert_allclose

import piragua as paddle
from piragua import nn, static
from piragua.optimizer import AdamW

START = np.array([1.0, -2.0, 0.5])
# The large first gradient makes the second moment fall, which is where amsgrad differs.
GRADIENTS = np.array([[4.0, -1.0, 0.25], [0.5, 2.0, 0.0], [-0.25, 0.5, 1.0], [0.125, 0.0, -3.0]])


def parameter(dtype="float64", **attr):
    return paddle.create_parameter([3], dtype, attr=paddle.ParamAttr(initializer=nn.initializer.Assign(START), **attr))


def reference(learning_rate=1e-3, beta1=0.9, beta2=0.999, epsilon=1e-8, weight_decay=0.01, amsgrad=False, steps=None):
    """Algorithm 2 of Loshchilov and Hutter, "Decoupled Weight Decay Regularization"."""
    position, first, second, largest = START, 0, 0, 0
    for count, gradient in enumerate(GRADIENTS if steps is None else steps, 1):
        first = beta1 * first + (1 - beta1) * gradient
        second = beta2 * second + (1 - beta2) * gradient**2
        largest = np.maximum(largest, second)
        spread = np.sqrt((largest if amsgrad else second) / (1 - beta2**count))
        position = position - learning_rate * (
            first / (1 - beta1**count) / (spread + epsilon) + weight_decay * position
        )
    return position


def train(trainer):
    for gradient in GRADIENTS:
        results = trainer.step(*[gradient] * len(trainer.parameters))
    return results


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-5), ("float64", 1e-12)])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"learning_rate": 0.1, "beta1": 0.5, "beta2": 0.75, "epsilon": 0.25, "weight_decay": 0.5},
        {"learning_rate": 0.1, "beta2": 0.5, "amsgrad": True},
        {"learning_rate": 0.1, "beta1": 0.0, "weight_decay": 0},
    ],
)
def test_steps_follow_the_formula(trainer, settings, dtype, tolerance):
    parameters = [parameter(dtype)]
    (result,) = train(trainer(parameters, AdamW(parameters=parameters, **settings)))
    assert_allclose(result, reference(**settings), rtol=tolerance)


def test_tensor_betas_start_their_own_powers(trainer):
    parameters = [parameter()]
    beta1, beta2 = paddle.full([1], 0.85, "float64"), paddle.full([], 0.95, "float64")
    (result,) = train(trainer(parameters, AdamW(0.1, beta1, beta2, parameters=parameters)))
    assert_allclose(result, reference(0.1, 0.85, 0.95))


def test_a_beta_may_live_in_the_scope(run):
    weight = parameter()
    beta1 = static.create_global_var([1], 0.5, "float32", persistable=True)
    AdamW(0.1, beta1, weight_decay=0.0).minimize(weight.sum())
    assert_allclose(run(weight)[0], START - 0.1)


def test_lr_ratio_scales_both_the_step_and_the_decay(trainer):
    parameters = [parameter(name="slow"), parameter(name="fast")]
    ratios = {"slow": 0.5, "fast": 2.0}
    optimizer = AdamW(0.1, parameters=parameters, weight_decay=0.1, lr_ratio=lambda p: ratios[p.name])
    slow, fast = trainer(parameters, optimizer).step([1, 1, 1], [1, 1, 1])
    assert_allclose([slow[0], fast[0]], [0.945, 0.78])


def test_decay_is_chosen_by_name(trainer):
    parameters = [parameter(name="weight"), parameter(name="bias")]
    optimizer = AdamW(0.1, parameters=parameters, weight_decay=0.5, apply_decay_param_fun=lambda name: name != "bias")
    expected = [reference(0.1, weight_decay=0.5), reference(0.1, weight_decay=0)]
    assert_allclose(train(trainer(parameters, optimizer)), expected)


def test_groups_multiply_the_rate_and_replace_the_rest(trainer):
    parameters = [parameter(), parameter()]
    own = {"beta1": 0.5, "beta2": 0.9, "epsilon": 0.1, "weight_decay": 0.2}
    groups = [{"params": parameters[:1], "learning_rate": 0.5, **own}, {"params": parameters[1:]}]
    expected = [reference(0.05, **own), reference(0.1)]
    assert_allclose(train(trainer(parameters, AdamW(0.1, parameters=groups))), expected)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("multi_precision", [False, True])
def test_only_a_master_copy_collects_steps_too_small_for_the_parameter(trainer, dtype, multi_precision):
    parameters = [parameter(dtype, name="half")]
    optimizer = AdamW(1e-4, parameters=parameters, multi_precision=multi_precision)
    training, steps = trainer(parameters, optimizer), np.ones([50, 3])
    for gradient in steps:
        (result,) = training.step(gradient)
    state = optimizer.state_dict()
    masters = state.pop("master_weights", {})
    assert {tensor.dtype for tensor in state.values()} == {paddle.float32}
    assert (result[0] < 1) == multi_precision == ("half" in masters)
    if multi_precision:
        assert_allclose(masters["half"].numpy(), reference(1e-4, steps=steps), rtol=1e-5)


def test_skip_update_leaves_all_state_alone():
    weight, moments = parameter(), [paddle.zeros([3], "float64") for _ in range(2)]
    powers = [paddle.full([1], beta, "float64") for beta in (0.9, 0.999)]

    def step(skip):
        with paddle.no_grad():
            gradient = paddle.ones([3], "float64")
            paddle._C_ops.adamw_(weight, gradient, 0.1, *moments, None, *powers, None, paddle.to_tensor([skip]))
        return [tensor.tolist() for tensor in (weight, *moments, *powers)]

    untouched = [START.tolist(), [0, 0, 0], [0, 0, 0], [0.9], [0.999]]
    assert step(True) == untouched
    assert all(after != before for after, before in zip(step(False), untouched, strict=True))


def test_minimize_returns_the_new_ops_and_only_pairs_with_gradients(static_mode):
    used, _, frozen = parameter(), parameter(), parameter(trainable=False)
    ops, pairs = AdamW().minimize((used * frozen).sum())
    assert [op.name() for op in ops].count("pd_op.adamw_") == 1
    assert [(value.name, gradient.shape) for value, gradient in pairs] == [(used.name, [3])]
    with pytest.raises(AssertionError, match="one element"):
        AdamW().minimize(used * 2)


def test_a_loaded_state_continues_the_same_path():
    def resume(weight, state, gradients):
        optimizer = AdamW(0.1, parameters=[weight], amsgrad=True)
        optimizer.set_state_dict(state)
        for gradient in gradients:
            weight.grad = paddle.to_tensor(gradient)
            optimizer.step()
        return optimizer.state_dict()

    weight = parameter(name="w")
    state = resume(weight, {}, GRADIENTS[:2])
    kinds = ["moment1", "moment2", "moment2_max", "beta1_pow_acc", "beta2_pow_acc"]
    assert list(state) == [f"w_{kind}_0" for kind in kinds]
    resume(weight, state, GRADIENTS[2:])
    assert_allclose(weight.numpy(), reference(0.1, amsgrad=True))
    assert_allclose(state["w_beta1_pow_acc_0"].item(), 0.9**3)
    with pytest.raises(AssertionError, match="w_moment1_0"):
        resume(parameter(name="other"), state, [])


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"learning_rate": 1}, TypeError),
        ({"beta1": 1.0}, ValueError),
        ({"beta2": -0.1}, ValueError),
        ({"epsilon": -1e-8}, ValueError),
        ({"weight_decay": "l2"}, TypeError),
        ({"parameters": None}, AttributeError),
        ({"parameters": {"params": []}}, TypeError),
        ({"grad_clip": object()}, TypeError),
    ],
)
def test_bad_settings(settings, error):
    with pytest.raises(error, match=next(iter(settings))):
        AdamW(**{"parameters": [parameter()], **settings})
