"""The CUDA plug-in without a GPU: on mock libraries, and with an emulator that runs CUDA source on the host."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from piragua.testing import is_full_run

ROOT = Path(__file__).resolve().parents[2]
MOCKS, PLUGIN = ROOT / "build/cuda-mock", ROOT / "build/libpiragua_device_cuda.so"

pytestmark = pytest.mark.skipif(not PLUGIN.exists(), reason="needs the CUDA toolkit; see ./dev test")


def run(*command, status=0, **variables):
    result = subprocess.run(command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True, timeout=3000)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def run_emulated(*arguments):
    return run(sys.executable, *arguments, PIRAGUA_CUDA_LIBRARY_PATH=f"{MOCKS / 'emulator'}:{MOCKS}")


def test_it_calls_the_libraries_as_their_headers_describe():
    assert re.search(r"PASSED +\] \d\d+ tests", run(MOCKS / "piragua_cuda_tests", "--gtest_brief=1"))


def test_it_links_none_of_nvidias_libraries():
    assert not re.search("libcu|libnv|libnccl", run("ldd", PLUGIN).replace(str(ROOT), ""))


@pytest.mark.parametrize(
    ("prefix", "library"),
    [
        ("cu", "real/libcuda.so"),
        ("nvrtc", "libnvrtc.so.*"),
        ("cublasLt", "real/libcublasLt*"),
        ("cudnn", "real/libcudnn.*"),
        ("nccl", "real/libnccl.*"),
    ],
)
def test_the_real_libraries_export_what_it_asks_for(prefix, library):
    if not (files := sorted(MOCKS.glob(library))):
        pytest.skip(f"the toolkit has no {Path(library).name}")
    asked = {name.decode() for name in re.findall(rb"(?<=\0)%s[A-Z]\w+(?=\0)" % prefix.encode(), PLUGIN.read_bytes())}
    exported = set(re.findall(r" [TW] (\w+)", run("nm", "-D", "--defined-only", files[0])))
    assert len(asked) > 8
    assert sorted(asked - exported) == []


def test_a_file_that_is_no_driver_is_named_and_the_cpu_goes_on(tmp_path):
    (tmp_path / "libcuda.so.1").write_text("not a library")
    script = """if True:
        import piragua as paddle
        try:
            paddle.set_device("gpu")
        except ValueError as error:
            print(error)
        print(paddle.is_compiled_with_cuda(), float(paddle.ones([2]).sum()))"""
    output = run(sys.executable, "-c", script, PIRAGUA_CUDA_LIBRARY_PATH=str(tmp_path), PIRAGUA_DEVICE="cpu")
    assert "libcuda.so.1 could not be loaded" in output
    assert output.endswith("False 2.0\n")


@pytest.mark.skipif(not is_full_run(), reason="takes minutes; PIRAGUA_TEST_FULL=1 runs it")
def test_programs_agree_with_the_cpu_on_the_emulator():
    names = ["workloads", "bandwidth"]
    options = ["--shrink=16", "--rounds=0", "--torch=none", "--jax=none"]
    assert re.search(r"\b(\d+) of \1 checks passed", run_emulated("-m", "benchmarks.device", *names, *options))
