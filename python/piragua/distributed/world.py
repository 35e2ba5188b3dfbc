"""The processes that train together: this one."""

import os
from collections.abc import Sequence
from typing import Any

__all__ = [
    "Group",
    "ParallelEnv",
    "destroy_process_group",
    "get_group",
    "get_rank",
    "get_world_size",
    "init_parallel_env",
    "is_available",
    "is_initialized",
    "new_group",
]


def require_one_process(count: int, source: str) -> None:
    if count > 1:
        raise NotImplementedError(f"{source} asks for {count} processes, but Piragua trains in one process only")


def require_world_of_one() -> None:
    """Each process of a larger launch would otherwise train alone, as if it were the first."""
    size = os.environ.get("PADDLE_TRAINERS_NUM", "").strip() or "1"
    if not size.isdecimal() or int(size) < 1:
        raise ValueError(f"PADDLE_TRAINERS_NUM must be a number of processes, not {size!r}")
    require_one_process(int(size), "PADDLE_TRAINERS_NUM")


class Group:
    """Processes that take part in a collective."""

    id = rank = 0
    nranks = world_size = 1
    name = "_default_pg"

    @property
    def ranks(self) -> list[int]:
        return [0]

    def is_member(self) -> bool:
        return True

    def get_group_rank(self, rank: int) -> int:
        """The position in this group of a process of the world, or -1."""
        return 0 if rank == 0 else -1


_WORLD = Group()


def require_group(group: Any, rank: int = 0) -> None:
    require_world_of_one()
    if not isinstance(group, Group | None):
        raise TypeError(f"group must be what new_group gave, not {type(group).__name__}")
    if rank != 0:
        raise ValueError(f"there is no rank {rank}: the world has one process")


class ParallelEnv:
    """This process's place in the world."""

    def __init__(self) -> None:
        require_world_of_one()
        self.rank = self.local_rank = self.device_id = self.dev_id = 0
        self.world_size = self.nranks = self.nrings = 1
        self.device_type = ""
        self.current_endpoint = os.environ.get("PADDLE_CURRENT_ENDPOINT", "")
        self.trainer_endpoints = os.environ.get("PADDLE_TRAINER_ENDPOINTS", "").split(",")


def init_parallel_env() -> None:
    """One process has nobody to connect to."""
    require_world_of_one()


def is_initialized() -> bool:
    """Whether processes are connected. As in Paddle, that is never so in a world of one."""
    require_world_of_one()
    return False


def is_available() -> bool:
    """Whether several processes can train together."""
    require_world_of_one()
    return False


def get_rank(group: Group | None = None) -> int:
    require_group(group)
    return 0


def get_world_size(group: Group | None = None) -> int:
    require_group(group)
    return 1


def new_group(ranks: Sequence[int] | None = None, backend: str | None = None, timeout: Any = None) -> Group:
    """A group of one needs no `backend`, and never waits."""
    for rank in ranks or [0]:
        require_group(None, rank)
    return _WORLD


def get_group(id: int = 0) -> Group | None:
    require_world_of_one()
    return _WORLD if id == 0 else None


def destroy_process_group(group: Group | None = None) -> None:
    """A group of one holds nothing to release."""
    require_group(group)
