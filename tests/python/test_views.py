"""Which results share storage, and tensors that change their own shape."""

import numpy as np
import pytest

import piragua as paddle

VIEWS = {
    "view": lambda x: x.view(4, 3),
    "as_strided": lambda x: x.as_strided([2, 2], [1, 4]),
    "as_strided through gaps": lambda x: x[:, :2].as_strided([3], [3]),
    "unfold": lambda x: x.unfold(1, 2, 2),
    "narrow": lambda x: x.narrow(1, 1, 2),
    "unbind": lambda x: x.unbind(1)[2],
    "unflatten": lambda x: x.unflatten(1, [2, 2]),
    "split_with_sizes": lambda x: x.split_with_sizes([1, 2])[1],
    "0-d index": lambda x: x[paddle.to_tensor(1)],
    "set_": lambda x: paddle.zeros([1]).set_(x, [3], [2]),
    "reshape_ of a view": lambda x: x[1].reshape_([2, 2]),
}


def numbered():
    return paddle.arange(12.0).reshape([3, 4])


@pytest.mark.parametrize("make_view", VIEWS.values(), ids=VIEWS)
def test_a_write_to_a_view_reaches_exactly_its_elements(make_view):
    x = numbered()
    view = make_view(x)
    expected = np.where(np.isin(x.numpy(), view.numpy()), -1, x.numpy())
    view.fill_(-1)
    np.testing.assert_array_equal(x.numpy(), expected)


def test_changes_of_shape_and_dtype_keep_the_object_and_its_history():
    x = paddle.ones([2, 3], requires_grad=True)
    y = x * 2
    assert y.unsqueeze_(0).flatten_().reshape_([3, 1, 2]).squeeze_().reshape_([3, 2]).cast_("float64") is y
    assert (y.shape, y.dtype) == ([3, 2], paddle.float64)
    (y * paddle.arange(6, dtype="float64").reshape([3, 2])).sum().backward()
    assert x.grad.tolist() == [[0, 2, 4], [6, 8, 10]]


def test_a_leaf_that_needs_a_gradient_changes_shape_only_under_no_grad():
    x = paddle.ones([2, 3], requires_grad=True)
    with pytest.raises(ValueError, match="leaf"):
        x.flatten_()
    assert x.tolist() == [[1] * 3] * 2
    with paddle.no_grad():
        x.flatten_()
    assert (x.shape, x.stop_gradient) == ([6], False)


def test_as_strided_stays_within_its_tensor():
    x = numbered()
    assert x[1].as_strided([2], [2], x[1].offset).tolist() == [4, 6]
    with pytest.raises(ValueError, match="end within"):
        x.as_strided([5], [3])
    with pytest.raises(ValueError, match="byte 2"):
        x.as_strided([1], [1], 2)
    with pytest.raises(ValueError, match="negative"):
        x.as_strided([2], [-1], 8)
    with pytest.raises(NotImplementedError, match="gaps"):
        x.requires_grad_()[:, :2].as_strided([2], [1])


def test_views_of_another_dtype_share_their_bytes():
    x = numbered()
    x[1].view("int32")[0] = 0x3F800000
    x[2:].view("uint8")[:, 4:8] = 0
    paddle.as_complex(x[:, 2:])[0] = -1 - 2j
    paddle.as_real(x.view("complex64").T)[1, 2, 1] = -3
    assert x.tolist() == [[0, 1, -1, -2], [1, 5, 6, 7], [8, 0, 10, -3]]


def test_bytes_that_strides_cannot_reach_are_copied():
    x = numbered()
    assert paddle.as_complex(x[:, 1:3]).tolist() == [1 + 2j, 5 + 6j, 9 + 10j]
    np.testing.assert_array_equal(x[:2].T.view("float64"), x[:2].T.numpy().view("float64"))


def test_complex_views_have_gradients_and_their_writes_are_noticed():
    x = paddle.to_tensor([[3.0, 4.0]], stop_gradient=False)
    y = x * 1
    parts = paddle.as_real(paddle.as_complex(y))
    assert parts.data_ptr() == y.data_ptr()
    (parts * parts).sum().backward(retain_graph=True)
    assert x.grad.tolist() == [[6, 8]]
    parts.scale_(2)
    with pytest.raises(RuntimeError):
        y.sum().backward()


def test_where_and_out_write_the_tensors_that_they_are_given():
    x, values, positions = numbered(), paddle.empty([3, 1]), paddle.empty([3, 1], "int64")
    assert paddle.where_(x < 10, x, -x) is x
    result = paddle.topk(x, 1, out=(values, positions))
    assert result.values is values and result.indices is positions
    assert (values.tolist(), positions.tolist()) == ([[3], [7], [9]], [[3], [3], [1]])


def test_narrow_checks_an_unknown_size_when_it_runs(run):
    x = paddle.static.data("x", [-1, -1])
    part = x.narrow(1, -3, 2)
    assert run(part, x=np.float32([[0, 1, 2, 3]]))[0].tolist() == [[1, 2]]
    with pytest.raises(ValueError):
        run(part, x=np.float32([[0, 1]]))
