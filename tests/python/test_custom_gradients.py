import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import piragua as paddle
from piragua.autograd import PyLayer, hessian, jacobian, saved_tensors_hooks
from piragua.incubate.autograd import jvp, vjp


def leaf(data):
    return paddle.to_tensor(data, dtype="float64", stop_gradient=False)


def layer(forward, backward):
    return type("Custom", (PyLayer,), {"forward": staticmethod(forward), "backward": staticmethod(backward)})


class TimesExp(PyLayer):
    """It saves both an input and a result."""

    @staticmethod
    def forward(ctx, x):
        y = x * x.exp()
        ctx.save_for_backward(x, y)
        return y

    @staticmethod
    def backward(ctx, g):
        x, y = ctx.saved_tensor()
        return g * (y + x.exp())


def as_numpy_and_back():
    return saved_tensors_hooks(lambda tensor: tensor.numpy(), paddle.to_tensor)


@pytest.mark.parametrize("surroundings", [paddle.enable_grad, as_numpy_and_back])
def test_a_py_layer_differentiates_twice(surroundings):
    x = leaf([0.5, -1.0])
    with surroundings():
        y = TimesExp.apply(x * 1)
    (first,) = paddle.grad(y, x, create_graph=True)
    assert_allclose(first, (x.numpy() + 1) * np.exp(x.numpy()))
    assert_allclose(paddle.grad(first, x)[0], (x.numpy() + 2) * np.exp(x.numpy()))


def test_a_py_layer_frees_what_it_saved_with_its_result():
    x = leaf(np.ones(1000))
    TimesExp.apply(x).backward()
    x.grad = None
    gc.collect()
    before = paddle._core.counters()["bytes_in_use"]
    gc.disable()
    try:
        TimesExp.apply(x * 2).backward()
        x.grad = None
        assert paddle._core.counters()["bytes_in_use"] == before
    finally:
        gc.enable()


def test_a_long_chain_of_py_layers_is_freed_without_recursion():
    keep = layer(lambda ctx, x: ctx.save_for_backward(x) or x, lambda ctx, g: g)
    y = x = leaf([1.0])
    for _ in range(20_000):
        y = keep.apply(y)
    alive = weakref.ref(x)
    del x, y
    assert alive() is None


def test_a_py_layer_records_nothing_without_a_gradient():
    assert TimesExp.apply(paddle.ones([1])).is_leaf
    with paddle.no_grad():
        assert TimesExp.apply(leaf([1.0])).stop_gradient


def test_a_py_layer_that_returns_its_input_leaves_that_alone():
    x = leaf([1.0])
    reversed_x = layer(lambda ctx, x: x, lambda ctx, g: -g).apply(x)
    (reversed_x * 3 + x).backward()
    assert x.is_leaf
    assert x.grad.tolist() == [-2]


def test_a_py_layer_that_updates_its_input_becomes_its_history():
    contexts = []
    double = layer(
        lambda ctx, x: contexts.append(weakref.ref(ctx)) or ctx.save_for_backward(x) or x.scale_(2),
        lambda ctx, g: g * 2,
    )
    x = leaf([1.0])
    y = x * 3
    assert double.apply(y) is y
    y.backward()
    assert x.grad.tolist() == [6]
    del y
    assert contexts[0]() is None
    with pytest.raises(ValueError, match="leaf"):
        double.apply(x)


def test_backward_may_run_another_backward_pass():
    weight, x = leaf([3.0]), leaf([2.0])

    def forward(ctx, x):
        ctx.x = x.detach()
        return x * x * weight

    def recompute(ctx, g):
        ctx.x.stop_gradient = False
        with paddle.enable_grad():
            (ctx.x * ctx.x * weight).backward(g)
        return ctx.x.grad

    (layer(forward, recompute).apply(x) * 10).backward()
    assert (x.grad.tolist(), weight.grad.tolist()) == ([120], [40])


