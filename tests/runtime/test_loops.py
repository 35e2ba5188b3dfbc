"""What a compiled loop costs, by the counters."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import piragua as paddle
from piragua import _core, static
from piragua.static.nn import cond, while_loop


@pytest.fixture(autouse=True)
def static_mode(fresh_framework):
    paddle.enable_static()


def variable(name, shape, dtype="float32"):
    value = static.data(name, shape, dtype)
    value.stop_gradient = False
    return value


def repeat(step, start, **options):
    trips, counter = static.data("trips", [], "int64"), paddle.zeros([], "int64")
    return while_loop(lambda i, _: i < trips, lambda i, x: [i + 1, step(i, x)], [counter, start], **options)[1]


def cost_of(call):
    _core.reset_peak_bytes()
    before = _core.counters()
    results = call()
    return results, {name: count - before[name] for name, count in _core.counters().items()}


def plan_of(fetches, **feed):
    return _core.Executor().stages(static.default_main_program(), feed, fetches, _core.Scope())


def test_a_warm_loop_dispatches_and_allocates_nothing_for_a_trip():
    x, w = variable("x", [4, 8]), variable("w", [8, 8])
    last = repeat(lambda i, h: cond(i % 2 == 0, lambda: paddle.tanh(h @ w), lambda: h * h), x)
    executor, fetches = static.Executor(), static.gradients(last.sum(), [x, w])

    def run(trips):
        feed = {"x": np.ones((4, 8), "float32"), "w": np.eye(8, dtype="float32"), "trips": trips}
        executor.run(feed=feed, fetch_list=fetches)

    run(2000)
    few, many = cost_of(lambda: run(2))[1], cost_of(lambda: run(2000))[1]
    assert many["kernels_launched"] == few["kernels_launched"] < 10
    assert many["system_allocations"] == many["programs_compiled"] == many["bytes_in_use"] == 0


@pytest.mark.parametrize("lookup", [lambda table, i: table[i], lambda table, i: table[i : i + 1].sum(0)])
def test_reading_and_writing_a_row_copies_no_table(lookup):
    table = variable("table", [50, 20])
    written = paddle.zeros([50, 20])

    def step(i, total):
        written[i] = total
        return paddle.sin(total + lookup(table, i))

    repeat(step, paddle.zeros([20]))
    fetches = static.gradients((written * table).sum(), table)
    plan = plan_of(fetches, table=np.ones((50, 20), "float32"), trips=np.array(50))["plan_memory"]
    tables = re.findall(r"(m\d+): 4000 bytes", plan)
    in_loops = "\n".join(line for line in plan.splitlines() if line.startswith(("  copy", "  launch")))
    assert tables
    assert not re.search(rf"copy ({'|'.join(tables)}) |\[1000\]|\[50, 20\]", in_loops)


def test_only_what_changes_and_is_needed_is_saved():
    x, w, unused = variable("x", [8]), variable("w", [8]), variable("unused", [8])
    _, last, _ = while_loop(
        lambda i, *_: i < 3,
        lambda i, h, other: [i + 1, paddle.tanh(h * paddle.exp(w)), paddle.sin(other * h)],
        [paddle.zeros([], "int64"), x, unused],
    )
    ones = np.ones(8, "float32")
    program = plan_of(static.gradients(last.sum(), [x, w]), x=ones, w=ones, unused=ones)["simplify"]
    assert (program.count("prim.stack_push("), program.count("exp("), program.count("sin(")) == (1, 1, 0)
    assert program.index("exp(") < program.index("while(")


def test_a_variable_that_the_loss_ignores_adds_no_nan():
    x = variable("x", [1])
    _, last, _ = while_loop(
        lambda i, *_: i < 2, lambda i, h, _: [i + 1, h * 2, paddle.sqrt(h)], [paddle.zeros([], "int64"), x, x]
    )
    assert static.Executor().run(feed={"x": [0]}, fetch_list=static.gradients(last, x))[0].tolist() == [4]


def test_a_first_value_that_stops_gradients_still_passes_them_between_trips():
    generator = np.random.default_rng(0)
    arrays = {name: generator.standard_normal((3, 3)) for name in ("h", "w", "x")}
    h, w, x = static.data("h", [3, 3], "float64"), variable("w", [3, 3], "float64"), static.data("x", [3, 3], "float64")
    fetches = static.gradients(repeat(lambda _, h: paddle.tanh(h @ w + x), h).sum(), w)
    (found,) = static.Executor().run(feed=arrays | {"trips": 4}, fetch_list=fetches)
    paddle.disable_static()
    h, w, x = (paddle.to_tensor(array, stop_gradient=name != "w") for name, array in arrays.items())
    for _ in range(4):
        h = paddle.tanh(h @ w + x)
    assert_allclose(found, paddle.grad(h.sum(), w)[0].numpy())


def test_a_fault_inside_a_loop_names_its_op():
    table = static.data("table", [3], "float32")
    total, executor = repeat(lambda i, total: total + table[i], paddle.zeros([])), static.Executor()
    with pytest.raises(IndexError, match="index 3 is out of range"):
        executor.run(feed={"table": [1, 2, 3], "trips": 10**15}, fetch_list=[total])
    assert executor.run(feed={"table": [1, 2, 3], "trips": 3}, fetch_list=[total])[0] == 6


def test_a_backward_loop_leaves_subnormals_to_the_caller():
    x = variable("x", [1])
    last = repeat(lambda _, x: x * 0.5, x)
    halved, _ = static.Executor().run(feed={"x": [1], "trips": 140}, fetch_list=[last, *static.gradients(last, x)])
    assert (halved * np.float32(0.5)).tolist() == [2.0**-141]


def long_gradient(budget, step):
    with static.program_guard(program := static.Program()):
        x, w = variable("x", [128], "float64"), variable("w", [128], "float64")
        fetches = static.gradients(repeat(lambda _, h: step(h, w), x, memory_budget=budget).sum(), [x, w])
    feed, executor = {"x": np.linspace(0, 1, 128), "w": np.full(128, 0.5)}, static.Executor()

    def run(trips):
        paddle.seed(0)
        return executor.run(program, feed | {"trips": trips}, fetches)

    return run


def drift(h, w):
    return h + 1e-4 * paddle.sin(h * w)


@pytest.mark.parametrize("budget", [4 << 20, 64 << 10])
def test_past_its_budget_a_loop_recomputes(budget):
    plain, spent = cost_of(lambda: long_gradient(None, drift)(20_000))
    frugal, saved = cost_of(lambda: long_gradient(budget, drift)(20_000))
    assert_allclose(frugal, plain, rtol=1e-10)
    assert spent["peak_bytes"] > 20_000 * 128 * 8
    assert saved["peak_bytes"] < 2 * budget + (128 << 10)


def test_recomputing_draws_the_same_numbers_and_waits_until_it_is_needed():
    def noisy(h, w):
        return h + 1e-2 * paddle.nn.functional.dropout(paddle.sin(h * w))

    frugal = long_gradient(32 << 10, noisy)
    assert cost_of(lambda: frugal(3))[1]["programs_compiled"] == 1
    assert_allclose(frugal(300), long_gradient(None, noisy)(300), rtol=1e-10)


@pytest.mark.parametrize(("budget", "error"), [(0, ValueError), (2**63, ValueError), (1e6, TypeError)])
def test_a_budget_is_a_positive_int(budget, error):
    with pytest.raises(error, match="memory_budget"):
        repeat(lambda _, x: x, paddle.ones([1]), memory_budget=budget)
