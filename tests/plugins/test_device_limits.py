"""The limits that a device states decide how it is scheduled, or give a clear error."""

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
