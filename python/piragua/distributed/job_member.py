"""A rank's place on its host, and its share of the CPUs there."""

import contextlib
import os
import socket
from pathlib import Path

from piragua import _core
from piragua.distributed.collective import all_gather_object
from piragua.distributed.world import get_rank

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
