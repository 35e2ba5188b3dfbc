"""Long chains and deep nests, on the usual stack and on a thread with a small one."""

import sys

import numpy as np
import pytest

import piragua as paddle
from faults.isolation import in_child, on_thread
from piragua import _core, static
from piragua.testing.trials import is_full_run

EAGER_LINKS, STATIC_LINKS = (500_000, 100_000) if is_full_run() else (100_000, 2000)
DEEPEST_REGION = 256


def on_small_stack(function):
    return in_child(lambda: on_thread(function, 128), cpu_seconds=300)


class Keeps(paddle.autograd.PyLayer):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x * 1

    @staticmethod
    def backward(context, gradient):
        return gradient


def hooked(x):
    y = x * 1
    y.register_hook(lambda gradient, kept=x: gradient)
    return y


def packed(x):
    with paddle.autograd.saved_tensors_hooks(lambda saved: (saved, x), lambda pair: pair[0]):
        return x.abs()


# In the last three, each link holds the one before through Python objects.
LINKS = {
    "ops": (lambda x: x * 1, EAGER_LINKS),
    "PyLayer": (Keeps.apply, EAGER_LINKS // 20),
    "hooks": (hooked, EAGER_LINKS // 20),
    "packed": (packed, EAGER_LINKS // 20),
}


@pytest.mark.parametrize("name", LINKS)
def test_a_long_eager_chain_is_differentiated_and_freed(name):
    link, length = LINKS[name]

    def chain():
        x = y = paddle.to_tensor([1.0], stop_gradient=False)
        before = _core.counters()["bytes_in_use"]
        for _ in range(length):
            y = link(y)
        slope = paddle.grad(y, x, retain_graph=True)[0].item()
        del y
        return slope, _core.counters()["bytes_in_use"] <= before

    assert on_small_stack(chain) == (1, True)


def leaf_that_gains_a_history(x):
    leaf = paddle.to_tensor([1.0], stop_gradient=False)
    y = leaf * 1
    leaf.stop_gradient = True
    leaf.add_(x)
    return y


def with_gradient(gradient):
    x = paddle.to_tensor([1.0], stop_gradient=False)
    x.grad = gradient
    return x


OWNERS = {
    "gradients": with_gradient,
    "gradients with a history": lambda x: with_gradient(x * 1),
    "leaves": leaf_that_gains_a_history,
    "loans": lambda x: paddle.from_dlpack(np.from_dlpack(x.detach())),
}


@pytest.mark.parametrize("name", OWNERS)
def test_a_long_chain_of_owners_is_freed(name):
    def bytes_left():
        before, y = _core.counters()["bytes_in_use"], paddle.to_tensor([1.0], stop_gradient=False)
        for _ in range(10_000):
            y = OWNERS[name](y)
        del y
        return _core.counters()["bytes_in_use"] - before

    assert on_small_stack(bytes_left) <= 0


def value_and_slope(function, fed, declared):
    paddle.enable_static()
    x = static.data("x", declared)
    x.stop_gradient = False
    y = function(x)
    return static.Executor().run(feed={"x": fed}, fetch_list=[y, *static.gradients([y.sum()], [x])])


def repeated(link, length):
    def chain(x):
        # Over a long range, to_static would make a loop.
        for each in [link] * length:
            x = each(x)
        return x

    return chain


def test_a_long_program():
    chain = repeated(lambda x: x.abs() + 1, STATIC_LINKS // 2)
    value, slope = on_small_stack(lambda: value_and_slope(chain, np.ones(1, "float32"), [-1]))
    assert (value.item(), slope.item()) == (1 + STATIC_LINKS // 2, 1)


def test_a_long_trace():
    compiled = paddle.jit.to_static(repeated(lambda x: x + 1, STATIC_LINKS), full_graph=True)
    assert on_small_stack(lambda: compiled(paddle.zeros([1])).item()) == STATIC_LINKS


@pytest.mark.parametrize(
    ("link", "length", "size", "declared"),
    [
        (lambda x: x.reshape([3, -1]).T.flatten(), 60, 30, -1),
        (lambda x: x.reshape([3, -1]).T.flatten(), 60, 30, 30),
        (lambda x: x.reshape([3, -1]).T.flatten(), 8, 3 << 16, 3 << 16),
        (lambda x: x[1:], 120, 400, -1),
    ],
    ids=["shuffles", "shuffles of a known size", "shuffles of a long axis", "slices"],
)
def test_the_addresses_in_a_chain_of_views_stay_small(link, length, size, declared):
    chain, fed = repeated(link, length), np.arange(size, dtype="float32")
    value, slope = in_child(lambda: value_and_slope(chain, fed, [declared]))
    np.testing.assert_array_equal(value, chain(fed))
    np.testing.assert_array_equal(slope, np.isin(fed, value))


def test_the_divisors_in_a_chain_of_strided_slices_stay_small():
    def longer_halves(x):
        return paddle.concat([x[::2], paddle.ones([3])])

    fed = np.arange(9, dtype="float32")
    value, slope = in_child(lambda: value_and_slope(repeated(longer_halves, 70), fed, [-1]))
    assert (value.tolist(), slope.tolist()) == ([0] + [1] * 6, [1] + [0] * 8)


def branches(x, depth):
    return static.nn.cond(x > 0, lambda: branches(x + 1, depth - 1), lambda: x) if depth else x


def loops(x, depth):
    trip = lambda i, y: [i + 1, loops(y + 1, depth - 1)]  # noqa: E731
    return static.nn.while_loop(lambda i, _: i < 1, trip, [paddle.zeros([], "int64"), x])[1] if depth else x


def nested(nest, depth):
    sys.setrecursionlimit(10**6)
    paddle.enable_static()
    try:
        result = nest(static.data("x", []), depth)
    except ValueError as error:
        return str(error)
    return static.Executor().run(feed={"x": np.ones([], "float32")}, fetch_list=[result])[0].item()


@pytest.mark.parametrize("nest", [branches, loops])
def test_a_nest_runs_or_is_refused(nest):
    depth = DEEPEST_REGION if is_full_run() else 30
    assert in_child(lambda: nested(nest, depth)) == depth + 1
    assert f"nested more than {DEEPEST_REGION} deep" in in_child(lambda: nested(nest, 20_000))
    assert on_small_stack(lambda: nested(nest, 20)) == 21
    assert "stack is too small" in on_small_stack(lambda: nested(nest, 20_000))


def test_a_nest_from_another_thread_compiles_on_a_small_stack():
    def trace_and_run():
        paddle.enable_static()
        result = branches(static.data("x", []), 100)
        run = lambda: static.Executor().run(result.program, {"x": np.ones([], "float32")}, [result])  # noqa: E731
        return on_thread(run, 128)[0].item()

    assert in_child(trace_and_run) == 101


def test_a_nest_from_another_thread_is_printed_and_copied_on_a_small_stack():
    depth = DEEPEST_REGION - 6

    def trace_and_use():
        sys.setrecursionlimit(10**6)
        paddle.enable_static()
        x = static.data("x", [])
        result = branches(x, depth)

        def use():
            with pytest.raises(ValueError, match="nested deeper than the limit"):
                static.serialize_program([x], [result], program=x.program)
            host = static.Program()
            with static.program_guard(host):
                fed = static.data("fed", [])
                static.nn.cond(fed > 0, lambda: _core.splice(host, x.program, [(x, fed)], [result])[0], lambda: fed)
            copies = x.program.clone(), static.normalize_program(x.program, [x], [result]), host
            return [str(copy).count("greater_than") for copy in copies]

        return on_thread(use, 128)

    assert in_child(trace_and_use) == [depth, depth, depth + 1]


def test_a_parallel_factorization_on_a_small_stack():
    def invert():
        _core.set_thread_count(2)
        return paddle.linalg.inv(paddle.eye(300) * 2).trace().item()

    assert on_small_stack(invert) == 150
