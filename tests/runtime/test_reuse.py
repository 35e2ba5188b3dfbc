"""Kernels and memory are made once."""

import pytest

from runtime import workloads

MODES = ["static", "eager"]
SMALL_PROGRAM = "report(workloads.check_small_program())"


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


def test_a_damaged_entry_costs_one_compile_and_is_repaired(child, tmp_path):
    total = child(SMALL_PROGRAM)["kernels_compiled"]
    entries = sorted((tmp_path / "cache" / "kernels").iterdir())
    assert len(entries) == total >= 3
    first, second, third = (entry.read_bytes() for entry in entries[:3])

    middle = len(second) // 2
    flipped = second[:middle] + bytes([second[middle] ^ 1]) + second[middle + 1 :]
    for damaged in ([first[:-10], flipped], [b"", third]):
        for entry, contents in zip(entries, damaged, strict=False):
            entry.write_bytes(contents)
        counters = child(SMALL_PROGRAM)
        assert (counters["kernels_compiled"], counters["kernels_loaded"]) == (2, total - 2)
    assert child(SMALL_PROGRAM)["kernels_compiled"] == 0


def test_a_cache_folder_that_cannot_be_made_is_passed_over(child, tmp_path):
    blocker = tmp_path / "cache"
    blocker.write_text("notes")
    assert child(SMALL_PROGRAM)["kernels_compiled"] > 0
    assert blocker.read_text() == "notes"


def test_a_cache_folder_that_others_can_write_is_not_trusted(child, tmp_path):
    total = child(SMALL_PROGRAM)["kernels_compiled"]
    (tmp_path / "cache" / "kernels").chmod(0o777)
    counters = child(SMALL_PROGRAM)
    assert (counters["kernels_compiled"], counters["kernels_loaded"]) == (total, 0)
