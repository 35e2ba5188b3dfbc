"""The C++ library as a user gets it: installed, moved elsewhere, and found by another CMake project."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import piragua as paddle

ROOT = Path(__file__).resolve().parents[2]

pytestmark = pytest.mark.skipif(not (ROOT / "build/CMakeCache.txt").exists(), reason="needs the folder of ./dev build")


def call(*command, status=0):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def test_the_headers_need_only_the_standard_library():
    for header in (ROOT / "include/piragua").iterdir():
        for included in re.findall(r"#\s*include\s*(\S+)", header.read_text()):
            is_allowed = re.fullmatch(r"<(piragua/\w+\.h|std(def|int)\.h|[a-z_]+)>", included)
            assert is_allowed, f"{header.name} includes {included}"


# One test, since each worker would build a shared fixture again.
def test_programs_build_against_the_installed_tree(tmp_path):
    prefix, user = tmp_path / "moved tree", tmp_path / "user"
    call("cmake", "--install", ROOT / "build", "--component", "cpp", "--prefix", tmp_path / "first")
    os.rename(tmp_path / "first", prefix)
    assert not any(str(ROOT) in file.read_text() for file in prefix.rglob("*.cmake"))
    call("cmake", "-S", Path(__file__).parent, "-B", user, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", user, "--parallel", "1")

    check_library(next(prefix.rglob("libpiragua.so")), user / "interface")
    call(user / "interface")
    plugin = next(prefix.rglob("libpiragua_device_opencl.so"))
    assert "1 of 1 checks passed" in call(prefix / "bin/piragua-check-plugin", plugin, "fills")
    check_training(user / "examples/train_loop")
    check_saved_model(user / "examples/run_model", tmp_path / "模型 1" / "net")


def check_library(library, program):
    exported = [line.split(maxsplit=2)[2] for line in call("nm", "-DC", "--defined-only", library).splitlines()]
    assert [name for name in exported if not re.match(r"((typeinfo( name)?|vtable) for )?piragua::v1::", name)] == []
    linked = call("ldd", program)
    assert str(library.parent) in linked
    assert not re.search("libpython|libLLVM", linked)


def check_training(program):
    losses = [float(line.split()[-1]) for line in call(program).splitlines()]
    assert losses[-1] < losses[0] / 10


def check_saved_model(program, prefix):
    layer = paddle.nn.Linear(3, 2)
    paddle.jit.save(layer, str(prefix), input_spec=[paddle.static.InputSpec([None, 3], name="x")])
    _, declared, *numbers = call(program, prefix.parent, 4).split()
    expected = np.linspace(0, 1, 12).reshape(4, 3) @ layer.weight.numpy() + layer.bias.numpy()
    assert declared == "float32[4][2]"
    np.testing.assert_allclose(np.array(numbers, float), expected.ravel(), atol=1e-4)

    prefix.with_suffix(".json").write_text("")
    assert "net.json" in call(program, prefix, status=1)
