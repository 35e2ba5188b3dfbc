"""A call that is cut short leaves everything working."""

import numpy as np
import pytest

import piragua as paddle


def test_ctrl_c_stops_an_endless_loop(child):
    outcomes = child("""
        import signal, threading

        # A process that a shell starts in the background inherits an ignored SIGINT.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        paddle.enable_static()
        step = paddle.static.data("step", [], "int64")
        [count] = paddle.static.nn.while_loop(lambda i: i < 10, lambda i: [i + step], [paddle.zeros([], "int64")])
        executor = paddle.static.Executor()

        def count_by(size):
            return int(executor.run(feed={"step": np.array(size)}, fetch_list=[count])[0])

        outcomes = [count_by(3)]
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            count_by(0)
        except KeyboardInterrupt:
            outcomes.append("interrupted")
        report([*outcomes, count_by(7)])
    """)
    assert outcomes == [12, "interrupted", 14]


def test_an_absurd_eager_allocation_is_a_memory_error():
    with pytest.raises(MemoryError, match="cannot allocate"):
        paddle.ones([1 << 25, 1 << 25])
    assert paddle.ones([2, 3]).numpy().tolist() == [[1, 1, 1]] * 2


def test_an_absurd_feed_is_a_memory_error_and_the_next_one_runs():
    paddle.enable_static()
    size = paddle.static.data("size", [], "int64")
    ones = paddle.ones([size, size])
    executor = paddle.static.Executor()
    with pytest.raises(MemoryError, match="cannot allocate"):
        executor.run(feed={"size": np.array(1 << 25)}, fetch_list=[ones])
    assert executor.run(feed={"size": np.array(2)}, fetch_list=[ones])[0].tolist() == [[1, 1]] * 2
