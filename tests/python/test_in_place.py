"""In-place ops where storage is shared, or where a gradient's history is at stake."""

import numpy as np
import pytest

import piragua as paddle


def leaf(values):
    return paddle.to_tensor(np.array(values, "float32"), stop_gradient=False)


def test_overwriting_with_random_numbers_ends_the_history():
    x = leaf([1, 2])
    y = x * 1
    y.normal_()
    (y + x).sum().backward()
    assert x.grad.tolist() == [1, 1]


def test_an_expanded_tensor_gets_storage_of_its_own():
    x = paddle.to_tensor([1.0, 2.0])
    expanded = x.expand([2, 2])
    expanded.add_(paddle.to_tensor([[10.0, 20.0], [30.0, 40.0]]))
    assert (expanded.tolist(), x.tolist()) == ([[11, 22], [31, 42]], [1, 2])


def test_a_write_through_a_view_is_refused_only_by_backward():
    x = leaf([[1, 2], [3, 4]])
    y = x * 1
    y[0][1] = 5.0
    doubled = y * 2
    assert doubled.tolist() == [[2, 10], [6, 8]]
    with pytest.raises(RuntimeError, match="another view"):
        doubled.sum().backward()
    assert x.grad is None


def test_integers_that_become_fractions_are_not_truncated():
    x = paddle.to_tensor([1, 2, 3])
    x.divide_(paddle.to_tensor([2, 2, 2]))
    assert x.tolist() == [0.5, 1, 1.5]


def test_a_gradient_that_is_held_sees_the_next_backward_pass():
    x = leaf([1, 2])
    (x * 3).sum().backward()
    held = x.grad
    (x * 4).sum().backward()
    assert held.tolist() == [7, 7]


def test_a_gradient_of_another_dtype_is_refused():
    with pytest.raises(ValueError, match="dtype"):
        leaf([1, 2]).grad = paddle.ones([2], "float64")
