"""The limits that a device states decide how it is scheduled, or give a clear error."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

MOCK = Path(__file__).resolve().parents[2] / "build/mock/libpiragua_device_mock.so"

pytestmark = pytest.mark.skipif(not MOCK.exists(), reason="needs the folder of ./dev build")

SCRIPT = """
import piragua as paddle

x = paddle.to_tensor([1.0, 2.0], place="mock")
try:
    print((x + x * x).tolist())
except RuntimeError as error:
    print(error)
assert x.tolist() == [1, 2]
"""


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("little-shared", "[2.0, 6.0]"),
        ("no-shared", "mock:0 has 1024 bytes of shared memory for a group, but kernels need 4224"),
        ("few-arguments", "bytes of arguments, but the device mock:0 takes 48"),
    ],
)
def test_a_small_device_works_or_says_what_it_lacks(fault, expected):
    variables = os.environ | {"PIRAGUA_PLUGIN_PATH": str(MOCK.parent), "PIRAGUA_MOCK_FAULT": fault}
    result = subprocess.run([sys.executable, "-c", SCRIPT], env=variables, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert expected in result.stdout


MANY_KERNELS = """
import ctypes, json, sys
import numpy as np
import piragua as paddle
from piragua import _core

paddle.enable_static()
place = paddle.CustomPlace("mock", 0)

def scaler(factor):
    executor = paddle.static.Executor(place)
    with paddle.static.program_guard(paddle.static.Program()):
        y = paddle.static.data("x", [3]) * float(factor)

    def compilations():
        before = _core.counters()["kernels_compiled"]
        executor.run(y.program, {"x": np.ones(3, "float32")}, [y])
        return _core.counters()["kernels_compiled"] - before

    return compilations

held, most = scaler(-3), 0
assert held() == 1
alive = ctypes.c_int.in_dll(ctypes.CDLL(sys.argv[1]), "piragua_mock_kernels")
for factor in range(2, 3500):
    assert scaler(factor)() == 1
    most = max(most, alive.value)
print(json.dumps([most, held(), scaler(-3)(), scaler(3499)(), scaler(2)()]))
"""


def test_kernels_that_no_program_holds_are_destroyed():
    variables = os.environ | {"PIRAGUA_PLUGIN_PATH": str(MOCK.parent), "PIRAGUA_MOCK_FAULT": "hollow"}
    command = [sys.executable, "-c", MANY_KERNELS, MOCK]
    result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    most, *compilations = json.loads(result.stdout)
    assert 1024 < most <= 2048 + 256 + 1
    # Only the oldest has gone.
    assert compilations == [0, 0, 0, 1]
