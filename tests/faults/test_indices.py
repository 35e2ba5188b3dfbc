"""Every op that takes indices refuses one that is out of range, and then takes a good one."""

import os

import numpy as np
import pytest

import piragua as paddle
from faults.modes import each_in_a_mode
from piragua.nn import functional as F

SIZE = 4
# Each op raises the type that it does in Paddle.
REFUSALS = (IndexError, ValueError)


def assigned(x, index):
    x = x.clone()
    x[index] = 7.0
    return x


def gradient_of_gather(x, index):
    x = x.detach()
    x.stop_gradient = False
    differentiate = paddle.grad if isinstance(x, paddle.Tensor) else paddle.static.gradients
    return differentiate([paddle.gather(x, index).sum()], [x])[0]


# Each takes a square matrix of SIZE rows, and SIZE indices.
LOOKUPS = {
    "gather": lambda x, i: paddle.gather(x, i),
    "gather_nd": lambda x, i: paddle.gather_nd(x, i[:, None]),
    "index_select": lambda x, i: paddle.index_select(x, i, axis=1),
    "index_sample": lambda x, i: paddle.index_sample(x, i[:, None]),
    "take": lambda x, i: paddle.take(x[0], i),
    "take_along_axis": lambda x, i: paddle.take_along_axis(x, i[:, None], 1),
    "subscript": lambda x, i: x[i],
    "two subscripts": lambda x, i: x[i, i],
    "0-d subscript": lambda x, i: x[i[-1]],
    "assignment": assigned,
    "scatter": lambda x, i: paddle.scatter(x, i, x),
    "scatter that adds": lambda x, i: paddle.scatter(x, i, x, overwrite=False),
    "scatter_nd": lambda x, i: paddle.scatter_nd(i[:, None], x, [SIZE, SIZE]),
    "scatter_nd_add": lambda x, i: paddle.scatter_nd_add(x, i[:, None], x),
    "put_along_axis": lambda x, i: paddle.put_along_axis(x, i[:, None], 1.0, 1),
    "put_along_axis that multiplies": lambda x, i: paddle.put_along_axis(x, i[:, None], 2.0, 1, "mul"),
    "index_add": lambda x, i: paddle.index_add(x, i, 0, x),
    "index_fill": lambda x, i: paddle.index_fill(x, i, 0, 1.0),
    "index_put": lambda x, i: paddle.index_put(x, (i,), x),
    "multiplex": lambda x, i: paddle.multiplex([x + k for k in range(SIZE)], i[:, None]),
    "embedding": lambda x, i: F.embedding(i, x),
    "one_hot": lambda x, i: F.one_hot(i, SIZE),
    "cross_entropy": lambda x, i: F.cross_entropy(x, i),
    "weighted cross_entropy": lambda x, i: F.cross_entropy(x, i, weight=x[1]),
    "nll_loss": lambda x, i: F.nll_loss(x, i),
    "multi_margin_loss": lambda x, i: F.multi_margin_loss(x, i),
    "max_unpool1d": lambda x, i: F.max_unpool1d(x[:1][None], i[None, None], 1),
    "shard_index": lambda x, i: paddle.shard_index(i[:, None], SIZE, 2, 0),
    "the gradient of gather": gradient_of_gather,
}


@each_in_a_mode(LOOKUPS)
def test_an_index_out_of_range(prepare, name):
    lookup, x = prepare(LOOKUPS[name]), np.arange(SIZE * SIZE, dtype="float32").reshape(SIZE, SIZE)
    good = [2, 0, 3, 1]
    before = lookup(x, good)
    # 2**32 + 1 would pass for 1 in 32 bits.
    for bad in (SIZE, -SIZE - 1, 2**32 + 1, 2**63 - 1, -(2**63)):
        with pytest.raises(REFUSALS, match="index|label|class|ids|input"):
            lookup(x, [*good[:-1], bad])
    np.testing.assert_array_equal(lookup(x, good), before)


@pytest.mark.parametrize("name", ["gather", "subscript", "assignment", "embedding"])
def test_an_empty_axis_has_no_index(prepare, name):
    with pytest.raises(REFUSALS, match="out of range"):
        prepare(LOOKUPS[name])(np.zeros((0, SIZE), "float32"), [0])


@pytest.mark.parametrize("name", ["scatter_", "index_add_", "index_put_", "put_along_axis_", "__setitem__"])
def test_a_failed_update_in_place_changes_nothing(name):
    x, index, rows = paddle.zeros([SIZE, SIZE]), paddle.to_tensor([0, 1, SIZE]), paddle.ones([3, SIZE])
    arguments = {
        "index_add_": (index, 0, rows),
        "index_put_": ((index,), rows),
        "put_along_axis_": (index[:, None].tile([1, SIZE]), rows, 0),
    }
    with pytest.raises(REFUSALS, match="out of range"):
        getattr(x, name)(*arguments.get(name, (index, rows)))
    assert not x.numpy().any()


FAR = [2**31, 2**32 + 1, 2**62, 2**63 - 1, -(2**32) + 1, -(2**63)]
# Each takes a matrix and an integer that has no limit. Past a few rows, all but its sign makes no difference.
UNBOUNDED = {
    "tril": paddle.tril,
    "triu": paddle.triu,
    "diagonal": paddle.diagonal,
    "trace": paddle.trace,
    "fill_diagonal_": lambda x, k: x.clone().fill_diagonal_(9, k),
    "tril_indices": lambda x, k: paddle.tril_indices(3, 4, k),
    "triu_indices": lambda x, k: paddle.triu_indices(3, 4, k),
    "start": lambda x, k: x[k:],
    "end": lambda x, k: x[:k],
    "start backwards": lambda x, k: x[k::-1],
    "end backwards": lambda x, k: x[:k:-2],
    "round": lambda x, k: paddle.round(x, k),
}


@each_in_a_mode(UNBOUNDED)
def test_a_far_offset_does_not_wrap_around(prepare, name):
    x = np.arange(1, 13, dtype="float32").reshape(3, 4)
    for far in FAR:
        expected = UNBOUNDED[name](paddle.to_tensor(x), 400 if far > 0 else -400).numpy()
        np.testing.assert_array_equal(prepare(lambda x, k=far: UNBOUNDED[name](x, k))(x), expected, err_msg=str(far))


@pytest.mark.parametrize("step", [2**40, 2**63 - 1, -(2**61), -(2**63)])
def test_a_far_step_takes_one_element(prepare, step):
    def cleared(x):
        x = x.clone()
        x[1::step] = 0
        return x

    first_row, without_second_row = prepare(lambda x: x[::step][::step]), prepare(cleared)
    for rows in (3, 0):
        x = np.arange(1, 1 + rows * 8, dtype="float32").reshape(rows, 8)
        np.testing.assert_array_equal(first_row(x), x[::step], strict=True)
        np.testing.assert_array_equal(without_second_row(x), x * (np.arange(rows) != 1)[:, None])


def test_a_long_step_within_its_axis_is_kept(prepare):
    assert prepare(lambda x: x.expand([2**24 + 1])[:: 2**23])([7]).tolist() == [7, 7, 7]


@pytest.mark.parametrize("shape", [(), (37,)])
def test_a_device_reports_the_cause_and_not_the_fault_that_follows_from_it(shape):
    lookup = paddle.jit.to_static(lambda x, i: x[(i * i + 5) // (i - i)], full_graph=True)
    with paddle.device.device_guard(os.environ.get("PIRAGUA_DEVICE") or "opencl"):
        x, index = paddle.ones([3]), paddle.ones(shape, "int64")
        with pytest.raises(ValueError, match="integer division by 0"):
            lookup(x, index)
