"""Paddle's front for distributed training, in a world of one."""

from typing import Any

from piragua._missing import missing_name_hook
from piragua.distributed.collective import barrier as barrier_worker
from piragua.distributed.fleet import utils
from piragua.distributed.fleet.recompute import recompute, recompute_sequential
from piragua.distributed.fleet.strategy import DistributedStrategy
from piragua.distributed.parallel import DataParallel
from piragua.distributed.world import get_rank, get_world_size, require_world_of_one
from piragua.framework.mode import in_pir_mode

__all__ = [
    "DistributedStrategy",
    "barrier_worker",
    "distributed_model",
    "distributed_optimizer",
    "init",
    "is_first_worker",
    "local_rank",
    "rank",
    "recompute",
    "recompute_sequential",
    "utils",
    "worker_index",
    "worker_num",
    "world_size",
]
__getattr__ = missing_name_hook(__name__)

worker_index = rank = local_rank = get_rank
worker_num = world_size = get_world_size

_strategy = DistributedStrategy()


def is_first_worker() -> bool:
    return get_rank() == 0


def init(
    role_maker: Any = None,
    is_collective: bool = False,
    strategy: DistributedStrategy | None = None,
    log_level: int | str = "INFO",
) -> None:
    """Checks that one process is all that the launch and `strategy` ask for."""
    global _strategy
    require_world_of_one()
    if role_maker is not None:
        raise NotImplementedError("role_maker: the one process is a worker, and there are no parameter servers")
    strategy = strategy or DistributedStrategy()
    strategy.require_one_process()
    _strategy = strategy


def distributed_model(model: Any) -> DataParallel:
    return DataParallel(model)


def distributed_optimizer(optimizer: Any, strategy: DistributedStrategy | None = None) -> Any:
    """The optimizer itself: no gradients need to be exchanged."""
    require_world_of_one()
    strategy = strategy or _strategy
    strategy.require_one_process()
    if in_pir_mode() and (rewrites := strategy.program_rewrites()):
        raise NotImplementedError(f"a DistributedStrategy cannot apply {rewrites} to a static program")
    return optimizer
