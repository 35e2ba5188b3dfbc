"""Products, convolutions and attention go to a plug-in's library, which here is the mock's, on top of OpenCL."""

from pathlib import Path

import numpy as np
import pytest

import piragua as paddle
import piragua.nn.functional as F
from piragua import static
from piragua.testing import is_full_run

MOCK = Path(__file__).resolve().parents[2] / "build/mock/libpiragua_device_mock.so"

pytestmark = pytest.mark.skipif(not MOCK.exists(), reason="needs the folder of ./dev build")
in_full_runs = pytest.mark.skipif(not is_full_run(), reason="compiles many kernels")


@pytest.fixture(autouse=True)
def place(fresh_framework, monkeypatch):
    monkeypatch.setenv("PIRAGUA_PLUGIN_PATH", str(MOCK.parent))
    paddle.set_device("cpu")
    return paddle.CustomPlace("mock", 0)


@pytest.fixture
def calls_made(place, agree):
    """Compares a function and its gradients with the CPU's, and counts the calls that the library took."""

    def run(function, shapes, dtype="float32", order=1, tolerance=1e-5):
        def with_gradients():
            generator = np.random.default_rng(0)

            def draw(shape):
                return paddle.to_tensor(generator.uniform(-1, 1, shape).astype("float32")).astype(dtype)

            inputs = [draw(shape) for shape in shapes]
            for tensor in inputs:
                tensor.stop_gradient = False
            latest = [function(*inputs)]
            results = list(latest)
            for step in range(order):
                weights = [draw(each.shape) for each in latest]
                latest = paddle.grad(latest, inputs, weights, create_graph=step + 1 < order)
                results += latest
            assert {result.dtype for result in results} == {inputs[0].dtype}
            return [result.astype("float32") for result in results]

        before = place._device.counters()["library_calls"]
        agree(with_gradients, tolerance)
        return place._device.counters()["library_calls"] - before

    return run


def grouped(x, weight):
    return F.conv2d(x, weight, stride=(2, 1), padding=[1, 0, 2, 1], dilation=(1, 2), groups=2)


# A graph that an earlier test recorded would replay its calls uncounted, so each test has a batch size of its own.
def images(batch):
    return [(batch, 4, 6, 5), (6, 2, 3, 2)]


def heads(batch, of_query=4):
    return [(batch, 5, of_query, 8), (batch, 6, 2, 8), (batch, 6, 2, 8)]


def causal(query, key, value):
    return F.scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)


def test_a_product_and_its_gradients_are_one_call_each(calls_made):
    assert calls_made(F.linear, [(9, 17), (17, 33), (33,)]) == 3


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (grouped, images(2)),
        (lambda x, w: F.conv2d(x, w, stride=2, padding="SAME", data_format="NHWC"), [(2, 6, 5, 4), (3, 4, 3, 3)]),
        (lambda x, w: F.conv2d_transpose(x, w, None, 2, 1, [1, 0], groups=2), [(2, 4, 3, 5), (4, 3, 3, 2)]),
        pytest.param(lambda x, w: F.conv3d(x, w, padding=1), [(2, 2, 3, 4, 5), (3, 2, 2, 3, 2)], marks=in_full_runs),
    ],
)
def test_a_convolution_and_its_gradients_are_one_call_each(calls_made, function, shapes):
    assert calls_made(function, shapes) == 3


@in_full_runs
def test_a_convolution_is_differentiated_twice_in_the_library(calls_made):
    assert calls_made(grouped, images(3), order=2) == 5


@in_full_runs
def test_halves_reach_the_library_only_if_the_user_gave_halves(calls_made):
    # The mock declines float16.
    assert calls_made(grouped, images(2), "float16", order=0, tolerance=2e-3) == 0

    @paddle.jit.to_static(full_graph=True)
    def widened(x, weight):
        return grouped(x.astype("float32"), weight.astype("float32")).astype("float16")

    assert calls_made(widened, images(2), "float16", order=0, tolerance=2e-3) == 1


