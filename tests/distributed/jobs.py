"""Starts jobs whose ranks talk through shared memory."""

import os
import subprocess
import sys
import time
from pathlib import Path

from piragua.distributed.mpi import mpiexec_path

LAUNCH = [sys.executable, "-m", "piragua.distributed.launch"]
# Far longer than any job here takes, and far shorter than the sleeps and time-outs that a hang would wait for.
PATIENCE = 240


def environment(**variables):
    return os.environ | {"UCX_TLS": "self,sm", "OMP_NUM_THREADS": "1"} | variables


def start(command, cwd=None, env=None):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(list(map(str, command)), cwd=cwd, env=environment(**env or {}), text=True, **streams)


def finish(process):
    """Its status, and all that it has printed."""
    try:
        output = process.communicate(timeout=PATIENCE)[0]
    finally:
        process.terminate()
    return process.returncode, output


def run(command, cwd=None, env=None):
    return finish(start(command, cwd, env))


def under_mpiexec(script, count, *arguments):
    return [mpiexec_path(), "-localhost", "127.0.0.1", "-n", count, sys.executable, script, *arguments]


def run_ranks(script, count, *arguments, env=None):
    """Under plain mpiexec. Returns the output of a job that must end well."""
    status, output = run(under_mpiexec(script, count, *arguments), env=env)
    assert status == 0, output
    return output


def wait_until(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


def assert_nothing_left(folder):
    """Of the processes that the ranks of failing.py have listed. Those that were killed may take a moment to go."""
    pids = [pid for file in folder.glob("processes.*") for pid in file.read_text().split()]
    assert pids
    wait_until(lambda: not any(map(is_running, pids)), patience=20)
