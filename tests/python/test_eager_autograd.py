import numpy as np
import pytest
from numpy.testing import assert_allclose

import piragua as paddle


def leaf(data):
    return paddle.to_tensor(data, dtype="float64", stop_gradient=False)


def test_gradients_accumulate_until_cleared():
    x = leaf([1.0, 2.0])
    assert x.grad is None
    (x * x).sum().backward()
    (x * 3).sum().backward()
    assert x.grad.tolist() == [5, 7]
    x.clear_grad()
    assert x.grad.tolist() == [0, 0]
    x.clear_gradient(False)
    assert x.grad is None


def test_leaves_do_not_share_a_gradient():
    x, y = leaf([1.0]), leaf([2.0])
    (x + y).backward()
    (x * 2).backward()
    assert (x.grad.tolist(), y.grad.tolist()) == ([3], [1])


def test_broadcast_gradients_are_summed_back():
    x, y = leaf([[1.0], [2.0]]), leaf([10.0, 20.0, 30.0])
    (x * y).sum().backward()
    assert (x.grad.tolist(), y.grad.tolist()) == ([[60], [60]], [3, 3, 3])


def test_backward_takes_weights():
    x = leaf([1.0, 2.0])
    (x * x).backward(paddle.to_tensor([1.0, 10.0], dtype="float64"))
    assert x.grad.tolist() == [2, 40]
    with pytest.raises(AssertionError, match="shape"):
        (x * x).backward(paddle.ones([3], "float64"))


def test_stop_gradient_and_detach_cut_the_path():
    x, constant = leaf(3.0), paddle.to_tensor(2.0, dtype="float64")
    (x * x.detach() * constant).backward()
    assert (x.grad.item(), constant.grad) == (6, None)


def test_retain_graph_allows_a_second_pass():
    x = leaf(0.5)
    y = paddle.exp(x)
    y.backward(retain_graph=True)
    y.backward()
    assert_allclose(x.grad.item(), 2 * np.exp(0.5))


def test_grad_reaches_intermediate_tensors_and_touches_no_leaf():
    x = leaf(2.0)
    middle = x * x
    gradients = paddle.grad(middle * middle, [x, middle])
    assert ([gradient.item() for gradient in gradients], x.grad) == ([32, 8], None)


def test_create_graph_gives_higher_derivatives():
    x = leaf([0.3, -1.2])
    derivatives = [paddle.sin(x) * x]
    for _ in range(3):
        derivatives += paddle.grad(derivatives[-1], x, create_graph=True)
    at = x.numpy()
    assert_allclose(derivatives[2].numpy(), 2 * np.cos(at) - at * np.sin(at))
    assert_allclose(derivatives[3].numpy(), -3 * np.sin(at) - at * np.cos(at))


def test_a_gradient_penalty_reaches_the_weights():
    x, weight = leaf([[1.0, 2.0]]), leaf([[3.0], [4.0]])
    (slope,) = paddle.grad(paddle.matmul(x, weight), x, create_graph=True)
    (slope * slope).sum().backward()
    assert weight.grad.tolist() == [[6], [8]]


def test_unused_inputs():
    x, unused = leaf(1.0), leaf(2.0)
    with pytest.raises(ValueError, match="allow_unused"):
        paddle.grad(x * 2, [x, unused])
    used, absent = paddle.grad(x * 2, [x, unused], allow_unused=True)
    assert (used.item(), absent) == (2, None)


def test_no_grad_vars_block_one_path():
    x = leaf(3.0)
    square = x * x
    assert paddle.grad(square + x * 5, x, no_grad_vars=[square])[0].item() == 5


def test_grad_modes_nest_and_survive_errors():
    x = leaf(1.0)
    with pytest.raises(ZeroDivisionError), paddle.no_grad():
        assert (x * 2).stop_gradient
        with paddle.enable_grad():
            assert not (x * 2).stop_gradient
        assert not paddle.is_grad_enabled()
        raise ZeroDivisionError
    with paddle.set_grad_enabled(False):
        assert (x * 2).stop_gradient
    assert not (x * 2).stop_gradient


def test_no_grad_decorates_functions_and_generators():
    @paddle.no_grad()
    def modes():
        yield paddle.is_grad_enabled()
        yield paddle.is_grad_enabled()

    assert [(inside, paddle.is_grad_enabled()) for inside in modes()] == [(False, True)] * 2
    assert paddle.no_grad(paddle.is_grad_enabled)() is False


def test_autograd_backward_sums_over_outputs():
    x = leaf(2.0)
    paddle.autograd.backward([x * x, x * 3], [None, paddle.to_tensor(10.0, dtype="float64")])
    assert x.grad.item() == 34


def test_overwriting_what_backward_needs_is_an_error():
    x = leaf([1.0, 2.0])
    middle = x + 1
    loss = (middle * middle).sum()
    middle[0] = 7.0
    with pytest.raises(RuntimeError):
        loss.backward()