@in_full_runs
def test_some_convolutions_are_kept_from_the_library(calls_made, monkeypatch):
    monkeypatch.setenv("PIRAGUA_MOCK_DECLINES", "matmul")
    assert calls_made(lambda x, w: F.conv2d(x, w, groups=4), [(2, 4, 5, 5), (4, 1, 3, 3)]) == 0
    assert calls_made(grouped, images(0)) == 0
    # The last row of the result lies past every window.
    shapes = [(2, 4, 3, 5), (4, 3, 3, 2)]
    assert calls_made(lambda x, w: F.conv2d_transpose(x, w, output_padding=1, dilation=2), shapes) == 0


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (grouped, images(4)),
        pytest.param(
            lambda x, w: F.conv3d(x, w, dilation=(1, 2, 1), groups=2),
            [(3, 4, 3, 5, 4), (2, 2, 2, 2, 3)],
            marks=in_full_runs,
        ),
    ],
)
def test_a_declined_convolution_runs_in_our_own_kernels(calls_made, monkeypatch, function, shapes):
    monkeypatch.setenv("PIRAGUA_MOCK_DECLINES", "convolution matmul")
    assert calls_made(function, shapes) == 0


@pytest.mark.parametrize(("declined", "is_replayed"), [("", True), ("convolution", False)])
def test_graphs_hold_the_calls_that_the_library_takes(place, monkeypatch, declined, is_replayed):
    def steps():
        x = static.data("x", [2, 6, 6, 3])
        y = x
        for i in range(3):
            y = F.conv2d(y, static.data(f"w{i}", [3, 3, 1, 1]), data_format="NHWC")
        executor = static.Executor(paddle.device.to_place(None))
        feed = {f"w{i}": np.arange(9, dtype="float32").reshape(3, 3, 1, 1) / 9 for i in range(3)}
        return [
            executor.run(feed=feed | {"x": np.full([2, 6, 6, 3], step, "float32")}, fetch_list=[y])[0]
            for step in range(6)
        ]

    monkeypatch.setenv("PIRAGUA_MOCK_DECLINES", declined)
    before = place._device.counters()["replays"]
    paddle.enable_static()
    found = {}
    for where in (paddle.CPUPlace(), place):
        with paddle.device.device_guard(where), static.program_guard(static.Program(), static.Program()):
            found[where] = steps()
    np.testing.assert_allclose(found[place], found[paddle.CPUPlace()], rtol=1e-5)
    assert (place._device.counters()["replays"] > before) == is_replayed


def test_attention_on_halves_is_one_call_each_way(calls_made):
    # An eager backward pass runs the forward one again, for its statistics.
    assert calls_made(causal, heads(2), "bfloat16", tolerance=2e-2) == 3


@in_full_runs
def test_attention_is_differentiated_twice(calls_made):
    assert calls_made(causal, heads(3), "bfloat16", order=2, tolerance=4e-2) >= 3


@in_full_runs
@pytest.mark.parametrize(("declined", "calls"), [("matmul forward backward", 0), ("matmul forward", 1)])
def test_declined_attention_runs_in_our_own_kernels(calls_made, monkeypatch, declined, calls):
    monkeypatch.setenv("PIRAGUA_MOCK_DECLINES", declined)
    assert calls_made(causal, heads(4 + calls), "bfloat16", tolerance=2e-2) == calls


@in_full_runs
def test_attention_is_kept_from_the_library_if_it_would_lose_an_argument(calls_made, monkeypatch):
    monkeypatch.setenv("PIRAGUA_MOCK_DECLINES", "matmul")
    masked = lambda q, k, v, mask: F.scaled_dot_product_attention(q, k, v, mask)  # noqa: E731
    assert calls_made(masked, [*heads(2, 2), (2, 2, 5, 6)], "bfloat16", order=0, tolerance=2e-2) == 0
    scaled = lambda q, k, v: F.scaled_dot_product_attention(q, k, v, scale=3.0)  # noqa: E731
    assert calls_made(scaled, heads(2, 2), "bfloat16", order=0, tolerance=2e-2) == 0
    assert calls_made(paddle.jit.to_static(scaled), heads(2, 2), "bfloat16", order=0, tolerance=2e-2) == 1
    assert calls_made(causal, heads(2), order=0) == 0


@in_full_runs
def test_attention_with_no_keys_gives_zeros(calls_made):
    assert calls_made(causal, [(2, 5, 2, 8), (2, 0, 2, 8), (2, 0, 2, 8)], "bfloat16") == 0
