"""Every fenced block of the manual is run, compiled, or found in a file that CI builds.

One that cannot be run gets `<!-- not run: REASON -->` on the line before it, and is then only checked. commands.py
has the reasons for whole kinds of commands, such as `./dev`.
"""

import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from manual import commands, scenes
from manual.pages import BLOCKS, PAGES, ROOT, Block, blocks_of, prose_of

BUILD = ROOT / "build"
_SOURCE_FOLDERS = ("src", "include", "plugins", "examples", "tests/cpp")


def blocks_in(*languages):
    return pytest.mark.parametrize("block", [block for block in BLOCKS if block.language in languages], ids=str)


def call(*command, folder, stdin="", **variables):
    programs = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": programs, "UCX_TLS": "self,sm", "CMAKE_GENERATOR": "Ninja"} | variables
    result = subprocess.run(
        command, cwd=folder, env=environment, input=stdin, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def require_build():
    if not (BUILD / "CMakeCache.txt").exists():
        pytest.skip("needs the folder of ./dev build")


def test_no_block_is_passed_over():
    languages = ("python", "sh", "cpp", "c", "cmake", "text")
    assert [str(block) for block in BLOCKS if block.language not in languages] == []
    assert [page.name for page in PAGES if re.search("```|~~~|<!-- not run", prose_of(page))] == []
    assert scenes.unused_scenes(BLOCKS) == []


def test_blocks_are_found_in_lists_and_with_their_reasons(tmp_path):
    (page := tmp_path / "page.md").write_text(
        "1. A\n\n   ```sh\n   a\n   ```\n<!-- not run: why -->\n```c\nb\n\n c\n```\n"
    )
    assert list(blocks_of(page)) == [Block(page, 4, "sh", "a\n", None), Block(page, 8, "c", "b\n\n c\n", "why")]


@blocks_in("python")
def test_python(block, tmp_path):
    compile(block.code, str(block), "exec")
    if not block.reason_not_to_run:
        command = sys.executable, "-m", "manual.scenes", block.page, str(block.line)
        path = os.pathsep.join(filter(None, [str(ROOT / "tests"), os.environ.get("PYTHONPATH")]))
        call(*command, folder=tmp_path, stdin=block.code, PYTHONPATH=path)


def _plugin_source():
    """The manual's table, with the entries that it names."""
    entries = 'static const char* my_last_error(void) { return ""; }\n'
    entries += "static PiraguaStatus my_device_count(int32_t* count) { *count = 0; return PIRAGUA_OK; }\n"
    (block,) = [block for block in BLOCKS if block.language == "c" and "my_last_error" in block.code]
    include, _, rest = block.code.partition("\n")
    return f"{include}\n{entries}{rest}"


def _furnish(folder, script):
    """Puts there the reader's files that the script names."""
    if "PP-OCRv5_mobile_det" in script:
        scenes.save_detector(folder)
        np.save(folder / "page.npy", np.ones((1, 3, 32, 32), "float32"))
    if "train.py" in script:
        (folder / "train.py").write_text("import piragua\npiragua.ones([2]).sum()\n")
    if "npu.c" in script:
        (folder / "include").symlink_to(ROOT / "include")
        (folder / "npu.c").write_text(_plugin_source())
    elif "libpiragua_device_npu.so" in script:
        require_build()
        shutil.copy(next(BUILD.glob("**/libpiragua_device_opencl.so")), folder / "libpiragua_device_npu.so")
    if "cmake --install build" in script:
        require_build()
        (folder / "examples").symlink_to(ROOT / "examples")
        (folder / "build").mkdir()
        shutil.copy(BUILD / "cmake_install.cmake", folder / "build")


@blocks_in("sh")
def test_shell(block, tmp_path):
    found = list(commands.commands_in(block.code))
    for command in found:
        commands.check(command)
    if block.reason_not_to_run:
        return
    script = [command for command in found if not commands.reason_not_to_run(command)]
    for command in script:
        assert commands.is_runnable(command), f"mark the block as not run, or tell commands.py about `{command}`"
    _furnish(tmp_path, block.code)
    call("bash", "-euo", "pipefail", "-c", re.sub(r"\bPREFIX\b", '"$PWD/prefix"', "\n".join(script)), folder=tmp_path)


@functools.cache
def _built_sources():
    files = [file for folder in _SOURCE_FOLDERS for file in (ROOT / folder).rglob("*") if file.suffix in (".cpp", ".h")]
    return [" ".join(file.read_text(encoding="utf-8").split()) for file in files]


def _is_excerpt(code):
    """Blank lines may stand for what is left out."""
    parts = [" ".join(part.split()) for part in code.split("\n\n")]
    return any(all(part in source for part in parts) for source in _built_sources())


@blocks_in("cpp")
def test_cpp(block, tmp_path):
    """An excerpt of a file that is built, or else statements that use the public library."""
    if _is_excerpt(block.code):
        return
    require_build()
    scenes.save_detector(tmp_path)
    start = "#include <piragua/piragua.h>\nint main() {\nconst std::vector<float> pixels(3 * 640 * 640);\n"
    (tmp_path / "main.cpp").write_text(f'{start}#line {block.line} "{block.page.name}"\n{block.code}}}\n')
    linking = f"-L{BUILD}", "-lpiragua", f"-Wl,-rpath,{BUILD}"
    call("c++", "-std=c++17", f"-I{ROOT}/include", "main.cpp", "-o", "main", *linking, folder=tmp_path)
    if not block.reason_not_to_run:
        call("./main", folder=tmp_path)


@blocks_in("c")
def test_c(block, tmp_path):
    source = _plugin_source() if "my_last_error" in block.code else block.code
    checking = "-std=c99", "-Wall", "-Werror", "-fsyntax-only"
    call("cc", *checking, f"-I{ROOT}/include", "-xc", "-", folder=tmp_path, stdin=source)


@blocks_in("cmake")
def test_cmake(block):
    """Its lines are those of the examples' project, which a block of the same page builds."""
    project = (ROOT / "examples/cpp/CMakeLists.txt").read_text().replace("${example}", "app")
    assert set(block.code.splitlines()) <= set(map(str.strip, project.splitlines()))
