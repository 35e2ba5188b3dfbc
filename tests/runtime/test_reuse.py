"""Kernels and memory are made once."""

import pytest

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