@pytest.mark.parametrize(
    ("backward", "error", "message"),
    [
        (lambda ctx, g: (g, g, g), ValueError, "3 gradients for 2"),
        (lambda ctx, g: g, ValueError, "1 gradients for 2"),
        (lambda ctx, g: (g, 1.0), ValueError, "tensors or None, not float"),
        (lambda ctx, g: (g, g.sum()), ValueError, r"Custom.backward gave float64\[\] for a tensor of float64\[2\]"),
        (lambda ctx, g: {}["mine"], KeyError, "mine"),
    ],
)
def test_a_bad_backward_is_named_and_changes_no_gradient(backward, error, message):
    a, b = leaf([1.0, 2.0]), leaf([3.0, 4.0])
    y = layer(lambda ctx, a, b: a + b, backward).apply(a, b) + a
    with pytest.raises(error, match=message):
        y.backward()
    assert a.grad is None
    assert paddle.is_grad_enabled()


def test_a_gradient_takes_its_tensors_dtype_and_none_stops_it():
    a, b = leaf([1.0]), leaf([1.0])
    layer(lambda ctx, a, b: a + b, lambda ctx, g: (g.astype("float32"), None)).apply(a, b).backward()
    assert (a.grad.dtype, b.grad) == (paddle.float64, None)


def test_changing_a_saved_tensor_is_an_error():
    y = TimesExp.apply(leaf([1.0]))
    y.scale_(2)
    with pytest.raises(RuntimeError, match="changed in place"):
        y.backward()


def test_a_hook_that_updates_its_argument_affects_no_other_gradient():
    a, b = leaf([1.0]), leaf([1.0])
    a.register_hook(lambda g: g.scale_(5))
    (a + b).backward()
    assert (a.grad.tolist(), b.grad.tolist()) == ([5], [1])


def test_a_hook_may_remove_itself():
    x, calls = leaf([1.0]), []
    handle = x.register_hook(lambda g: calls.append(handle.remove()))
    for _ in range(2):
        (x * 2).backward()
    assert (calls, handle.remove(), x.grad.tolist()) == ([True], False, [4])


def test_a_hook_must_keep_the_shape():
    x = leaf([1.0, 2.0])
    x.register_hook(paddle.sum)
    with pytest.raises(ValueError, match="a gradient hook gave"):
        x.backward()


def test_packing_replaces_what_ops_save_and_ends_with_its_block():
    x, packed = leaf([1.0, 2.0]), []
    with saved_tensors_hooks(lambda tensor: packed.append(tensor.tolist()), lambda _: leaf([10.0, 20.0]) * 1):
        y = x.sin()
    z = x.sin()
    assert packed == [[1, 2]]
    (y + z).backward()
    assert_allclose(x.grad, np.cos([10, 20]) + np.cos([1, 2]))
    with pytest.raises(SystemError, match="already"):
        y.backward()


def test_a_jacobian_computes_only_the_rows_that_are_asked_for():
    x, passes = leaf([1.0, 2.0, 3.0]), []
    y = x * x
    y.register_hook(passes.append)
    matrix = jacobian(y, x)
    assert (matrix[1].tolist(), matrix[1, 1].item(), len(passes)) == ([0, 4, 0], 4, 1)
    assert (matrix[::-2].tolist(), matrix[2:2].shape, len(passes)) == ([[0, 0, 6], [2, 0, 0]], [0, 3], 3)


def test_derivatives_in_both_modes(evaluate):
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    v = paddle.to_tensor([1.0, 10.0])
    found = evaluate(
        jacobian(x * x.sum(), x)[:],
        hessian((x * x * x).sum(), x)[:],
        vjp(lambda x: x * x.sum(), x, v)[1],
        jvp(lambda x: x * x.sum(), x, v)[1],
    )
    assert [each.tolist() for each in found] == [[[4, 1], [2, 5]], [[6, 0], [0, 12]], [24, 51], [14, 52]]


def test_a_result_whose_size_depends_on_data_differentiates_twice():
    for data in ([1.0, -2.0, 3.0], [-1.0, -2.0, 3.0], [-1.0, -2.0, -3.0]):
        x = leaf(data)
        chosen = paddle.masked_select(x, x > 0)
        (first,) = paddle.grad((chosen**3).sum(), x, create_graph=True)
        assert_allclose(first, 3 * np.maximum(data, 0) ** 2)
        assert_allclose(paddle.grad(first, x)[0], 6 * np.maximum(data, 0))


def test_grad_fn_and_detach_in_place():
    x = leaf([1.0])
    y = x.exp()
    assert (x.grad_fn, y.grad_fn.name(), TimesExp.apply(x).grad_fn.name()) == (None, "exp", "TimesExp")
    assert y.detach_() is y
    assert y.is_leaf
    assert not y.requires_grad
