"""Runs each job in a fork of this process, so that no crash and no leftover state reaches the next."""

import os
import pickle
import resource
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

CPU_SECONDS = 30
# Only for a job that waits for ever, so it leaves room for a busy machine.
WALL_SECONDS = 300
_REFUSED_EVENTS = ("socket.", "subprocess.", "os.system", "os.exec", "os.fork", "os.posix_spawn", "os.spawn")


class Failure(NamedTuple):
    reason: str


def _refuse_to_leave(event: str, arguments: tuple[Any, ...]) -> None:
    if event.startswith(_REFUSED_EVENTS):
        raise PermissionError(f"an example may not use {event}")


def _work(job: Callable[[], Any], folder: str, result: Path, cpu_seconds: int) -> NoReturn:
    try:
        os.chdir(folder)
        tempfile.tempdir = folder
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in range(3):
            os.dup2(nowhere, descriptor)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds + 1))
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(WALL_SECONDS)
        sys.addaudithook(_refuse_to_leave)
        try:
            outcome = job()
        except BaseException as error:
            outcome = Failure("".join(traceback.format_exception_only(error)).strip())
        result.write_bytes(pickle.dumps(outcome))
        os._exit(0)
    finally:
        os._exit(1)


def _outcome(status: int, result: Path) -> Any:
    code = os.waitstatus_to_exitcode(status)
    if code == 0 and result.exists():
        return pickle.loads(result.read_bytes())
    if code in (-signal.SIGXCPU, -signal.SIGALRM):
        return Failure("it ran out of time")
    return Failure(f"it crashed with {signal.Signals(-code).name}" if code < 0 else f"it exited with status {code}")


def run_isolated(jobs: Sequence[Callable[[], Any]], at_once: int, cpu_seconds: int = CPU_SECONDS) -> list[Any]:
    """What each job returns, or a Failure. Each starts in an empty folder, and may use no process or socket."""
    outcomes: list[Any] = [None] * len(jobs)
    running: dict[int, int] = {}
    with tempfile.TemporaryDirectory(prefix="conformance-") as root:

        def finish_one() -> None:
            child, status = os.wait()
            if child in running:
                index = running.pop(child)
                outcomes[index] = _outcome(status, Path(root, f"{index}.pickle"))

        for index, job in enumerate(jobs):
            while len(running) >= at_once:
                finish_one()
            folder = tempfile.mkdtemp(dir=root)
            child = os.fork()
            if child == 0:
                _work(job, folder, Path(root, f"{index}.pickle"), cpu_seconds)
            running[child] = index
        while running:
            finish_one()
    return outcomes
