"""Kernels and memory are made once."""

import itertools

import numpy as np
import pytest

import piragua as paddle
from piragua import _core
from runtime import workloads

MODES = ["static", "eager"]


@pytest.mark.parametrize("mode", MODES)
def test_another_batch_size_or_process_compiles_no_kernel(child, mode):
    code = f"""
        step = workloads.conv_trainer({mode!r})
        # Only from the second eager step on are there earlier gradients to add to.
        step(8)
        kernels = {{}}
        for size in (8, 13, 300, 1, 0):
            assert step(size).shape == (size, 3)
            kernels[size] = _core.counters()["kernels_compiled"]
        report([kernels, _core.counters()])
    """
    kernels, _ = child(code)
    assert kernels["8"] > 0
    assert kernels == dict.fromkeys(kernels, kernels["8"])

    _, second_process = child(code)
    assert second_process["kernels_compiled"] == 0
    assert second_process["kernels_loaded"] == kernels["8"]


@pytest.mark.parametrize("mode", MODES)
def test_a_warm_step_compiles_and_allocates_nothing(mode):
    step = workloads.conv_trainer(mode)

    def take_steps():
        for _ in range(3):
            step(16)

    take_steps()
    moved = workloads.counted(take_steps)
    assert moved["kernels_launched"] > 0
    assert moved["system_allocations"] == moved["programs_compiled"] == moved["kernels_compiled"] == 0
    assert moved["bytes_in_use"] <= 0


def test_a_program_keeps_its_latest_256_variants():
    orders = list(itertools.permutations(range(6)))[:257]
    executor, program = _core.Executor("interpreted"), paddle.static.Program()
    paddle.enable_static()
    with paddle.static.program_guard(program):
        total = paddle.static.data("x", [-1] * 6).sum()
    paddle.disable_static()

    # Each order of the axes in memory is a variant. A size that is new must look for one, past the calls remembered.
    def compilations(order, size):
        x = paddle.from_dlpack(np.ones((size,) * 6, "float32").transpose(order))
        run = lambda: executor.run(program, {"x": x}, [total], _core.Scope(), True)  # noqa: E731
        moved = workloads.counted(run)
        assert run() == [size**6]
        return moved["programs_compiled"]

    assert [compilations(order, 2) for order in orders[:256]] == [1] * 256
    assert compilations(orders[0], 3) == 0
    assert compilations(orders[256], 2) == 1
    assert [compilations(orders[1], 4), compilations(orders[0], 4)] == [0, 1]
