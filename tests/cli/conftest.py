import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def write(tmp_path):
    def write_file(name, source):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source), encoding="utf-8")
        return path

    return write_file


@pytest.fixture
def python(tmp_path):
    """Runs a fresh interpreter in the test's folder, since an alias lasts as long as its process."""

    def run(*arguments, status=0, stdin="", **variables):
        result = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=os.environ | variables,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert result.returncode == status, result.stderr
        return result

    return run
