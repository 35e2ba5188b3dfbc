"""Programs that break what a pass or a schedule might take for granted."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import piragua as paddle
from piragua import _core, static
from piragua.nn import functional as F

# A read this far past a small buffer faults.
LONG = 1 << 22


def run(*fetches, **feed):
    return static.Executor().run(feed=feed, fetch_list=list(fetches))


@pytest.fixture(autouse=True)
def static_mode():
    paddle.enable_static()


def sum_over_trips(term):
    """`term(a, b)` once a trip, for two vectors whose lengths depend on data; and its gradient."""
    x, y, trips = static.data("x", [-1]), static.data("y", [-1]), static.data("trips", [], "int64")
    y.stop_gradient = False
    a, b = paddle.masked_select(x, x > 0), paddle.masked_select(y, y > 0)
    start = [paddle.zeros([], "int64"), paddle.zeros([])]
    _, total = static.nn.while_loop(lambda i, _: i < trips, lambda i, total: [i + 1, total + term(a, b)], start)
    return total, static.gradients([total], [y])[0]


@pytest.mark.parametrize("trips", [0, 2])
def test_an_invariant_waits_for_the_check_of_a_size_that_turns_out_to_broadcast(trips):
    fetches = sum_over_trips(lambda a, b: paddle.exp(a * b - 1).sum())
    total, gradient = run(*fetches, x=np.ones(LONG, "float32"), y=np.ones(1, "float32"), trips=np.array(trips))
    assert (total, gradient[0]) == (trips * LONG, trips * LONG)


def test_an_invariant_whose_sizes_do_not_fit_fails_only_if_there_is_a_trip():
    fetches = sum_over_trips(lambda a, b: paddle.exp(b.reshape([LONG])).sum() * a.sum())
    feed = {"x": np.ones(3, "float32"), "y": np.ones(2, "float32")}
    assert run(*fetches, trips=np.array(0), **feed)[0] == 0
    with pytest.raises(ValueError, match="reshape"):
        run(*fetches, trips=np.array(1), **feed)


def test_an_invariant_of_a_size_from_data_is_hoisted_if_nothing_checks_it():
    total, _ = sum_over_trips(lambda a, _: paddle.sin(a).sum())
    feed = {"x": np.ones(3, "float32"), "y": np.ones(2, "float32"), "trips": np.array(1)}
    text = _core.Executor().stages(total.program, feed, [total], _core.Scope())["simplify"]
    assert text.index("sin(") < text.index("while(")


def test_an_empty_part_may_start_a_concatenation_whose_size_depends_on_data():
    x, fed = static.data("x", [40]), np.arange(40, dtype="float32")
    (joined,) = run(paddle.concat([paddle.zeros([0]), paddle.masked_select(x, x > 3), x]), x=fed)
    assert_array_equal(joined, np.concatenate([fed[4:], fed]))


@pytest.mark.parametrize("line", ["w * 2", "m * w", "w * m"])
def test_a_convolution_of_ones_does_not_take_a_factor_of_its_filter_for_the_image(line):
    random = np.random.default_rng(0)
    feed = {"m": random.random((3, 3), "float32"), "w": random.random((16, 16, 3, 3), "float32")}
    weight = eval(line, {name: static.data(name, fed.shape) for name, fed in feed.items()})
    (result,) = run(F.conv2d(paddle.ones([1, 16, 20, 20]), weight), **feed)
    assert_allclose(result[0].T, np.broadcast_to(eval(line, dict(feed)).sum((1, 2, 3)), (18, 18, 16)), rtol=1e-5)


@pytest.mark.parametrize("line", ["F.embedding(twice, x[:, None])", "paddle.index_sample(x[None], twice[None])"])
def test_positions_that_are_known_when_compiling_may_still_collide(line):
    x = static.data("x", [64])
    x.stop_gradient = False
    twice = paddle.arange(64).unsqueeze(1).expand([64, 2]).reshape([-1])
    (gradient,) = static.gradients([eval(line, globals(), {"x": x, "twice": twice}).sum()], [x])
    assert_array_equal(run(gradient, x=np.ones(64, "float32"))[0], np.full(64, 2))


def test_a_weight_that_is_overwritten_by_name_counts_as_changed():
    x, kept, overwritten = static.data("x", [1]), *(static.create_parameter([1], "float32") for _ in range(2))
    paddle._C_ops.set_parameter(x * kept + overwritten, overwritten.name)
    assert [value.name for value in _core.changed_inputs(x.program)] == [overwritten.name]
