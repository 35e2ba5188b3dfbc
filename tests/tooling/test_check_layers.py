import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / "tools/check_layers.py"


@pytest.mark.parametrize(
    ("file", "header", "complaint"),
    [
        ("src/ir/a.cpp", '"base/error.h"', ""),
        ("src/ir/a.cpp", '"ir/a.h"', ""),
        ("src/backends/cpu/a.cpp", "<llvm-c/Core.h>", ""),
        ("src/ir/a.h", '"ops/call.h"', "a.h:1: includes ops/call.h: ops comes after ir"),
        ("src/ir/a.h", "<ops/call.h>", "ops comes after ir"),
        ("src/ir/a.h", '"../ops/call.h"', "by their path under src/"),
        ("src/exec/a.cpp", "<llvm-c/Core.h>", "only src/backends/cpu"),
        ("src/backends/cpu/a.cpp", "<llvm/IR/Module.h>", "C API"),
        ("src/extras/a.cpp", "<vector>", "none of the folders"),
        ("src/backends/gpu/a.h", "<piragua/device_plugin.h>", ""),
        ("src/ir/a.h", "<piragua/device_plugin.h>", "devices begin in runtime"),
        ("src/exec/a.cpp", "<piragua/tensor.h>", "only src/api/public"),
        ("src/runtime/a.cpp", "<cuda.h>", "only a plug-in"),
        ("plugins/opencl/a.cpp", "<CL/cl.h>", ""),
        ("plugins/opencl/a.cpp", '"base/error.h"', "shares nothing with the core"),
        ("plugins/opencl/a.cpp", '"../cuda/driver.h"', "shares nothing with the core"),
    ],
)
def test_an_include(tmp_path, file, header, complaint):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"#include {header}\n")
    result = subprocess.run([sys.executable, CHECK, tmp_path], capture_output=True, text=True)
    assert result.returncode == (1 if complaint else 0)
    assert complaint in result.stderr
