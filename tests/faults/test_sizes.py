"""A size that no tensor can have is refused at once, in whichever op it arises."""

import numpy as np
import pytest

import piragua as paddle
from faults.isolation import in_child
from faults.modes import each_in_a_mode
from piragua.nn import functional as F

# Each takes a matrix of 4 x 4, and makes at least n * n elements.
GROWTHS = {
    "zeros": lambda x, n: paddle.zeros([n, n]),
    "empty": lambda x, n: paddle.empty([n, n]),
    "rand": lambda x, n: paddle.rand([n, n]),
    "randint": lambda x, n: paddle.randint(0, 5, [n, n]),
    "randperm": lambda x, n: paddle.randperm(n * n),
    "arange": lambda x, n: paddle.arange(n * n),
    "linspace": lambda x, n: paddle.linspace(0, 1, n * n),
    "eye": lambda x, n: paddle.eye(n),
    "tril_indices": lambda x, n: paddle.tril_indices(n, n),
    "tile": lambda x, n: paddle.tile(x, [n, n]),
    "repeat_interleave": lambda x, n: paddle.repeat_interleave(x, n * n),
    "repeat_interleave by a tensor": lambda x, n: x.repeat_interleave(paddle.full([4], min(n * n, 2**62), "int64"), 0),
    "expand": lambda x, n: x.expand([n, n, 4, 4]) + 1,
    "broadcasting": lambda x, n: x[:1, :1].expand([n, 1]) + x[:1, :1].expand([1, n]),
    "pad": lambda x, n: F.pad(x, [n, n, n, n]),
    "pad that replicates": lambda x, n: F.pad(x[None, None], [n, n, n, n], "replicate"),
    "one_hot": lambda x, n: F.one_hot(x.astype("int64"), n * n),
    "diag": lambda x, n: paddle.diag(x[0], n),
    "diag_embed": lambda x, n: paddle.diag_embed(x, n),
    "vander": lambda x, n: paddle.vander(x[0], n * n),
    "bincount": lambda x, n: paddle.bincount(x[0].astype("int64") * min(n * n, 2**63 - 1)),
    "histogram": lambda x, n: paddle.histogram(x, n * n),
    "sequence_mask": lambda x, n: F.sequence_mask(x.astype("int64"), n * n),
    "scatter_nd": lambda x, n: paddle.scatter_nd(paddle.ones([4, 2], "int64"), x[0], [n, n]),
    "interpolate": lambda x, n: F.interpolate(x[None, None], [n, n], mode="bilinear"),
    "adaptive_avg_pool2d": lambda x, n: F.adaptive_avg_pool2d(x[None, None], n),
    "conv2d": lambda x, n: F.conv2d(x[None, None], x[None, None], padding=n),
    "conv2d_transpose": lambda x, n: F.conv2d_transpose(x[None, None], x[None, None], stride=n),
    "fft": lambda x, n: paddle.fft.fft(x, n * n),
    "matmul": lambda x, n: paddle.matmul(x[:1].expand([n, 4]), x[:, :1].expand([4, n])),
    "multinomial": lambda x, n: paddle.multinomial(x, n * n, replacement=True),
}


@each_in_a_mode(GROWTHS)
def test_a_size_past_all_memory_or_past_64_bits(prepare, name):
    x = np.ones((4, 4), "float32")
    # The count fits in 64 bits; then only its bytes overflow; then it wraps to 0; then it is no int64 itself.
    for n in (2**25, 2**31, 2**32, 2**64):
        with pytest.raises((MemoryError, ValueError, OverflowError)):
            prepare(lambda x, n=n: GROWTHS[name](x, n))(x)
    assert prepare(lambda x: GROWTHS[name](x, 3))(x).size >= 9


VIEWS = {
    "expand": lambda x: x.expand([2**32, 2**32, 4]),
    "reshape": lambda x: x.reshape([2**62 + 1, 4]),
    "reshape with -1": lambda x: x.reshape([2**32, 2**32, -1]),
    "as_strided by its shape": lambda x: x.as_strided([2**32, 2**32], [0, 0]),
    "as_strided by its strides": lambda x: x.as_strided([5], [2**62]),
    "as_strided by its offset": lambda x: x.as_strided([2], [1], 2**63 - 4),
    "set_": lambda x: paddle.ones([1]).set_(x, [5], [2**62]),
    "view": lambda x: x.view([2**62 + 1, 4]),
    "split": lambda x: paddle.split(x, [2**63 - 1, 2**63 - 1, 6]),
    "concat": lambda x: paddle.concat([x[:1].astype("bool").expand([2**62])] * 4),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_whose_size_wraps_around_is_refused(name):
    with pytest.raises((ValueError, IndexError)):
        VIEWS[name](paddle.ones([4]))


def test_a_size_that_is_fed(prepare):
    square = prepare(lambda n: paddle.ones([n, n]))
    for n, error in [(2**25, MemoryError), (2**31, ValueError), (2**32, ValueError), (-2, ValueError)]:
        with pytest.raises(error):
            square(n)
    assert square(2).tolist() == [[1, 1], [1, 1]]


def test_an_empty_tensor_may_have_long_axes(prepare):
    assert prepare(lambda x: paddle.tile(x, [1, 2**40]).sum())(np.ones((0, 3), "float32")) == 0


@pytest.mark.parametrize("op", [F.softmax, F.log_softmax])
def test_the_long_axes_of_an_empty_result_are_not_walked(op):
    assert in_child(lambda: list(op(paddle.ones([2**40, 0])).shape), cpu_seconds=5) == [2**40, 0]


def test_a_slice_of_an_unknown_size_may_turn_out_to_broadcast(prepare):
    repeat_first = prepare(lambda x: x[:1].expand([3]))
    assert repeat_first([5, 6]).tolist() == [5, 5, 5]
    with pytest.raises(ValueError, match="cannot be broadcast"):
        repeat_first(np.zeros(0, "int64"))


def test_a_window_that_is_nearly_all_padding_is_refused(prepare):
    x = np.ones((1, 2, 4, 4), "float32")
    with pytest.raises(ValueError, match="may exceed the input by 65536"):
        prepare(lambda x: F.max_pool2d(x, [2**20, 2], 1, "SAME"))(x)
    with pytest.raises(ValueError, match="at most 65536"):
        prepare(lambda x: F.local_response_norm(x, 2**20))(x)
