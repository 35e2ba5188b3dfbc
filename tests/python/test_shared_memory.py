import gc
import pickle
import weakref

import numpy as np
import pytest

import piragua as paddle


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int64", "float16", "float32", "complex128"])
def test_dlpack_shares_a_strided_view_in_both_directions(dtype):
    array = np.zeros((3, 4), dtype)
    tensor = paddle.from_dlpack(array[1:, ::2].T)
    back = np.from_dlpack(tensor)
    array[1, 2] = 1
    assert tensor.tolist() == [[0, 0], [1, 0]]
    tensor.set_value(np.ones((2, 2), dtype))
    assert array.tolist() == [[0, 0, 0, 0], [1, 0, 1, 0], [1, 0, 1, 0]]
    assert np.shares_memory(back, array)
    assert (back.dtype, back.strides) == (array.dtype, array[1:, ::2].T.strides)


def test_borrowed_memory_lives_as_long_as_any_view():
    array = np.arange(4.0)
    alive = weakref.ref(array)
    view = paddle.Tensor(array, zero_copy=True)[2:]
    del array
    gc.collect()
    assert view.tolist() == [2, 3]
    assert alive() is not None
    del view
    assert alive() is None


def test_numpy_of_a_borrowed_tensor_is_a_copy():
    array = np.ones(3)
    assert not np.shares_memory(paddle.from_dlpack(array).numpy(), array)
    assert paddle.from_dlpack(array, copy=True).data_ptr() != array.ctypes.data


def test_an_update_reads_overlapping_borrowed_memory_first():
    array = np.arange(100.0)
    paddle.from_dlpack(array[1:]).add_(paddle.from_dlpack(array[:-1]))
    assert array[1:].tolist() == list(range(1, 199, 2))


@pytest.mark.parametrize(
    "array", [np.arange(3.0)[::-1], np.frombuffer(bytes(8)), np.frombuffer(bytearray(17), offset=1)], ids=str
)
def test_memory_that_cannot_be_shared_is_copied_or_refused(array):
    tensor = paddle.from_dlpack(array)
    assert tensor.tolist() == array.tolist()
    assert tensor.data_ptr() != array.ctypes.data
    with pytest.raises(BufferError, match="cannot be shared"):
        paddle.from_dlpack(array, copy=False)


def test_a_capsule_keeps_bfloat16_and_serves_once():
    source = paddle.to_tensor([1.5], "bfloat16")
    capsule = paddle.to_dlpack(source)
    tensor = paddle.from_dlpack(capsule)
    assert (tensor.dtype, tensor.data_ptr()) == (paddle.bfloat16, source.data_ptr())
    with pytest.raises(TypeError, match="not yet used"):
        paddle.from_dlpack(capsule)


def test_what_dlpack_refuses():
    with pytest.raises(BufferError, match="detach"):
        np.from_dlpack(paddle.to_tensor([1.0], stop_gradient=False))
    with pytest.raises(TypeError, match="32 bits"):
        paddle.from_dlpack(np.ones(1, np.uint32))
    assert paddle.from_dlpack(np.ones((0, 2))).shape == [0, 2]


def test_data_shares_storage_without_the_history():
    weight = paddle.nn.Linear(1, 2).bias
    weight.data.add_(paddle.ones([2]))
    assert weight.tolist() == [1, 1]
    weight.backward()
    weight.data = other = paddle.zeros([3])
    assert (weight.data_ptr(), weight.grad, weight.stop_gradient) == (other.data_ptr(), None, False)


def test_copy_and_the_dense_tensor_write_through_views():
    x = paddle.zeros([2, 2])
    x[0].copy_(paddle.ones([2]))
    x[1].get_tensor().set(np.array([2, 3], "float32"), paddle.CPUPlace())
    assert np.array(x.get_tensor()).tolist() == [[1, 1], [2, 3]]


def test_contiguous_keeps_the_history():
    x = paddle.to_tensor([[1.0, 2.0], [3.0, 4.0]], stop_gradient=False)
    y = x.T.contiguous()
    assert (y.strides, y.tolist()) == ([2, 1], [[1, 3], [2, 4]])
    y[0].sum().backward()
    assert x.grad.tolist() == [[1, 0], [1, 0]]


def test_sizes_survive_pickling():
    x = paddle.ones([2, 3])
    shape, size = pickle.loads(pickle.dumps((x.shape, x.size)))
    assert (type(shape), shape, size) == (paddle.Size, (2, 3), 6)
