"""Samplers that yield the positions of a whole batch at a time."""

import numbers
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from piragua._readers import in_groups
from piragua.distributed.world import get_rank, get_world_size
from piragua.io.dataloader.dataset import IterableDataset
from piragua.io.dataloader.sampler import RandomSampler, Sampler, SequenceSampler

__all__ = ["BatchSampler", "DistributedBatchSampler"]


def require_integer(name: str, value: Any, least: int) -> None:
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise AssertionError(f"{name} must be an integer of at least {least}, not {value!r}")


class BatchSampler(Sampler[list[int]]):
    """Groups the positions of `dataset`, or those that `sampler` yields."""

    def __init__(
        self,
        dataset: Any = None,
        sampler: Any = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        if (dataset is None) == (sampler is None):
            raise AssertionError("BatchSampler takes either a dataset or a sampler")
        if isinstance(dataset, IterableDataset):
            raise AssertionError("an IterableDataset has no positions for a BatchSampler to group")
        if dataset is None and not isinstance(sampler, Iterable):
            raise AssertionError(f"sampler must be iterable, which {type(sampler).__name__} is not")
        if dataset is None and shuffle:
            raise AssertionError("shuffle cannot be set together with a sampler, which chooses the order")
        self._configure(batch_size, shuffle, drop_last)
        self.sampler = sampler if dataset is None else (RandomSampler if shuffle else SequenceSampler)(dataset)

    def _configure(self, batch_size: int, shuffle: bool, drop_last: bool) -> None:
        require_integer("batch_size", batch_size, 1)
        if not isinstance(shuffle, bool) or not isinstance(drop_last, bool):
            raise AssertionError(f"shuffle and drop_last must be True or False, not {shuffle!r} and {drop_last!r}")
        self.batch_size = batch_size
        self.shuffle = shuffle
        self.drop_last = drop_last

    def _count_batches(self, samples: int) -> int:
        return samples // self.batch_size if self.drop_last else -(-samples // self.batch_size)

    def __iter__(self) -> Iterator[list[int]]:
        yield from in_groups(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return self._count_batches(len(self.sampler))


class DistributedBatchSampler(BatchSampler):
    """One rank's share of the batches. The first samples are repeated, so that all ranks get equally many.

    The shuffled order depends on the epoch alone, which advances with each pass.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
    ) -> None:
        self._configure(batch_size, shuffle, drop_last)
        self.dataset = dataset
        self.nranks = get_world_size() if num_replicas is None else num_replicas
        self.local_rank = get_rank() if rank is None else rank
        require_integer("num_replicas", self.nranks, 1)
        require_integer("rank", self.local_rank, 0)
        if self.local_rank >= self.nranks:
            raise AssertionError(f"there is no rank {self.local_rank} among {self.nranks} replicas")
        self.epoch = 0
        self.num_samples = -(-len(dataset) // self.nranks)
        self.total_size = self.num_samples * self.nranks

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __iter__(self) -> Iterator[list[int]]:
        order = np.resize(np.arange(len(self.dataset)), self.total_size)
        if self.shuffle:
            np.random.RandomState(self.epoch).shuffle(order)
            self.epoch += 1
        # Ranks take whole batches in turn, and then equal parts of what is left.
        whole, rest = np.split(order, [self.total_size - self.total_size % (self.batch_size * self.nranks)])
        for batch in whole.reshape(-1, self.nranks, self.batch_size)[:, self.local_rank]:
            yield batch.tolist()
        if rest.size and not self.drop_last:
            yield rest.reshape(self.nranks, -1)[self.local_rank].tolist()

    def __len__(self) -> int:
        return self._count_batches(self.num_samples)
