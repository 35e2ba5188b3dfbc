"""A `Model` in a job of several ranks."""

from collections.abc import Callable
from typing import Any

from piragua import distributed, io
from piragua.distributed.fleet.programs import AveragingOptimizer


def is_first() -> bool:
    """Only that rank prints, and writes files."""
    return distributed.get_rank() == 0


def connect() -> None:
    if distributed.get_world_size() > 1:
        distributed.init_parallel_env()


def parallel_network(network: Any) -> distributed.DataParallel | None:
    if distributed.get_world_size() == 1:
        return None
    return network if isinstance(network, distributed.DataParallel) else distributed.DataParallel(network)


def parallel_optimizer(optimizer: Any) -> Any:
    """For a static program."""
    is_ready = distributed.get_world_size() == 1 or isinstance(optimizer, AveragingOptimizer)
    return optimizer if is_ready else AveragingOptimizer(optimizer)


class SharedPass:
    """A pass of evaluation or prediction in which the ranks take the batches in turn."""

    def __init__(self, sampler: io.DistributedBatchSampler) -> None:
        # The samples that were repeated to fill the last batches come last, unless they were shuffled in.
        self._left = sampler.total_size if sampler.shuffle else len(sampler.dataset)

    @classmethod
    def over(cls, batches: Any) -> "SharedPass | None":
        """None unless a DistributedBatchSampler divides the batches among all ranks."""
        sampler, size = getattr(batches, "batch_sampler", None), distributed.get_world_size()
        if size == 1 or not isinstance(sampler, io.DistributedBatchSampler) or sampler.nranks != size:
            return None
        connect()
        return cls(sampler)

    def gather(self, step: Callable[..., Any], inputs: list[Any], labels: list[Any]) -> tuple[list[int], list[Any]]:
        """The numbers of samples and the results of the ranks that had any sample of their own, in the data's order."""
        size = len(inputs[0])
        count = min(max(self._left - distributed.get_rank() * size, 0), size)
        self._left -= distributed.get_world_size() * size
        if count < size:
            inputs, labels = ([part[:count] for part in parts] for parts in (inputs, labels))
        everyones: list[tuple[int, Any]] = []
        distributed.all_gather_object(everyones, (count, step(inputs, labels) if count else None))
        return [count for count, _ in everyones if count], [results for count, results in everyones if count]
