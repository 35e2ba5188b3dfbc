"""The conformance test passes the OpenCL plug-in, and catches each fault of the mock."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

BUILD = Path(__file__).resolve().parents[2] / "build"
MOCK = BUILD / "mock/libpiragua_device_mock.so"

pytestmark = pytest.mark.skipif(not (BUILD / "CMakeCache.txt").exists(), reason="needs the folder of ./dev build")


def check(*arguments, status, program=(BUILD / "piragua-check-plugin",), cwd=None, **variables):
    result = subprocess.run(
        [*program, *arguments], env=os.environ | variables, cwd=cwd, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def test_the_opencl_plugin_conforms():
    assert "20 of 20 checks passed" in check(
        "opencl", status=0, program=(sys.executable, "-m", "piragua", "check-plugin")
    )


def test_optional_entries_are_checked_where_they_are_offered():
    optional = ["binaries", "graphs", "matmul", "convolution", "attention", "collectives"]
    output = check(MOCK.name, *optional, status=0, cwd=MOCK.parent, PIRAGUA_MOCK_FAULT="communicators")
    assert "not offered" not in output
    assert "matmul: it accepted 24 of 32 calls" in output
    assert "6 of 6 checks passed" in output


@pytest.mark.parametrize(
    ("fault", "name", "words"),
    [
        ("silent", "description", "last_error gives no reason"),
        ("leak", "out-of-memory", "allocate, after freeing as much"),
        ("copy-offset", "host-copies", "copy_to_device at the offset 1"),
        ("crash", "device-copies", "the process crashed"),
        ("fill-words", "fills", "byte 1 is wrong"),
        ("argument-offset", "arguments", "did not reach the kernel"),
        ("two-axes", "groups", "count of the threads is wrong"),
        ("rough-sqrt", "arithmetic", "sqrt(x) is not IEEE 754's"),
        ("short-binary", "binaries", "load gave status 1"),
        ("late-read", "order", "read the host's bytes after it had returned"),
        ("eager-capture", "graphs", "work ran while it was being captured"),
        ("tf32", "matmul", "a product in float32"),
        ("no-dilation", "convolution", "a convolution in float32"),
        ("sees-ahead", "attention", "attention in float32"),
        ("deaf-exchange", "collectives", "did not copy the only member's part"),
    ],
)
def test_a_fault_fails_its_check_and_the_next_still_runs(fault, name, words):
    output = check(MOCK, name, "closing", status=1, PIRAGUA_MOCK_FAULT=fault)
    (failure,) = (line for line in output.splitlines() if line.startswith("FAILED"))
    assert failure.startswith(f"FAILED {name}: ")
    assert words in failure
    assert "1 of 2 checks passed" in output


def test_a_hang_is_ended():
    assert "no answer in 1 s" in check(MOCK, "device-copies", "--timeout", "1", status=1, PIRAGUA_MOCK_FAULT="hang")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["abacus"], 1, "libpiragua_device_abacus.so, is not in"),
        ([__file__], 1, "the plug-in cannot be loaded"),
        ([BUILD / "libpiragua.so"], 1, "does not export piragua_device_plugin"),
        (["opencl", "--device", "99"], 1, "there is no device 99"),
        (["opencl", "--device", "first"], 2, "--device needs a whole number"),
        (["opencl", "speed"], 2, "there is no check called speed"),
        ([], 2, "name a plug-in"),
    ],
)
def test_what_cannot_be_checked(arguments, status, words):
    assert words in check(*arguments, status=status)


def test_opencl_without_a_driver_says_what_to_install(tmp_path):
    assert "pocl-opencl-icd" in check("opencl", status=1, OCL_ICD_VENDORS=str(tmp_path))


def test_a_vendor_builds_in_plain_c_from_the_python_package(tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--component", "python", "--prefix", tmp_path], check=True)
    package = tmp_path / "piragua"
    (tmp_path / "npu.c").write_text(
        "#include <piragua/device_plugin.h>\n"
        "static const PiraguaDevicePlugin table = {.version = PIRAGUA_DEVICE_VERSION, .size = sizeof table};\n"
        "const PiraguaDevicePlugin* piragua_device_plugin(void) { return &table; }\n"
    )
    flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-shared", "-fPIC", "-I", package / "include"]
    subprocess.run(["cc", *flags, "npu.c", "-o", "libpiragua_device_npu.so"], cwd=tmp_path, check=True)
    program = (package / "piragua-check-plugin",)
    output = check("npu", status=1, program=program, PIRAGUA_PLUGIN_PATH=str(tmp_path))
    assert "lacks required entries: last_error, device_count" in output
    assert "1 of 1 checks passed" in check("opencl", "fills", status=0, program=program)
