"""What a device waits for and keeps while it runs loops and training steps, by its counters."""

import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import piragua as paddle
from piragua import static


def repeat(step, start, **options):
    trips, counter = static.data("trips", [], "int64"), paddle.zeros([], "int64")
    loop = static.nn.while_loop(lambda i, _: i < trips, lambda i, x: [i + 1, step(i, x)], [counter, start], **options)
    return loop[1]


def test_a_warm_training_step_neither_waits_nor_allocates(place):
    paddle.set_device(place)
    weight = paddle.nn.Parameter(paddle.to_tensor([1.0, 2.0]))
    optimizer = paddle.optimizer.SGD(0.25, parameters=[weight])

    @paddle.jit.to_static(full_graph=True)
    def step(x):
        (weight * x).sum().backward()
        optimizer.step()
        optimizer.clear_grad()

    x = paddle.to_tensor([2.0, 4.0])
    for _ in range(5):
        step(x)
    before = place._device.counters()
    for _ in range(3):
        step(x)
    after = place._device.counters()
    for counter in ("copies_to_host", "synchronizations", "allocations", "compilations"):
        assert after[counter] == before[counter], counter
    assert weight.tolist() == [-3, -6]


def test_a_fault_stops_an_endless_loop(place):
    paddle.enable_static()
    table, rows = static.data("table", [3]), static.data("rows", [2], "int64")
    total = repeat(lambda i, total: total + paddle.gather(table, rows * i), paddle.zeros([2]))
    executor, feed = static.Executor(place), {"table": [1, 2, 3], "rows": [0, 1]}
    with pytest.raises(IndexError, match="index 3 is out of range"):
        executor.run(feed=feed | {"trips": 10**15}, fetch_list=[total])
    assert executor.run(feed=feed | {"trips": 3}, fetch_list=[total])[0].tolist() == [3, 6]


@pytest.fixture
def count_to(place):
    paddle.enable_static()
    total = repeat(lambda _, x: x + 1, static.data("x", [2]))
    executor, program = static.Executor(place), static.default_main_program()
    return lambda trips: executor.run(program, {"x": [0, trips], "trips": trips}, [total])[0].tolist()


def test_a_signal_stops_an_endless_loop(count_to):
    assert count_to(2) == [2, 4]
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
            count_to(10**15)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert count_to(3) == [3, 6]


def test_threads_share_a_program(count_to):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count_to, range(40))) == [[trips, 2 * trips] for trips in range(40)]


def test_past_its_budget_a_loop_recomputes(place):
    trips, width, budget = 400, 1024, 256 << 10
    paddle.enable_static()
    x = static.data("x", [width])
    x.stop_gradient = False
    gradients = static.gradients(repeat(lambda _, h: paddle.sin(h), x, memory_budget=budget), x)
    feed = {"x": np.linspace(0, 1, width, dtype="float32"), "trips": trips}
    paddle.device.reset_max_memory_allocated(place)
    before = paddle.device.memory_allocated(place)
    (found,) = static.Executor(place).run(feed=feed, fetch_list=gradients)
    assert budget / 2 < paddle.device.max_memory_allocated(place) - before < 2 * budget < trips * width * 4
    h, expected = feed["x"].astype("float64"), 1
    for _ in range(trips):
        h, expected = np.sin(h), expected * np.cos(h)
    assert_allclose(found, expected, rtol=1e-3)
