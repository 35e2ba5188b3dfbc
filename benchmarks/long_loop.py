"""A million trips on a state of 4,096 floats: what the gradient costs in time and memory, beside the loop alone."""

import resource
import statistics
import sys

import numpy as np

import piragua as paddle
from benchmarks.worker import seconds_per_call

TRIPS, STATE_SIZE, MEMORY_BUDGET = 1_000_000, 4096, 96 << 20


def measure(rounds: int) -> str:
    paddle.enable_static()
    start, weight = (paddle.static.data(name, [STATE_SIZE], "float32") for name in ("start", "weight"))
    start.stop_gradient = weight.stop_gradient = False
    trips = paddle.static.data("trips", [], "int64")
    _, last = paddle.static.nn.while_loop(
        lambda i, x: i < trips,
        lambda i, x: [i + 1, paddle.tanh(x * weight + 0.1)],
        [paddle.zeros([], "int64"), start],
        memory_budget=MEMORY_BUDGET,
    )
    loss = last.sum()
    forward_only = paddle.static.default_main_program().clone()
    gradients = paddle.static.gradients([loss], [start, weight])

    generator, executor = np.random.default_rng(0), paddle.static.Executor()
    feed = {name: generator.standard_normal(STATE_SIZE, np.float32) for name in ("start", "weight")}
    feed["trips"] = np.array(TRIPS)
    times = [
        (
            seconds_per_call(lambda: executor.run(forward_only, feed, [loss])),
            seconds_per_call(lambda: executor.run(None, feed, [loss, *gradients])),
        )
        for _ in range(rounds)
    ]
    forward, both = map(statistics.median, zip(*times, strict=True))
    ratio = statistics.median(both / forward for forward, both in times)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    return (
        f"long_loop: {forward:.2f} s forward and {both:.2f} s with the gradient, a ratio of {ratio:.2f}; "
        f"the process peaked at {peak:.0f} MB"
    )


if __name__ == "__main__":
    print(measure(int(sys.argv[1])))
