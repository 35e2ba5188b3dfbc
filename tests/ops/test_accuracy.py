"""float32 elementary functions over their whole range, and the rounding of 16-bit floats."""

import zlib

import numpy as np
import pytest

import piragua as paddle
from ops import references
from ops.running import assert_same, evaluate, every_mode, run_encoded
from piragua.testing import is_full_run
from piragua.testing.dtypes import HALVES, decode, rounded

MOST_ULPS = 4
# Primes, so that the low bits take every value.
STRIDE = 61 if is_full_run() else 2039
CHUNK = 1 << 21

FUNCTIONS = {
    **{name: getattr(np, name) for name in ("exp", "expm1", "log", "log1p", "log2", "log10", "sqrt")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": references.erf,
    "sigmoid": references.sigmoid,
    "softplus": lambda x: np.logaddexp(x, 0),
}
BINARY_FUNCTIONS = {"pow": np.power, "atan2": np.arctan2}


def with_negatives(values):
    values = np.asarray(values, np.float32)
    return np.concatenate([values, -values])


def floats_of(bits):
    return np.asarray(bits).astype(np.uint32).view(np.float32)


def neighbourhoods(values, radius):
    return floats_of(with_negatives(values).view(np.uint32)[:, None] + np.arange(-radius, radius + 1)).ravel()


LIMITS = np.finfo(np.float32)
SPECIAL = with_negatives(
    [0, LIMITS.smallest_subnormal, LIMITS.tiny, 0.5, 1, 2, 3, 2**24 + 2, LIMITS.max, np.inf, np.nan]
)
# Where a function has a root or a pole, overflows, turns subnormal, or is likely to change its formula.
EDGES = neighbourhoods(
    [0, np.inf, 0.875, 17.33, 87.33655, 88.72284, 89.41599, 103.27893, 103.97208, 0.5**0.5, 2**0.5, 1 - 0.5**0.5]
    + [np.pi / 2 * k for k in range(1, 9)]
    + [np.log(2) / 2 * k for k in range(1, 9)]
    + [2.0**k for k in range(-126, 128)],
    radius=64,
)


def assert_accurate(name, reference, arguments, mode="eager"):
    actual = decode(run_encoded(getattr(paddle, name, None) or getattr(paddle.nn.functional, name), arguments, mode))
    with np.errstate(all="ignore"):
        exact = reference(*map(decode, arguments))
        # Infinity counts as the number after the largest one, so that a result on the brink may go either way.
        near, far = np.clip(exact, -(2.0**128), 2.0**128), np.clip(actual, -(2.0**128), 2.0**128)
        ulps = np.abs(far - near) / np.ldexp(
            1.0, np.maximum(np.frexp(np.maximum(np.abs(near), 2.0**-149))[1] - 24, -149)
        )
    must_be_exact = (exact == 0) | (np.abs(exact) > 2.0**129)
    is_right = np.where(must_be_exact, ulps == 0, ulps <= MOST_ULPS) & (np.signbit(actual) == np.signbit(exact))
    wrong = np.flatnonzero(~np.where(np.isnan(exact), np.isnan(actual), is_right))
    worst = wrong[np.argsort(-np.nan_to_num(ulps[wrong], nan=np.inf))[:5]]
    assert wrong.size == 0, f"{wrong.size} are wrong:\n" + "\n".join(
        f"{name}{[float(x[i]) for x in arguments]} is {actual[i]}, not {exact[i]}: {ulps[i]:.2f} ULP" for i in worst
    )


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_over_all_bit_patterns(name):
    for start in range(zlib.crc32(name.encode()) % STRIDE, 2**32, STRIDE * CHUNK):
        bits = np.arange(start, min(start + STRIDE * CHUNK, 2**32), STRIDE)
        assert_accurate(name, FUNCTIONS[name], [floats_of(bits)])


@pytest.mark.parametrize("mode", ["eager", "static", "interpreted"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_at_special_values_and_edges(name, mode):
    assert_accurate(name, FUNCTIONS[name], [np.concatenate([EDGES, SPECIAL])], mode)


@pytest.mark.parametrize("mode", ["eager", "static", "interpreted"])
@pytest.mark.parametrize("name", BINARY_FUNCTIONS)
def test_binary_function_at_special_values(name, mode):
    assert_accurate(name, BINARY_FUNCTIONS[name], [grid.ravel() for grid in np.meshgrid(SPECIAL, SPECIAL)], mode)


@pytest.mark.parametrize("name", BINARY_FUNCTIONS)
def test_binary_function_at_random_points(name):
    generator = np.random.default_rng(0)
    count = 4_000_000 if is_full_run() else 200_000
    anything = floats_of(generator.integers(0, 2**32, (2, count)))
    moderate = generator.uniform(-8, 8, (2, count))
    whole_exponents = [moderate[0], np.rint(moderate[1] * 5)]
    # Powers that spread over the whole range, from bases near 1 and far from it.
    bases = np.exp2(generator.choice([-1, 1], count) * np.exp2(generator.uniform(-20, 7, count)))
    spread = [bases, generator.uniform(-152, 130, count) / np.log2(bases)]
    for pair in (anything, moderate, whole_exponents, spread):
        assert_accurate(name, BINARY_FUNCTIONS[name], [np.asarray(side, np.float32) for side in pair])


def assert_same_numbers(actual, expected):
    assert_same(actual, expected)
    is_number = ~np.isnan(expected)
    assert_same(np.signbit(actual[is_number]), np.signbit(expected[is_number]))


def every_half(dtype):
    return np.arange(2**16, dtype=np.uint16).view(np.uint16 if dtype == "bfloat16" else np.float16)


@pytest.mark.parametrize("mode", ["eager", "interpreted"])
@pytest.mark.parametrize("wide", ["float32", "float64"])
@pytest.mark.parametrize("dtype", HALVES)
def test_every_half_widens_exactly(dtype, wide, mode):
    halves = every_half(dtype)
    assert_same_numbers(decode(run_encoded(lambda x: paddle.cast(x, wide), [halves], mode)), decode(halves))


@pytest.mark.parametrize("mode", ["eager", "interpreted"])
@pytest.mark.parametrize("dtype", HALVES)
def test_float32_narrows_to_the_nearest_even_half_at_every_boundary(dtype, mode):
    ladder = decode(every_half(dtype))[: 2**15]
    ladder = ladder[~np.isnan(ladder)]
    below, above = ladder[:-1], ladder[1:]
    gaps = np.diff(below)
    middle = (below + np.append(gaps, gaps[-1]) / 2).astype(np.float32)
    even = np.where(np.arange(below.size) % 2 == 0, below, above)
    # The first NaN has no bit set in the half that is kept.
    rest = floats_of([0x7F800001, 0x7FC00000, 0x7FFFFFFF, 0x7F800000, 0x7F7FFFFF, 1])
    inputs = [below.astype(np.float32), np.nextafter(middle, -np.inf), middle, np.nextafter(middle, np.inf), rest]
    expected = np.concatenate([below, below, even, above, [np.nan, np.nan, np.nan, np.inf, np.inf, 0]])
    narrowed = run_encoded(lambda x: paddle.cast(x, dtype), [with_negatives(np.concatenate(inputs))], mode)
    assert_same_numbers(decode(narrowed), np.concatenate([expected, -expected]))


@every_mode
@pytest.mark.parametrize("dtype", [*HALVES, "float32"])
def test_each_op_that_the_user_wrote_rounds_its_result(dtype, mode):
    x, y, z = rounded(np.random.default_rng(0).uniform(0.5, 4, (3, 1001)), dtype)

    def step(values):
        return rounded(values, dtype)

    expected = step(step(step(step(x * y) + z) / y) - x)
    assert np.mean(expected != step((x * y + z) / y - x)) > 0.2
    assert_same(evaluate(lambda x, y, z: (x * y + z) / y - x, [x, y, z], mode, dtype), expected)


@every_mode
@pytest.mark.parametrize("dtype", HALVES)
def test_a_cast_there_and_back_rounds(dtype, mode):
    x = rounded(np.random.default_rng(0).uniform(-4, 4, 1001), "float32")
    assert_same(evaluate(lambda x: paddle.cast(paddle.cast(x, dtype), "float32"), [x], mode), rounded(x, dtype))


@every_mode
def test_float16_overflows_between_two_ops(mode):
    assert_same(evaluate(lambda x: x * x / x, [[200, 300]], mode, "float16"), [200, np.inf])


@every_mode
@pytest.mark.parametrize("dtype", HALVES)
def test_one_op_accumulates_halves_in_float32(dtype, mode):
    ones = np.ones(5120)
    assert_same(evaluate(paddle.sum, [ones], mode, dtype), 5120)
    assert_same(evaluate(paddle.mean, [ones * 96], mode, dtype), 96)
    assert_same(evaluate(paddle.matmul, [ones[None], ones[:, None]], mode, dtype), [[5120]])


@pytest.mark.parametrize("mode", ["eager", "static", "unknown sizes"])
@pytest.mark.parametrize(("shape", "axis"), [((4_000_003,), 0), ((1_000_003, 3), 0), ((3, 1_000_003), 1)])
def test_a_long_float32_sum_does_not_drift(shape, axis, mode):
    total = evaluate(lambda x: paddle.sum(x, axis), [np.full(shape, 0.1, np.float32)], mode)
    np.testing.assert_allclose(total, float(np.float32(0.1)) * shape[axis], rtol=1e-5)
