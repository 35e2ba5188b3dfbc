"""Programs whose size expressions grow, or that only the real sizes decide."""

import numpy as np
import pytest

import piragua as paddle
from piragua import _core, static


@pytest.mark.parametrize("cut", [slice(1, None), slice(None, -1), slice(1, -1), slice(-90, None), slice(None, 90)])
def test_a_chain_of_slices_keeps_its_sizes_short(cut):
    paddle.enable_static()
    y = x = static.data("x", [-1])
    expected = fed = np.arange(100, dtype="float32")
    for _ in range(30):
        y, expected = y[cut], expected[cut]
    executor = _core.Executor()
    (result,) = executor.run(x.program, {"x": fed}, [y], _core.Scope(), True)
    np.testing.assert_array_equal(result, expected)
    assert len(executor.stages(x.program, {"x": fed}, [y], _core.Scope())["plan_memory"]) < 2000


def test_the_parts_of_a_long_concatenation_share_their_kernels():
    parts = [np.full((1 + i % 5, 3), i, "float32") for i in range(200)]
    tensors = [paddle.to_tensor(part) for part in parts]
    before = _core.counters()
    np.testing.assert_array_equal(paddle.concat(tensors).numpy(), np.concatenate(parts))
    after = _core.counters()
    assert sum(after[name] - before[name] for name in ("kernels_compiled", "kernels_loaded")) <= 3


def test_unknown_sizes_that_cannot_be_equal_may_still_broadcast():
    paddle.enable_static()
    x = static.data("x", [-1])
    y = x + paddle.concat([x, paddle.ones([2])])
    executor = static.Executor()
    assert executor.run(feed={"x": np.array([5], "float32")}, fetch_list=[y])[0].tolist() == [10, 6, 6]
    with pytest.raises(ValueError, match="cannot be broadcast"):
        executor.run(feed={"x": np.ones(2, "float32")}, fetch_list=[y])


@pytest.mark.filterwarnings("ignore:.*dtype")
def test_integers_fed_for_floats_are_refused_by_name():
    paddle.enable_static()
    halved = static.data("pixels", [3]) / 2
    with pytest.raises(ValueError, match="'pixels' was declared as float32"):
        static.Executor().run(feed={"pixels": np.array([1, 2, 3])}, fetch_list=[halved])


def test_sizes_may_be_given_one_by_one():
    x = paddle.ones([6])
    assert (x.reshape(2, 3).shape, x.tile(2, 3).shape, x.expand(2, 6).shape) == ([2, 3], [2, 18], [2, 6])
