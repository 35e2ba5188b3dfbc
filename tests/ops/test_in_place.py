"""What the table cannot show of in-place ops: that they write the operand's own storage."""

import numpy as np
import pytest

import piragua as paddle
from ops.running import assert_same, every_mode, run_encoded
from ops.table.in_place import ATTRIBUTES, PURE_ROWS, ROWS
from piragua import _C_ops, _core
from piragua.testing.compare import expect_result
from piragua.testing.dtypes import encode
from piragua.testing.samples import Sample


@pytest.mark.parametrize("name", [row.name.removesuffix("_") for row in ROWS])
def test_an_update_of_a_view_reaches_its_base_and_nothing_else(name):
    pure = PURE_ROWS[name]
    dtype = pure.dtypes[0]
    sample = Sample(pure, dtype, "ordinary")
    x, *others = (encode(values, dtype) for values in sample.inputs)
    base = paddle.to_tensor(np.repeat(x, 2, axis=-1))
    view = base[..., 1::2]
    address, version = view.data_ptr(), base.inplace_version

    assert _core.ops[f"{name}_"](view, *map(paddle.to_tensor, others), *ATTRIBUTES.get(name, ())) is view
    assert view.data_ptr() == address and base.inplace_version > version
    expect_result("the view", base.numpy()[..., 1::2], sample.results[0], dtype, pure.ulps, sample.magnitudes[0])
    assert_same(base.numpy()[..., ::2], x)


def test_an_operand_that_overlaps_the_target_is_read_before_it_is_written():
    values = np.arange(67 * 67, dtype=np.float32).reshape(67, 67)
    x = paddle.to_tensor(values)
    x.add_(paddle.transpose(x, [1, 0]))
    assert_same(x.numpy(), values + values.T)

    x = paddle.to_tensor(values)
    x[:, 1:] = x[:, :-1]
    assert_same(x.numpy()[:, 1:], values[:, :-1])


@every_mode
def test_a_use_before_the_update_sees_the_old_contents(mode):
    def function(x):
        target = paddle.assign(x)
        before = target * 2
        _C_ops.add_(target, x)
        return before * 100 + target

    assert_same(run_encoded(function, [np.float32([1, 2])], mode), [202, 404])


def test_overwriting_what_backward_needs_is_an_error():
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    y = paddle.exp(x)
    y.scale_(2)
    with pytest.raises(RuntimeError):
        y.sum().backward()
