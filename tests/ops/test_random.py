"""Random ops: their distributions, their seeding, and dropout's gradient."""

import numpy as np
import pytest

import piragua as paddle
from ops.running import assert_same, evaluate, every_mode, run_encoded, with_gradients
from ops.table.draws import DRAWS
from piragua import _core
from piragua.nn import functional as F
from piragua.testing import Input, OpCase, check_op, is_full_run, modes
from piragua.testing.compare import read_result
from piragua.testing.dtypes import HALVES, encode, epsilon
from piragua.testing.trials import MODES

# A right generator strays this many standard errors once in two million checks.
SIGMAS = 5

every_draw = pytest.mark.parametrize("draw", DRAWS, ids=lambda draw: draw.name)


@pytest.fixture(autouse=True)
def seeded():
    state = _core.random_state()
    paddle.seed(7)
    yield
    _core.set_random_state(state)


def sample(draw, shape, mode="eager", dtype=None):
    dtype = dtype or draw.dtypes[0]
    return read_result("the draw", run_encoded(draw.function, [encode(np.ones(shape), dtype)], mode), dtype, shape)


def assert_uncorrelated(first, second):
    assert abs(np.corrcoef(first.real.ravel(), second.real.ravel())[0, 1]) < SIGMAS / np.sqrt(first.size)


@pytest.mark.parametrize(
    ("draw", "dtype", "mode"),
    [
        pytest.param(draw, dtype, mode, id=f"{draw.name}, {dtype}, {mode}")
        for draw in DRAWS
        for dtype in draw.dtypes
        for mode in (MODES if is_full_run() else ["eager"])
    ],
)
def test_draws_follow_their_distribution(draw, dtype, mode):
    drawn = sample(draw, (301, 667), mode, dtype)
    assert draw.is_possible(drawn).all()
    for part in (drawn.real, drawn.imag) if np.iscomplexobj(drawn) else (drawn,):
        for point in draw.points:
            share = draw.distribution(point)
            # Rounding moves draws that are within half a step onto the point, and from the upper end of a range.
            rounding = epsilon(dtype) if dtype in HALVES else 0
            assert abs(np.mean(part <= point) - share) < SIGMAS * np.sqrt(share * (1 - share) / part.size) + rounding
    assert_uncorrelated(drawn[:, 1:], drawn[:, :-1])
    assert_uncorrelated(drawn[1:], drawn[:-1])
    if np.iscomplexobj(drawn):
        assert_uncorrelated(drawn.real, drawn.imag)


@pytest.mark.parametrize(("function", "mean", "variance"), [(paddle.rand, 0.5, 1 / 12), (paddle.randn, 0, 1)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_moments(function, mean, variance, dtype):
    drawn = function([1_000_000], dtype).numpy().astype(float)
    assert abs(drawn.mean() - mean) < SIGMAS * np.sqrt(variance / drawn.size)
    assert abs(drawn.var() - variance) < SIGMAS * variance * np.sqrt(2 / drawn.size)
    # float64 draws are not float32 ones, widened.
    assert np.array_equal(drawn, drawn.astype(np.float32)) == (dtype == "float32")


@every_draw
@every_mode
def test_a_seed_repeats_the_draws_and_nothing_else_does(draw, mode):
    def two_draws(seed):
        paddle.seed(seed)
        return np.stack([sample(draw, (31, 67), mode) for _ in range(2)])

    first, again, other = two_draws(1), two_draws(1), two_draws(2)
    assert_same(again, first)
    assert_uncorrelated(first[0], first[1])
    assert_uncorrelated(first, other)


@every_draw
def test_two_like_draws_in_one_program_differ_and_so_do_two_runs(draw):
    ones = encode(np.ones((31, 67)), draw.dtypes[0])
    program, fetches = modes.trace(lambda x: [draw.function(*x), draw.function(*x)], [modes.Operand(ones)], False)
    executor = _core.Executor()
    first, second = (executor.run(program, modes.name_feeds([ones]), fetches, _core.Scope(), True) for _ in range(2))
    assert_uncorrelated(*first)
    assert_uncorrelated(first[0], second[0])


@every_draw
@pytest.mark.parametrize("mode", ["eager", "unknown sizes", "interpreted"])
@pytest.mark.parametrize("shape", [(), (0, 67)])
def test_0d_and_empty_draws(draw, shape, mode):
    assert draw.is_possible(sample(draw, shape, mode)).all()


def test_draws_do_not_depend_on_the_thread_count():
    threads, drawn = _core.thread_count(), []
    try:
        for count in (1, 3):
            _core.set_thread_count(count)
            paddle.seed(1)
            drawn.append(paddle.randn([500_001]).numpy())
    finally:
        _core.set_thread_count(threads)
    assert_same(*drawn)


@every_mode
def test_the_gradient_of_dropout_uses_the_forward_mask(mode):
    x, cotangent = np.random.default_rng(0).integers(1, 9, (2, 31, 67))
    y, d_x = with_gradients(lambda x: F.dropout(x, 0.5), [x], mode, cotangent=cotangent)
    assert 0.4 < np.mean(y == 0) < 0.6
    assert_same(y, x * 2 * (y != 0))
    assert_same(d_x, cotangent * 2 * (y != 0))


@every_mode
def test_dropout_along_an_axis_drops_whole_slices(mode):
    y = evaluate(lambda x: F.dropout(x, 0.5, axis=1), [np.ones((3, 67, 5))], mode)
    assert_same(y, np.broadcast_to(y[:1, :, :1], y.shape))
    assert set(y.ravel()) == {0, 2}


@pytest.mark.parametrize(
    ("attributes", "factor"),
    [
        ({"p": 0.0}, 1),
        ({"p": 1.0}, 0),
        ({"p": 0.25, "training": False}, 1),
        ({"p": 0.25, "training": False, "mode": "downscale_in_infer"}, 0.75),
    ],
    ids=str,
)
def test_dropout_that_leaves_nothing_to_chance(attributes, factor):
    check_op(OpCase("dropout", lambda x: F.dropout(x, **attributes), lambda x: x * factor, [Input((3, 67))]))
