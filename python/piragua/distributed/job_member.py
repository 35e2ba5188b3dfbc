"""What a process owes to the other ranks of its job: to keep to its share of the host, and not to fail quietly."""

import contextlib
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from types import TracebackType

from piragua import _core
from piragua.distributed.collective import all_gather_object
from piragua.distributed.world import get_rank, get_world_size, is_initialized

_SHUTDOWN_SECONDS = 3
# Ranks start at different times, however short the time-out of their collectives is.
_LEAST_CONNECTING_SECONDS = 60
# How each launcher tells a process its rank within the host.
_LOCAL_RANK_VARIABLES = ("PADDLE_LOCAL_RANK", "MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID")


def local_rank() -> int:
    """This process's number among the ranks of its host."""
    return next((int(os.environ[name]) for name in _LOCAL_RANK_VARIABLES if os.environ.get(name)), 0)


def _core_of(cpu: int) -> int:
    """The first of the CPUs that are threads of one core."""
    try:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text()
        return int(siblings.replace("-", ",").split(",")[0])
    except (OSError, ValueError):
        return cpu


def share_of(cpus: list[int], position: int, count: int) -> list[int]:
    """One of `count` runs of `cpus`. If there are too few, the system's scheduler is left to share out all of them."""
    if len(cpus) < count:
        return cpus
    return cpus[position * len(cpus) // count : (position + 1) * len(cpus) // count]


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


def _unlink_shared_memory() -> None:
    """MPICH does so only at an orderly end, so each failed job would keep a megabyte for each rank until a reboot."""
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/maps").read_bytes().splitlines():
            if (path := line.split(maxsplit=5)[-1]).startswith(b"/dev/shm/mpich_shm_"):
                Path(os.fsdecode(path)).unlink(missing_ok=True)


def join() -> None:
    """The ranks of a host that may run on the same CPUs divide them. Those that were bound already keep theirs."""
    own = socket.gethostname(), sorted(os.sched_getaffinity(0), key=lambda cpu: (_core_of(cpu), cpu))
    everyones: list[tuple[str, list[int]]] = []
    all_gather_object(everyones, own)
    # By now every rank has mapped it.
    _unlink_shared_memory()
    rivals = [rank for rank, place in enumerate(everyones) if place == own]
    if len(rivals) == 1:
        return
    # The count so far heeds a cgroup's quota, which the ranks share too. OMP_NUM_THREADS is meant for each of them.
    threads = _core.thread_count() // (1 if os.environ.get("OMP_NUM_THREADS") else len(rivals))
    _core.set_thread_count(max(min(threads, len(own[1]) // len(rivals)), 1))
    share = share_of(own[1], rivals.index(get_rank()), len(rivals))
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(OSError):
            os.sched_setaffinity(int(thread), share)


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
