import re
import subprocess
import sys

import pytest

from parity.harness import example_source


@pytest.mark.parametrize("framework", ["piragua", "paddle"])
def test_the_example_reaches_97_percent_with_only_its_import_changed(framework, paddle_python, tmp_path):
    script = tmp_path / "digits.py"
    script.write_text(example_source(framework))
    python = paddle_python if framework == "paddle" else sys.executable
    process = subprocess.run([python, script], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert float(re.search(r"Held-out accuracy: ([\d.]+)%", process.stdout)[1]) >= 97
