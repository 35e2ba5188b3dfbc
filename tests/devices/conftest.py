"""These tests run on OpenCL, or on the device that `./dev test --device` names. Each starts on the CPU."""

import os

import numpy as np
import pytest

import piragua as paddle
from piragua import static


@pytest.fixture(autouse=True)
def place(fresh_framework):
    paddle.set_device("cpu")
    return paddle.device.to_place(os.environ.get("PIRAGUA_DEVICE") or "opencl")


@pytest.fixture
def name(place):
    return f"{place.get_device_type()}:{place.get_device_id()}"


@pytest.fixture
def agree(place):
    """Runs a function afresh on the CPU and on the device, and compares the tensors that it returns."""

    def run_at(where, function):
        paddle.seed(3)
        with (
            paddle.device.device_guard(where),
            static.program_guard(static.Program(), static.Program()),
            static.scope_guard(static.Scope()),
            paddle.utils.unique_name.guard(),
        ):
            results = function()
        assert results and all(result.place == where for result in results)
        return [result.numpy() for result in results]

    def compare(function, tolerance=1e-5):
        launches = place._device.counters()["launches"]
        expected, found = run_at(paddle.CPUPlace(), function), run_at(place, function)
        assert place._device.counters()["launches"] > launches
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, strict=True)
        return found

    return compare
