"""Paddle's front for distributed training, in its collective mode."""

from typing import Any

from piragua._missing import missing_name_hook
from piragua.amp import decorate
from piragua.distributed.collective import barrier as barrier_worker
from piragua.distributed.fleet import utils
from piragua.distributed.fleet.base.role_maker import PaddleCloudRoleMaker
from piragua.distributed.fleet.programs import AveragingOptimizer
from piragua.distributed.fleet.recompute import recompute, recompute_sequential
from piragua.distributed.fleet.strategy import DistributedStrategy
from piragua.distributed.job_member import local_rank
from piragua.distributed.parallel import DataParallel
from piragua.distributed.sharding import shard_state
from piragua.distributed.world import Group, get_rank, get_world_size, init_parallel_env, new_group, resolve_group
from piragua.framework.mode import in_dynamic_mode
from piragua.nn import SyncBatchNorm

__all__ = [
    "DistributedStrategy",
    "PaddleCloudRoleMaker",
    "barrier_worker",
    "distributed_model",
    "distributed_optimizer",
    "distributed_scaler",
    "init",
    "is_first_worker",
    "is_worker",
    "local_rank",
    "nranks",
    "rank",
    "rank_in_node",
    "recompute",
    "recompute_sequential",
    "utils",
    "worker_index",
    "worker_num",
    "world_size",
]
__getattr__ = missing_name_hook(__name__)

worker_index = rank = get_rank
worker_num = world_size = nranks = get_world_size
rank_in_node = local_rank

_strategy = DistributedStrategy()


def is_first_worker() -> bool:
    return get_rank() == 0


def is_worker() -> bool:
    """Every rank is: there are no parameter servers."""
    return True


def init(
    role_maker: PaddleCloudRoleMaker | None = None,
    is_collective: bool = False,
    strategy: DistributedStrategy | None = None,
    log_level: int | str = "INFO",
) -> None:
    """Connects the ranks, and keeps `strategy` for the model and the optimizer. Nothing is logged at any level."""
    global _strategy
    if not isinstance(role_maker, PaddleCloudRoleMaker | None):
        raise TypeError(f"role_maker must be a PaddleCloudRoleMaker, not {type(role_maker).__name__}")
    if not (role_maker._is_collective if role_maker else is_collective) and get_world_size() > 1:
        raise NotImplementedError("there are no parameter servers: call fleet.init(is_collective=True)")
    strategy = strategy or DistributedStrategy()
    strategy.sharding_degree(get_world_size())
    init_parallel_env()
    _strategy = strategy


def distributed_model(model: Any) -> DataParallel:
    """A DataParallel, as the strategy describes it."""
    if (dtype := _strategy.pure_half_dtype()) and get_world_size() > 1:
        model = decorate(model, level="O2", dtype=dtype)
    if _strategy.sync_batch_norm:
        model = SyncBatchNorm.convert_sync_batchnorm(model)
    return DataParallel(model, None, *_strategy.bucket_mb(), _strategy.find_unused_parameters)


def _sharding_group(degree: int) -> Group:
    """Of neighbours, which are likely to share a host."""
    if degree == get_world_size():
        return resolve_group(None)
    groups = [new_group(list(range(first, first + degree))) for first in range(0, get_world_size(), degree)]
    return groups[get_rank() // degree]


def distributed_optimizer(optimizer: Any, strategy: DistributedStrategy | None = None) -> Any:
    """Shards the optimizer's state, if the strategy says so. In static mode, `minimize` then averages the gradients.

    As in Paddle, `strategy` replaces that of `init`, for a later `distributed_model` too.
    """
    global _strategy
    strategy, ranks = strategy or _strategy, resolve_group(None).nranks
    degree = strategy.sharding_degree(ranks)
    rewrites = strategy.program_rewrites() + ["sync_batch_norm"] * (strategy.sync_batch_norm and ranks > 1)
    if rewrites and not in_dynamic_mode():
        raise NotImplementedError(f"a DistributedStrategy cannot apply {rewrites} to a static program")
    if degree > 1:
        shard_state(optimizer, _sharding_group(degree))
    _strategy = strategy
    return optimizer if in_dynamic_mode() or ranks == 1 else AveragingOptimizer(optimizer, strategy.bucket_mb())


def distributed_scaler(scaler: Any) -> Any:
    """The scaler itself: an overflow on one rank is in the mean gradient, so all ranks skip the step."""
    return scaler
