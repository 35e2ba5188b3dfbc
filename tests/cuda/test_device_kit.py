"""The kit that checks a GPU machine, packed from this build and run on the emulator."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from benchmarks.device import __main__ as command
from benchmarks.device import bandwidth, op_table, training
from benchmarks.sizes import Sizing
from ops import table

ROOT = Path(__file__).resolve().parents[2]
MOCKS = ROOT / "build/cuda-mock"
EMULATED = {"PIRAGUA_CUDA_LIBRARY_PATH": f"{MOCKS / 'emulator'}:{MOCKS}"}
THIS_PYTHON = f"cp{sys.version_info.major}{sys.version_info.minor}"


def make_kit(folder, tag):
    wheel, kit = folder / f"piragua-0-{tag}-{tag}-linux.whl", folder / "a kit.pyz"
    with zipfile.ZipFile(wheel, "w") as archive:
        for file in (ROOT / "python/piragua").rglob("*"):
            if file.is_file() and file.suffix not in (".pyc", ".new"):
                archive.write(file, file.relative_to(ROOT / "python"))
    subprocess.run([sys.executable, ROOT / "tools/device_kit.py", kit, wheel], check=True)
    return kit


def run(kit, *arguments):
    variables = os.environ | EMULATED
    return subprocess.run(
        [sys.executable, kit, *arguments], cwd=kit.parent, env=variables, capture_output=True, text=True
    )


@pytest.mark.skipif(not MOCKS.exists(), reason="needs the CUDA toolkit; see ./dev test")
def test_the_kit_checks_and_times_a_gpu(tmp_path):
    kit = make_kit(tmp_path, THIS_PYTHON)
    (tmp_path / "benchmarks.py").write_text("raise SystemExit('the working folder hid the kit')")
    options = ["--shrink=16", "--rounds=1", "--torch=none", "--jax=none", "--json=rows.json"]
    ended = run(kit, "plugin", "loop_grad", *options)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert "On gpu:0, Mock GPU 0" in ended.stdout
    plugin, loop = json.loads((tmp_path / "rows.json").read_text())
    assert plugin["error"] is loop["error"] is None
    assert list(loop["times_us"]) == ["piragua.static", "piragua.eager"]
    assert "ratio" not in loop


def test_a_kit_for_another_python_says_so(tmp_path):
    ended = run(make_kit(tmp_path, "cp399"))
    assert ended.returncode == 1
    assert "this kit was built for Python 3.99" in ended.stderr


def test_an_absent_device_is_named(capsys):
    assert command.main(["--device", "gpu:99"]) == 1
    assert "gpu:99" in capsys.readouterr().err


def test_a_workload_that_disagrees_with_the_cpu_fails(monkeypatch):
    results = iter([1.0, 1.01])
    monkeypatch.setattr(training, "await_result", lambda *_: next(results))
    row = training.measure("loop_grad", "gpu:0", {"piragua": "true"}, 0, Sizing(), 60)
    assert row["error"] == "piragua.static gives 1.01, but the CPU gives 1"


def test_a_kernel_that_disagrees_with_the_cpu_fails(monkeypatch):
    offsets = iter([0, 1])
    monkeypatch.setattr(bandwidth.paddle.jit, "to_static", lambda function, full_graph: function)
    monkeypatch.setattr(bandwidth, "KERNELS", {"unsteady": ("m", lambda x: [x + next(offsets)])})
    (row,) = bandwidth.measure("cpu", 0, 4096)
    assert "Not equal to tolerance" in row["error"]


def test_every_file_of_the_op_table_with_rows_is_a_family():
    with_rows = [module.__name__ for module in table._MODULES if hasattr(module, "ROWS")]
    assert [f"ops.table.{family}" for family in op_table.families()] == sorted(with_rows)
