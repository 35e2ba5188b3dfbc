import os
import pickle
import subprocess
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def paddle_python():
    """Paddle's own environment, installed on first use."""
    command = [TESTS.parent / "tools/environment.sh", "paddle"]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


@pytest.fixture(scope="session")
def on_paddle(request, paddle_python, tmp_path_factory):
    """Gives a case's result on Paddle. One process runs all selected cases, since Paddle is slow to import."""
    names = [item.callspec.params["case_name"] for item in request.session.items if "case_name" in item.fixturenames]
    file = tmp_path_factory.mktemp("oracle") / "results.pickle"
    process = subprocess.run(
        [paddle_python, "-m", "parity.oracle", file, *names],
        env=os.environ | {"PYTHONPATH": str(TESTS)},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr[-4000:]
    results, failures = pickle.loads(file.read_bytes())

    def result(name):
        assert name not in failures, f"the case fails on Paddle:\n{failures[name]}"
        return results[name]

    return result
