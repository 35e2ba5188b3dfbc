import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from piragua import _core

PREAMBLE = """
import json, os
import numpy as np
import piragua as paddle
from piragua import _core
from runtime import workloads

def report(value):
    print(json.dumps(value), flush=True)
"""


@pytest.fixture
def child(tmp_path):
    """Runs code in a new process, with a kernel cache that only this test has, and returns what it reports.

    If `dies_of` names a signal, that must end it instead.
    """

    def run(code, dies_of=0, **variables):
        settings = {"OMP_NUM_THREADS", "PIRAGUA_MAX_ISA", "PIRAGUA_CACHE_MB"}
        environment = {name: value for name, value in os.environ.items() if name not in settings}
        search_path = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
        environment |= {"PIRAGUA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": os.pathsep.join(search_path)}
        finished = subprocess.run(
            [sys.executable, "-c", PREAMBLE + textwrap.dedent(code)],
            env=environment | variables,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert finished.returncode == -dies_of, finished.stderr
        return None if dies_of else json.loads(finished.stdout)

    return run


@pytest.fixture
def set_threads():
    usual = _core.thread_count()
    yield _core.set_thread_count
    _core.set_thread_count(usual)
