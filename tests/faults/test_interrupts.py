"""Ctrl-C stops whatever may go on for long, and the next call works. tests/runtime has the executor's endless loop."""

import signal

import numpy as np
import pytest

import piragua as paddle
from faults.isolation import in_child
from piragua import _core, inference, static


def interrupt(call, cpu_seconds=0.02):
    """Calls it with the handler of Ctrl-C set to go off on the way. A timer needs no second thread, nor the GIL."""
    signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, cpu_seconds)
    with pytest.raises(KeyboardInterrupt):
        call()


def count_to_ten(step):
    count = paddle.zeros([1], "int64")
    while count < 10:
        count = count + step
    return count


def traced(_):
    compiled = paddle.jit.to_static(count_to_ten, full_graph=True)
    return lambda step: compiled(paddle.to_tensor([step])).item()


def saved(folder):
    compiled = paddle.jit.to_static(count_to_ten, input_spec=[static.InputSpec([1], "int64")], full_graph=True)
    paddle.jit.save(compiled, str(folder / "model"))
    return str(folder / "model")


def loaded(folder):
    model = paddle.jit.load(saved(folder))
    return lambda step: model(paddle.to_tensor([step])).item()


def predicted(folder):
    prefix = saved(folder)
    predictor = inference.create_predictor(inference.Config(prefix + ".json", prefix + ".pdiparams"))
    return lambda step: predictor.run([paddle.to_tensor([step])])[0].item()


@pytest.mark.parametrize("make", [traced, loaded, predicted])
def test_an_endless_loop(make, tmp_path):
    def count():
        count_by = make(tmp_path)
        first = count_by(3)
        interrupt(lambda: count_by(0))
        return first, count_by(7)

    assert in_child(count) == (12, 14)


def test_a_long_backward_pass_leaves_the_gradients_alone():
    def differentiate():
        x = y = paddle.ones([1 << 16]).requires_grad_()
        for _ in range(10_000):
            y = -y
        total = y.sum()
        total.backward(retain_graph=True)
        interrupt(lambda: total.backward(retain_graph=True))
        after_interrupt = x.grad[0].item()
        total.backward()
        return after_interrupt, x.grad[0].item()

    assert in_child(differentiate) == (1, 2)


def test_a_long_compilation_is_not_followed_by_its_run():
    def step():
        paddle.enable_static()
        y = x = static.data("x", [-1])
        for _ in range(3000):
            y = y + 1
        executor, scope = _core.Executor(), _core.Scope()
        run = lambda: executor.run(x.program, {"x": np.zeros(1, "float32")}, [y], scope, True)  # noqa: E731
        before = _core.counters()["kernels_launched"]
        interrupt(run, 0.005)
        return _core.counters()["kernels_launched"] - before, run()[0].item()

    assert in_child(step) == (0, 3000)
