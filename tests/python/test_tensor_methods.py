import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import piragua as paddle


def test_elements_become_python_numbers():
    matrix = paddle.to_tensor([[1, 2], [3, 4]])
    assert (matrix.item(2), matrix.item(1, 1), matrix.tolist()) == (3, 4, [[1, 2], [3, 4]])
    assert (int(paddle.to_tensor(2.7)), float(paddle.to_tensor([1.5])), complex(paddle.to_tensor(1j))) == (2, 1.5, 1j)
    assert "abc"[paddle.to_tensor(1)] == "b"
    assert [bool(paddle.to_tensor([value])) for value in (0.0, 0.5)] == [False, True]


@pytest.mark.parametrize(
    ("convert", "error"),
    [(bool, AssertionError), (float, AssertionError), (lambda x: x.item(), ValueError), (range, TypeError)],
)
def test_several_elements_are_not_a_number(convert, error):
    with pytest.raises(error, match=r"\[2\]"):
        convert(paddle.to_tensor([1, 2]))


def test_bfloat16_crosses_as_bits_but_reads_as_numbers():
    x = paddle.to_tensor([1.5, -2.0]).astype("bfloat16")
    assert_array_equal(x.numpy(), np.array([0x3FC0, 0xC000], np.uint16), strict=True)
    assert (x.tolist(), x[0].item()) == ([1.5, -2.0], 1.5)
    assert np.array(x, dtype=np.float32).tolist() == [1.5, -2.0]


def test_length_iteration_and_transposition():
    array = np.arange(24).reshape(2, 3, 4)
    x = paddle.to_tensor(array)
    assert (len(x), x.dim(), x.size, x.element_size()) == (2, 3, 24, 8)
    assert [row.tolist() for row in x] == array.tolist()
    assert_array_equal(x.T.numpy(), array.T)
    with pytest.raises(AssertionError):
        len(paddle.to_tensor(1))


def test_numpy_on_the_left_gives_a_tensor():
    x = paddle.to_tensor([1.0, 2.0])
    results = [np.float32(2) * x, np.array([1, 2], np.float32) + x]
    assert [(type(result), result.tolist()) for result in results] == [(paddle.Tensor, [2, 4])] * 2


def test_detach_shares_storage_and_clone_does_not():
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    detached, cloned = x.detach(), x.clone()
    x.set_value(np.array([5, 6], np.float32))
    assert (detached.tolist(), detached.stop_gradient) == ([5, 6], True)
    assert (cloned.tolist(), cloned.stop_gradient) == ([1, 2], False)
    assert x.is_leaf and not x.stop_gradient


@pytest.mark.parametrize("value", [np.zeros(3, np.float32), np.zeros(2, np.float64), [0.0, 0.0]])
def test_set_value_refuses_another_type(value):
    x = paddle.to_tensor([1.0, 2.0])
    with pytest.raises(AssertionError):
        x.set_value(value)
    assert x.tolist() == [1, 2]


def test_conversion_to_the_same_dtype_is_the_same_tensor():
    x = paddle.to_tensor([1.5])
    assert x.astype("float32") is x
    assert x.to("cpu", "float64").dtype == x.to(dtype=paddle.float64).dtype == paddle.float64


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_copies_are_independent(duplicate, dtype):
    x = paddle.to_tensor([1.0, 2.0], dtype=dtype, stop_gradient=False)
    twin = duplicate(x)
    x.set_value(paddle.zeros([2], dtype))
    assert (twin.astype("float32").tolist(), twin.dtype, twin.stop_gradient) == ([1, 2], x.dtype, False)


def test_a_dense_tensor_refuses_the_methods_of_sparse_ones():
    x = paddle.ones([2, 3])
    assert (x.dense_dim(), x.sparse_dim()) == (2, 0)
    with pytest.raises(NotImplementedError, match="dense"):
        x.values()
    with pytest.raises(SystemError, match="dense"):
        x.indices()


def test_numpy_integers_choose_the_same_calling_form_as_pythons():
    x, zero, one = paddle.arange(6).reshape([2, 3]), np.int64(0), np.int64(1)
    assert x.transpose(zero, one).tolist() == x.T.tolist()
    assert x.index_select(one, paddle.to_tensor([2])).tolist() == [[2], [5]]
    assert paddle.zeros(*np.array([2, 3])).shape == [2, 3]
    assert x.view(np.int64(6)).shape == [6]


def test_a_repeated_shape_is_a_shape():
    shape = paddle.zeros([2, 3]).shape
    assert (shape * 2).numel() == (2 * shape).numel() == 36
