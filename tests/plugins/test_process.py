"""A driver starts threads and compilers of its own, which must leave the process's signals and exit alone."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import os, signal, sys, threading
import piragua as paddle

def work():
    x = paddle.ones([300]).to("opencl")
    (paddle.sin(x) ** 1.5).sum()

heard = []
signal.signal(signal.SIGUSR1, lambda *_: heard.append("heard"))
if sys.argv[1] == "thread":
    (thread := threading.Thread(target=work)).start()
    thread.join()
else:
    work()
signal.raise_signal(signal.SIGUSR1)
print(*heard)
sys.exit(3)
"""


@pytest.mark.parametrize("opened_on", ["main", "thread"])
def test_a_program_may_end_while_the_driver_compiles(tmp_path, opened_on):
    variables = os.environ | {"POCL_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", SCRIPT, opened_on]
    result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stdout, result.stderr) == (3, "heard\n", "")
