"""What a type checker sees of the package, from a user's program."""

import ast
import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import piragua as paddle
from package import method_stubs

MODULES = "tensor nn nn.functional io optimizer jit metric vision.models vision.transforms".split()
PROGRAM = """\
import piragua as paddle

paddle.seed(0)
paddle.device.set_device("cpu")
layer = paddle.nn.Linear(4, 1)
optimizer = paddle.optimizer.AdamW(0.01, parameters=layer.parameters())
x, y = paddle.randn([32, 4], dtype=paddle.float32), paddle.randn([32, 1])
paddle.nn.functional.mse_loss(layer(x), y).backward()
optimizer.step()
with paddle.no_grad():
    print(paddle.matmul(x, layer.weight).numpy())
total: paddle.Tensor = paddle.Tensor(x.numpy()).reshape(4, 32).transpose(0, 1).astype("float64").sum(dim=1)
paddle.save(total, "total.pdtensor")
paddle.matmul(x, y, no_such_option=True)
x.sum(no_such_option=True)
"""


def test_public_names_have_types_and_a_wrong_call_is_found(tmp_path):
    names = [f"piragua.{name}" for name in (*paddle.tensor.top_level_functions, *paddle._LOADED_ON_DEMAND)]
    names += [f"piragua.Tensor.{name}" for name in paddle.tensor.tensor_method_names]
    for module in (f"piragua.{name}" for name in MODULES):
        names += [f"{module}.{name}" for name in importlib.import_module(module).__all__]
    lines = [f"import piragua.{name}" for name in MODULES] + [f"reveal_type({name})" for name in names]
    (tmp_path / "names.py").write_text("\n".join(lines))
    (tmp_path / "program.py").write_text(PROGRAM)

    # On PYTHONPATH it counts as installed, so mypy reads it only if it has a py.typed.
    variables = os.environ | {"PYTHONPATH": str(Path(paddle.__file__).parents[1])}
    command = [sys.executable, "-m", "mypy", "--strict", "names.py", "program.py"]
    report = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True).stdout

    errors = re.findall(r"(.*): error: (.*)", report)
    assert [(place, "no_such_option" in text) for place, text in errors] == [
        ("program.py:14", True),
        ("program.py:15", True),
    ]
    revealed = re.findall(r'names.py:(\d+): note: Revealed type is "(.*)"', report)
    assert len(revealed) == len(names)
    assert [lines[int(line) - 1] for line, kind in revealed if kind == "Any"] == []


def test_the_stub_of_the_methods_is_up_to_date():
    written, current = (ast.dump(ast.parse(text)) for text in (method_stubs.STUB.read_text(), method_stubs.stub_text()))
    is_current = written == current
    assert is_current, "run python -m tests.package.method_stubs"
