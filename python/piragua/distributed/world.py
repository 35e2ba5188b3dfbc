"""The processes that train together, and groups of them."""

import datetime
import math
import operator
import os
from collections.abc import Sequence
from typing import Any

from piragua import _core
from piragua.distributed import mpi

__all__ = [
    "Group",
    "destroy_process_group",
    "get_backend",
    "get_group",
    "get_rank",
    "get_world_size",
    "init_parallel_env",
    "is_available",
    "is_initialized",
    "new_group",
]

# What each launcher calls a process's rank, and the number of processes.
_LAUNCHERS = (
    ("PADDLE_TRAINER_ID", "PADDLE_TRAINERS_NUM"),
    ("PMI_RANK", "PMI_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
_DEFAULT_SECONDS = 1800.0
# The handle by which ops know a group of this process alone.
_ALONE = 0


class Group:
    """Processes that take part in a collective. `rank` is this one's position among them, or -1."""

    backend = "MPI"

    def __init__(self, rank: int, id: int, ranks: list[int], handle: int) -> None:
        self.rank, self.id, self.ranks, self.handle = rank, id, ranks, handle
        self.nranks = len(ranks)
        self.world_size = self.nranks if rank >= 0 else -1
        self.name = f"_default_pg{id or ''}"

    def is_member(self) -> bool:
        return self.rank >= 0

    def get_group_rank(self, rank: int) -> int:
        """The position in this group of a process of the world, or -1."""
        return self.ranks.index(rank) if self.is_member() and rank in self.ranks else -1

    def get_global_rank(self, rank: int) -> int:
        return self.ranks[rank] if self.is_member() else -1

    def __repr__(self) -> str:
        return f"Group(id={self.id}, ranks={self.ranks}, rank={self.rank})"


_ONLY_PROCESS = Group(0, 0, [0], _ALONE)
# By id. A destroyed group leaves None, so ids are never reused.
_groups: list[Group | None] = []


def _place() -> tuple[int, int]:
    """This process's rank, and the size of the world."""
    if _groups and (world := _groups[0]):
        return world.rank, world.nranks
    for rank_name, size_name in _LAUNCHERS:
        if size := os.environ.get(size_name, "").strip():
            rank = os.environ.get(rank_name, "").strip() or "0"
            if not size.isdecimal() or int(size) < 1:
                raise ValueError(f"{size_name} must be a number of processes, not {size!r}")
            if not rank.isdecimal() or int(rank) >= int(size):
                raise ValueError(f"{rank_name} must be a rank below {size}, not {rank!r}")
            return int(rank), int(size)
    return 0, 1


def _seconds(timeout: Any = None) -> float:
    source = "timeout" if timeout is not None else "PIRAGUA_DISTRIBUTED_TIMEOUT"
    given = timeout if timeout is not None else os.environ.get(source, "").strip() or _DEFAULT_SECONDS
    try:
        seconds = given.total_seconds() if isinstance(given, datetime.timedelta) else float(given)
    except (TypeError, ValueError):
        seconds = math.nan
    if not seconds > 0:
        raise ValueError(f"{source} must be a positive number of seconds, not {given!r}")
    return seconds


def init_parallel_env() -> Group | None:
    """Connects the processes that a launcher has started. One process has nobody to connect to, and needs no MPI."""
    rank, size = _place()
    if size == 1:
        return None
    if is_initialized():
        return _groups[0]
    from piragua.distributed import failures, job_member  # They need this module.

    library, seconds = mpi.library_path(), _seconds()
    with failures.awaiting_the_others(seconds):
        handle, *found = _core.connect_ranks(os.fsencode(library), seconds)
    if found != [rank, size]:
        raise RuntimeError(
            f"the launcher says that this is rank {rank} of {size}, but {library} says rank {found[0]} of {found[1]}; "
            "start the job with python -m piragua.distributed.launch, or with the mpiexec of that library"
        )
    _groups[:1] = [Group(rank, 0, list(range(size)), handle)]
    job_member.join()
    return _groups[0]


def is_initialized() -> bool:
    """Whether processes are connected. As in Paddle, that is never so in a world of one."""
    return bool(_groups and _groups[0])


def is_available() -> bool:
    """Whether there is an MPI for several processes to train together."""
    try:
        return bool(mpi.library_path())
    except RuntimeError:
        return False


def _require_group(group: Any) -> None:
    if not isinstance(group, Group | None):
        raise TypeError(f"group must be what new_group gave, not {type(group).__name__}")


def resolve_group(group: Group | None) -> Group:
    """The group itself, or the world for None, once it is ready for collectives."""
    _require_group(group)
    if (size := _place()[1]) == 1:
        return _ONLY_PROCESS
    if (world := get_group()) is None:
        raise RuntimeError(f"this job has {size} processes: call init_parallel_env() before any collective")
    if group is not None and get_group(group.id) is None:
        raise RuntimeError(f"group {group.id} was destroyed")
    return group or world


def get_rank(group: Group | None = None) -> int:
    _require_group(group)
    return group.rank if group else _place()[0]


def get_world_size(group: Group | None = None) -> int:
    _require_group(group)
    return group.world_size if group else _place()[1]


def get_backend(group: Group | None = None) -> str:
    return resolve_group(group).backend


def new_group(ranks: Sequence[int] | None = None, backend: str | None = None, timeout: Any = None) -> Group:
    """Every process calls it with the same `ranks`, whether or not it is among them.

    `timeout` is a timedelta or seconds. Whichever of Paddle's backends is named, a tensor's place decides its way.
    """
    world, seconds = resolve_group(None), _seconds(timeout)
    if backend is not None and str(backend).lower() not in ("auto", "gloo", "mpi", "nccl"):
        raise ValueError(f"backend must be 'auto', 'gloo', 'mpi' or 'nccl', not {backend!r}")
    members = sorted(map(operator.index, world.ranks if ranks is None else ranks))
    if strangers := [rank for rank in members if rank not in world.ranks]:
        raise ValueError(f"there is no rank {strangers[0]} in a world of {world.nranks}")
    if not members or len(set(members)) < len(members):
        raise ValueError(f"ranks must name some processes, each once, but is {members}")
    if world is _ONLY_PROCESS:
        return world
    handle = _core.new_group(members, seconds)
    group = Group(members.index(world.rank) if world.rank in members else -1, len(_groups), members, handle)
    _groups.append(group)
    return group


def get_group(id: int = 0) -> Group | None:
    if _place()[1] == 1:
        return _ONLY_PROCESS if id == 0 else None
    return _groups[id] if 0 <= id < len(_groups) else None


def destroy_process_group(group: Group | None = None) -> None:
    """Ends the use of a group, or of all. The connections stay until the process ends."""
    _require_group(group)
    for id in range(len(_groups)):
        if group is None or group.id in (0, id):
            _groups[id] = None
