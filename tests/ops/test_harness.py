"""check_op passes a right op, and catches each way of being wrong."""

import dataclasses

import numpy as np
import pytest

import piragua as paddle
from piragua.testing import Input, OpCase, Trial, all_trials, check_op, default_trials, ops_reached
from piragua.testing.dtypes import INEXACT
from piragua.testing.modes import to_tensor
from piragua.testing.samples import Sample
from piragua.testing.trials import MODES, STRIDED, VARIANTS

SQUARE = OpCase("square", lambda x: x * x, lambda x: x * x, [Input((3, 67))], INEXACT)
every_mode = pytest.mark.parametrize("mode", MODES)


def square_as(function):
    return dataclasses.replace(SQUARE, function=function)


def frozen(x):
    """The same elements with no gradient."""
    return x.detach()


@every_mode
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_right_op_passes(mode, dtype):
    check_op(SQUARE, [Trial(dtype, mode, order=2)])


@every_mode
def test_a_value_that_is_slightly_wrong_is_caught(mode):
    with pytest.raises(AssertionError, match="result 0 is wrong"):
        check_op(square_as(lambda x: x * x * 1.000003), [Trial("float32", mode)])


def test_one_wrong_element_is_caught_and_located():
    def reference(x):
        result = x * x
        result[2, 66] += 1e-12
        return result

    with pytest.raises(AssertionError, match=r"1 of 201 elements; at \[2, 66\]"):
        check_op(dataclasses.replace(SQUARE, reference=reference), [Trial("float64", "eager")])


def test_nan_is_not_close_to_a_number():
    with pytest.raises(AssertionError, match="it is nan"):
        check_op(square_as(lambda x: x * float("nan")), [Trial("float32", "eager")])


@every_mode
def test_a_wrong_dtype_is_caught(mode):
    with pytest.raises(AssertionError, match="has dtype float64, not float32"):
        check_op(square_as(lambda x: paddle.cast(x * x, "float64")), [Trial("float32", mode)])


@every_mode
def test_a_shape_that_would_broadcast_is_caught(mode):
    with pytest.raises(AssertionError, match=r"has shape \[1\], not \[\]"):
        check_op(square_as(lambda x: paddle.reshape(x * x, [1])), [Trial("float32", mode, "0-d")])


@every_mode
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_wrong_first_gradient_is_caught(mode, dtype):
    case = square_as(lambda x: x * frozen(x))
    check_op(case, [Trial(dtype, mode, order=0)])
    with pytest.raises(AssertionError, match="first gradient of input 0 is wrong"):
        check_op(case, [Trial(dtype, mode, order=1)])


def test_a_gradient_that_is_wrong_in_one_element_is_caught():
    def function(x):
        return x * x + (x - frozen(x)) * paddle.to_tensor(np.eye(1, 201, 100, np.float32).reshape(3, 67) * 0.001)

    with pytest.raises(AssertionError, match="first gradient of input 0 is wrong"):
        check_op(square_as(function), [Trial("float32", "eager", order=1)])


def test_a_missing_gradient_is_caught():
    with pytest.raises(AssertionError, match="first gradient of input 1 is missing"):
        case = OpCase("add", lambda x, y: x + frozen(y), np.add, [Input((5,)), Input((5,))])
        check_op(case, [Trial("float32", "eager", order=1)])


def test_a_gradient_without_the_conjugate_is_caught():
    case = square_as(lambda x: frozen(x * x) + paddle.conj(frozen(x)) * (x - frozen(x)) * 2)
    check_op(case, [Trial("float64", "eager", order=1)])
    with pytest.raises(AssertionError, match="first gradient of input 0 is wrong"):
        check_op(case, [Trial("complex128", "eager", order=1)])


@every_mode
def test_a_wrong_second_gradient_is_caught(mode):
    tangent = square_as(lambda x: frozen(x) * (x * 2 - frozen(x)))
    check_op(tangent, [Trial("float32", mode, order=1)])
    with pytest.raises(AssertionError, match="second gradient of input 0 is wrong"):
        check_op(tangent, [Trial("float32", mode, order=2)])


def test_an_op_that_overwrites_its_input_is_caught():
    case = OpCase("exp", lambda x: x.exp_(), np.exp, [Input((5,))])
    with pytest.raises(AssertionError, match="operand 0 was overwritten"):
        check_op(case, [Trial("float32", "eager")])


def test_every_failing_trial_is_named():
    case = square_as(lambda x: x * x if paddle.in_dynamic_mode() else x)
    with pytest.raises(AssertionError, match=r"(?s)fails 2 of 3 trials.*float32, static.*float32, interpreted"):
        check_op(case, [Trial("float32", mode) for mode in ("eager", "static", "interpreted")])
    assert paddle.in_dynamic_mode()


@pytest.mark.parametrize("variant", STRIDED)
def test_strided_inputs_are_views_with_other_strides(variant):
    array = np.arange(15, dtype=np.float32).reshape(3, 5)
    view = to_tensor(array, variant)
    assert view.strides == {"transposed": [1, 3], "stepped": [10, 2]}[variant]
    np.testing.assert_array_equal(view.numpy(), array)


def test_inputs_keep_to_their_domain_and_away_from_kinks():
    case = dataclasses.replace(SQUARE, inputs=[Input((3, 67), domain=(0, 1), avoid=[0.5])])
    (x,) = Sample(case, "bfloat16", "ordinary").inputs
    assert x.min() >= 0 and x.max() <= 1 and np.abs(x - 0.5).min() > 0.03


def test_all_trials_cover_every_dtype_mode_and_variant():
    covered = {(trial.dtype, trial.mode, trial.variant) for trial in all_trials(SQUARE) if trial.order == 2}
    dense = [variant for variant in VARIANTS if variant not in STRIDED]
    assert covered >= {(dtype, mode, variant) for dtype in INEXACT for mode in MODES for variant in dense}
    assert covered >= {(dtype, "eager", variant) for dtype in INEXACT for variant in STRIDED}


def test_default_trials_are_a_seeded_part_of_all(monkeypatch):
    monkeypatch.setenv("PIRAGUA_TEST_SEED", "1")
    trials = default_trials(SQUARE)
    assert trials == default_trials(SQUARE) and set(trials) < set(all_trials(SQUARE))
    assert {("float32", "eager"), ("float32", "static"), ("float64", "eager")} <= {trial[:2] for trial in trials}
    monkeypatch.setenv("PIRAGUA_TEST_SEED", "2")
    assert trials != default_trials(SQUARE)


def test_reached_ops_include_primitives_and_gradients():
    reached = ops_reached(OpCase("sin", lambda x: paddle.sin(x) + x, lambda x: np.sin(x) + x, [Input((5,))]), "float32")
    assert {"sin", "add", "prim.add", "cos"} <= reached and "tan" not in reached


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"order": 3}, "order must be"),
        ({"dtypes": ()}, "no dtype"),
        ({"empty": [(0,), (0,)]}, "2 shapes for 1 inputs"),
        ({"inputs": [Input(())]}, "`empty` must be given"),
    ],
)
def test_a_malformed_row_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        dataclasses.replace(SQUARE, **changes)
