"""A rank that fails, or waits in vain for the others, says so and ends the job."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from types import TracebackType

from piragua.distributed.world import get_rank, get_world_size, is_initialized

_SHUTDOWN_SECONDS = 3
# Ranks start at different times, however short the time-out of their collectives is.
_LEAST_CONNECTING_SECONDS = 60


@contextlib.contextmanager
def awaiting_the_others(seconds: float) -> Iterator[None]:
    """MPI's start has no time-out and cannot be left, so the only way out is to end the process."""
    seconds = min(max(seconds, _LEAST_CONNECTING_SECONDS), threading.TIMEOUT_MAX)

    def give_up() -> None:
        try:
            problem = f"rank {get_rank()} timed out after {seconds:g} s of waiting in init_parallel_env"
            advice = "another rank has not called it. PIRAGUA_DISTRIBUTED_TIMEOUT sets the limit"
            print(f"{problem}: {advice}", file=sys.stderr, flush=True)
        finally:
            os._exit(1)

    if note := os.environ.get("PIRAGUA_JOB_ARRIVAL"):
        with contextlib.suppress(OSError):
            Path(note).touch()
    timer = threading.Timer(seconds, give_up)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def end_job_on_error() -> None:
    """Makes sure that an uncaught exception is shown with its rank, and ends the process so that the job ends too."""
    usual, process = sys.excepthook, os.getpid()

    def report(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        if os.getpid() != process or sys.flags.interactive or hasattr(sys, "ps1") or get_world_size() == 1:
            return usual(kind, error, traceback)
        is_kept = "PIRAGUA_JOB_KEEPER" in os.environ
        if not is_kept:
            print(f"rank {get_rank()} of {get_world_size()} has failed:", file=sys.stderr)
        usual(kind, error, traceback)
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError, ValueError):
                stream.flush()
        # A thread or a child may hold up the shutdown for ever.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_SHUTDOWN_SECONDS)
        if not is_kept and not is_initialized() and "PMI_RANK" in os.environ:
            # MPICH's mpiexec overlooks the exit of a rank that has not connected yet, but not its death by a signal.
            # It gives each rank a session, and waits for all that is in it.
            os.kill(0 if os.getsid(0) == process else process, signal.SIGKILL)

    sys.excepthook = report
