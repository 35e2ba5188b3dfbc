import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / "tools/check_layers.py"


@pytest.mark.parametrize(
    ("file", "header", "complaint"),
    [
        ("ir/a.cpp", '"base/error.h"', ""),
        ("ir/a.cpp", '"ir/a.h"', ""),
        ("backends/cpu/a.cpp", "<llvm-c/Core.h>", ""),
        ("ir/a.h", '"ops/call.h"', "a.h:1: includes ops/call.h: ops comes after ir"),
        ("ir/a.h", "<ops/call.h>", "ops comes after ir"),
        ("ir/a.h", '"../ops/call.h"', "by their path under src/"),
        ("exec/a.cpp", "<llvm-c/Core.h>", "only src/backends/cpu"),
        ("backends/cpu/a.cpp", "<llvm/IR/Module.h>", "C API"),
        ("extras/a.cpp", "<vector>", "none of the folders"),
    ],
)
def test_an_include(tmp_path, file, header, complaint):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"#include {header}\n")
    result = subprocess.run([sys.executable, CHECK, tmp_path], capture_output=True, text=True)
    assert result.returncode == (1 if complaint else 0)
    assert complaint in result.stderr
