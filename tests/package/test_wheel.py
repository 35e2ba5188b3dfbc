"""What goes into a wheel. Building one takes minutes, so that is left to `./dev wheel`, which checks its own result."""

import re
import subprocess
import zipfile
from pathlib import Path

import pytest

import piragua as paddle
from tools import check_wheel

ROOT = Path(__file__).resolve().parents[2]
NAME = "piragua-0-cp312-cp312-manylinux_2_36_x86_64.whl"
LICENCES = [f"piragua-0.dist-info/licenses/{file.name}" for file in [ROOT / "LICENSE", *ROOT.glob("licenses/*")]]
WHOLE = [f"piragua/{name}" for name in check_wheel.SHIPPED] + LICENCES + ["piragua.libs/libfmt-0a1b2c3d.so.9.1.0"]


def faults_of(path, names):
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(name, "")
    return check_wheel.faults_of(path)


def test_a_whole_wheel_has_no_faults(tmp_path):
    assert faults_of(tmp_path / NAME, WHOLE) == []


@pytest.mark.parametrize(
    ("absent", "fault"), [("py.typed", "it lacks piragua/py.typed"), ("llvm.txt", "it lacks the licence llvm")]
)
def test_a_missing_file_is_named(tmp_path, absent, fault):
    assert faults_of(tmp_path / NAME, [name for name in WHOLE if not name.endswith(absent)]) == [fault]


def test_a_copied_library_needs_a_licence(tmp_path):
    names = [*WHOLE, "piragua.libs/libxml2-0a1b2c3d.so.2"]
    assert faults_of(tmp_path / NAME, names) == ["it holds libxml2 without its licence"]


def test_the_tag_and_the_size_are_checked(tmp_path, monkeypatch):
    monkeypatch.setattr(check_wheel, "MOST_BYTES", 100)
    tag, size = faults_of(tmp_path / NAME.replace("manylinux_2_36", "linux"), WHOLE)
    assert tag == "its tag is not manylinux"
    assert size.endswith("the limit is 100")


def test_every_library_that_the_sources_include_has_a_licence():
    licence_of = {"CL": "opencl-headers", "llvm-c": "llvm", "nlohmann": "nlohmann-json"}
    sources = [file for folder in ("src", "plugins") for file in (ROOT / folder).rglob("*") if file.is_file()]
    included = {name for file in sources for name in re.findall(r"^#include <([\w-]+)/", file.read_text(), re.M)}
    wanted = {licence_of.get(name, name) for name in included - {"piragua", "sys", "linux", "sanitizer"}}
    assert "fmt" in wanted
    assert wanted <= {file.stem for file in ROOT.glob("licenses/*.txt")}


@pytest.mark.skipif(not (ROOT / "build/CMakeCache.txt").exists(), reason="needs the folder of ./dev build")
def test_the_cpp_library_has_the_version_of_the_package():
    assert f"CMAKE_PROJECT_VERSION:STATIC={paddle.version.piragua}\n" in (ROOT / "build/CMakeCache.txt").read_text()


@pytest.mark.parametrize("command", ["wheel", "device-kit"])
def test_a_python_that_does_not_run_is_named(command):
    ended = subprocess.run([ROOT / "dev", command, "no such python"], capture_output=True, text=True)
    assert ended.returncode == 1
    assert "cannot run 'no such python' as Python 3.10 or later" in ended.stderr
