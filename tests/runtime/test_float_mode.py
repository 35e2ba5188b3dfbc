"""Piragua computes in the caller's floating-point mode, on every thread, and leaves that mode as it was."""

import contextlib
import platform
import signal
import subprocess

import numpy as np
import pytest

import piragua as paddle
from runtime import workloads
from runtime.float_modes import MODES, STANDARD, current_mode, in_mode

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="sets MXCSR")


def loop_gradient(trips, index):
    """Backward loops flush subnormals. The lookup fails in the loop if `index` is not below 3."""
    paddle.enable_static()
    with paddle.static.program_guard(paddle.static.Program()):
        x, limit = paddle.static.data("x", [3]), paddle.static.data("limit", [], "int64")
        position = paddle.static.data("position", [1], "int64")
        x.stop_gradient = False

        def step(i, h):
            return i + 1, paddle.tanh(h * paddle.gather(h, position))

        _, h = paddle.static.nn.while_loop(lambda i, h: i < limit, step, [paddle.zeros([], "int64"), x])
        feed = {"x": workloads.normal(3), "limit": np.int64(trips), "position": np.array([index])}
        return paddle.static.Executor().run(feed=feed, fetch_list=paddle.static.gradients(h.sum(), x))


@pytest.mark.parametrize("mode", MODES.values(), ids=MODES)
def test_calls_and_their_errors_leave_the_mode(mode):
    def interrupted():
        before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.15)
        try:
            loop_gradient(1 << 50, 0)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, before)

    calls = [
        (lambda: workloads.conv_trainer("eager")(4), None),
        (lambda: paddle.linalg.svd(paddle.rand([5, 4])), None),
        (lambda: paddle.ones([2]) + paddle.ones([3]), ValueError),
        (lambda: loop_gradient(5, 0), None),
        (lambda: loop_gradient(5, 7), (IndexError, ValueError)),
        (interrupted, KeyboardInterrupt),
    ]
    with in_mode(mode):
        for number, (call, error) in enumerate(calls):
            with pytest.raises(error) if error else contextlib.nullcontext():
                call()
            assert current_mode() == mode, number


@pytest.mark.parametrize("mode", MODES.values(), ids=MODES)
def test_every_thread_computes_in_the_callers_mode(mode, set_threads):
    # Products that are inexact, that are subnormal, and that have a subnormal factor.
    a = np.tile(np.float32([1 / 3, -1 / 7, 1e-30, 1e-40]), 1 << 18)
    b = np.tile(np.float32([1 / 3, 1 / 11, 1e-10, 1e10]), 1 << 18)
    x, y = paddle.to_tensor(a), paddle.to_tensor(b)
    set_threads(4)
    for each in (STANDARD, mode, STANDARD):
        with in_mode(each):
            expected = (a * b).view("int32")
            for _ in range(5):
                np.testing.assert_array_equal((x * y).numpy().view("int32"), expected)


def test_what_is_compiled_does_not_depend_on_the_mode(child, tmp_path):
    code = """
        from runtime.float_modes import MODES, in_mode
        x = paddle.to_tensor(workloads.normal(64))
        with in_mode(MODES[{!r}]):
            for op in (paddle.exp, paddle.erf, paddle.tanh, paddle.log1p, paddle.nn.functional.gelu):
                op(x)
        report(None)
    """
    caches = []
    for mode in ("standard", "upward"):
        child(code.format(mode), PIRAGUA_CACHE_DIR=str(tmp_path / mode))
        caches.append({file.name: file.read_bytes() for file in (tmp_path / mode / "kernels").iterdir()})
    assert len(caches[0]) >= 5
    assert caches[0] == caches[1]


def test_a_library_that_changes_the_mode_as_it_loads_is_undone(child, tmp_path):
    # This is what linking with -ffast-math adds.
    source = "__attribute__((constructor)) static void flush() { __builtin_ia32_ldmxcsr(0x9FC0); }"
    library = tmp_path / "libfast.so"
    subprocess.run(["c++", "-shared", "-fPIC", "-xc++", "-o", library, "-"], input=source, text=True, check=True)
    code = """
        from runtime.float_modes import current_mode
        try:
            paddle.linalg.svd(paddle.eye(3))
        except RuntimeError:  # It loads, but has no routines.
            with open("/proc/self/maps") as maps:
                report(["libfast" in maps.read(), current_mode()])
    """
    assert child(code, PIRAGUA_LAPACK=str(library)) == [True, STANDARD]
