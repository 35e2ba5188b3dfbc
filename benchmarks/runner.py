"""The harness's handle on worker processes."""

import contextlib
import json
import os
import select
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from benchmarks.case import THREADS
from benchmarks.contenders import Contender, environment_of, python_of
from benchmarks.folders import ROOT
from benchmarks.sizes import USUAL, Sizing
from benchmarks.worker import Start


class Job(NamedTuple):
    workload: str
    contender: Contender
    sizing: Sizing = USUAL
    cache: str | None = None
    """A folder for compiled code, in place of the usual one."""

    @property
    def arguments(self) -> list[str]:
        return [self.workload, *self.contender, json.dumps(self.sizing)]


class WorkerError(RuntimeError):
    pass


class Runner:
    """A worker is stopped whenever it is not its turn, since idle thread pools spin and would slow the next one."""

    start: Start

    def __init__(self, job: Job, process: subprocess.Popen[str], log: IO[bytes]) -> None:
        self.job, self._process, self._log = job, process, log

    def fileno(self) -> int:
        assert self._process.stdout is not None
        return self._process.stdout.fileno()

    def await_start(self) -> Start:
        self.start = Start(*self._await_answer())
        return self.start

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
            raise WorkerError(f"{self.job.contender.name} ended with status {status}:\n{output[-4000:]}")
        os.killpg(self._process.pid, signal.SIGSTOP)
        return json.loads(line)


@contextlib.contextmanager
def run_worker(job: Job, command: list[str], variables: dict[str, str]) -> Iterator[Runner]:
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            command,
            cwd=ROOT,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            # A group takes in the worker's own children. In our session, the kernel hangs it up if we are killed.
            preexec_fn=os.setpgrp,
        ) as process,
    ):
        try:
            yield Runner(job, process, log)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def launch(job: Job) -> contextlib.AbstractContextManager[Runner]:
    command = [python_of(job.contender.framework), "-m", "benchmarks.worker", *job.arguments]
    return run_worker(job, command, environment_of(job.contender, job.cache))


def start_alone(job: Job) -> Start:
    with launch(job) as runner:
        return runner.await_start()


@contextlib.contextmanager
def start_all(jobs: list[Job]) -> Iterator[tuple[list[Runner], dict[str, str]]]:
    """The workers that are ready, and what each failing peer wrote. They start side by side, so not at full speed."""
    with contextlib.ExitStack() as stack:
        waiting, starting, ready, failures = list(jobs), [], [], {}
        while waiting or starting:
            while waiting and len(starting) < THREADS:
                starting.append(stack.enter_context(launch(waiting.pop(0))))
            for runner in select.select(starting, [], [])[0]:
                starting.remove(runner)
                try:
                    runner.await_start()
                    ready.append(runner)
                except WorkerError as error:
                    if runner.job.contender.is_ours:
                        raise
                    failures[runner.job.contender.name] = str(error)
        yield sorted(ready, key=lambda runner: jobs.index(runner.job)), failures
