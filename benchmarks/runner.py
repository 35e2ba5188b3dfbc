"""The harness's handle on a worker process."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from typing import IO, Any

from benchmarks.contenders import ROOT, Contender, environment_of, python_of
from benchmarks.sizes import Sizing


class Runner:
    """A worker is stopped whenever it is not its turn, since idle thread pools spin and would slow the next one."""

    def __init__(self, name: str, process: subprocess.Popen[str], log: IO[bytes]) -> None:
        self._name, self._process, self._log = name, process, log
        ready = self._await_answer()
        self.result: float = ready["result"]
        self.first_call_s: float = ready["first_call_s"]

    def time_us(self, seconds: float) -> float:
        assert self._process.stdin is not None
        with contextlib.suppress(BrokenPipeError, ProcessLookupError):  # a dead worker is reported below
            os.write(self._process.stdin.fileno(), f"{seconds}\n".encode())
            os.killpg(self._process.pid, signal.SIGCONT)
        return self._await_answer()

    def _await_answer(self) -> Any:
        assert self._process.stdout is not None
        line = self._process.stdout.readline()
        if not line:
            status = self._process.wait()
            self._log.seek(0)
            output = self._log.read().decode(errors="replace")
            raise RuntimeError(f"{self._name} ended with status {status}:\n{output[-4000:]}")
        os.killpg(self._process.pid, signal.SIGSTOP)
        return json.loads(line)


@contextlib.contextmanager
def start(contender: Contender, workload: str, sizing: Sizing) -> Iterator[Runner]:
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            [python_of(contender.framework), "-m", "benchmarks.worker", workload, *contender, json.dumps(sizing)],
            cwd=ROOT,
            env=environment_of(contender),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            # A group takes in the worker's own children. In our session, the kernel hangs it up if we are killed.
            preexec_fn=os.setpgrp,
        ) as process,
    ):
        try:
            yield Runner(contender.name, process, log)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
