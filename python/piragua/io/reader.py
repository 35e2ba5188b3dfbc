"""DataLoader."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from piragua import _core
from piragua._typing import Tensor
from piragua.device import to_place
from piragua.framework.mode import in_dynamic_mode, mode_guard
from piragua.io.dataloader.batch_sampler import BatchSampler, require_integer
from piragua.io.dataloader.collate import map_fields
from piragua.io.dataloader.dataset import IterableDataset
from piragua.io.dataloader.fetcher import Fetcher, to_tensor_field
from piragua.io.dataloader.pool import WorkerPool
from piragua.io.dataloader.sampler import RandomSampler, SequenceSampler
from piragua.profiler.events import RecordEvent, TracerEventType

__all__ = ["DataLoader"]


def _eager_mode() -> contextlib.AbstractContextManager[None]:
    """Datasets and samplers compute at once, even while a program is being built."""
    return contextlib.nullcontext() if in_dynamic_mode() else mode_guard(static=False)


class _Pass:
    """An iterator over a loader's batches."""

    def __init__(self, loader: "DataLoader", batches: Iterator[Any]) -> None:
        self._loader = loader
        self._batches = batches

    def __iter__(self) -> "_Pass":
        return self

    def __len__(self) -> int:
        # `list` asks for a length, and does without one only after a TypeError.
        if isinstance(self._loader.dataset, IterableDataset):
            raise TypeError("a pass over an IterableDataset has no length")
        return len(self._loader)

    def __next__(self) -> Any:
        with RecordEvent("DataLoader", TracerEventType.Dataloader), _eager_mode():
            batch = next(self._batches)
        device = _core.current_device() if self._loader._follows_current_device else self._loader.places[0]._device
        if device is not None or _core.Device.opened():
            batch = map_fields(
                lambda field: _core.transfer(field, device) if isinstance(field, _core.Tensor) else field, batch
            )
        return batch if self._loader.return_list or in_dynamic_mode() else [self._as_feed(batch)]

    def _as_feed(self, batch: Any) -> dict[str, Tensor]:
        fields: list[Any] = []
        map_fields(fields.append, batch)
        tensors = [field for field in fields if isinstance(field, Tensor)]
        names = [value.name for value in self._loader.feed_list or ()]
        if len(tensors) != len(names):
            raise ValueError(f"feed_list names {len(names)} inputs, but the batch has {len(tensors)} tensors")
        return dict(zip(names, tensors, strict=True))


class _NoLength(ValueError, TypeError):
    """Paddle raises a ValueError, and `list` and progress bars expect a TypeError."""


class DataLoader:
    """Iterates over a dataset in batches, whose arrays become tensors.

    With `num_workers`, forked processes prepare `prefetch_factor` batches ahead each, and the order is kept. Without,
    a batch is read when it is asked for. Batches are put at `places`, by default the current device, when they are
    asked for, so `use_buffer_reader` and `reader_buffer_size` have no buffer to set.
    """

    def __init__(
        self,
        dataset: Any,
        feed_list: Sequence[Tensor] | None = None,
        places: Any = None,
        return_list: bool = True,
        batch_sampler: Any = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        reader_buffer_size: int = 2,
        prefetch_factor: int = 2,
        use_shared_memory: bool = True,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        persistent_workers: bool = False,
    ) -> None:
        require_integer("num_workers", num_workers, 0)
        require_integer("prefetch_factor", prefetch_factor, 1)
        if timeout < 0:
            raise AssertionError(f"timeout is a number of seconds, or 0 for none, not {timeout}")
        if not (return_list or in_dynamic_mode()) and feed_list is None:
            raise AssertionError("in static mode, return_list=False needs a feed_list to name the fields")
        self.places = [to_place(place) for place in (places if isinstance(places, list | tuple) else [places])]
        self._follows_current_device = places is None
        if len(self.places) > 1 and not in_dynamic_mode():
            raise NotImplementedError(f"a DataLoader feeds one place, not {len(self.places)}")

        is_stream = isinstance(dataset, IterableDataset)
        if is_stream and (shuffle or batch_sampler is not None):
            raise ValueError("an IterableDataset chooses its own order, so it takes no shuffle or batch_sampler")
        self.auto_collate_batch = batch_sampler is not None or batch_size is not None
        if batch_sampler is not None:
            if batch_size != 1 or shuffle or drop_last:
                raise AssertionError("batch_size, shuffle and drop_last cannot be set together with a batch_sampler")
            batch_size = None
        elif batch_size is not None:
            require_integer("batch_size", batch_size, 1)
            if not is_stream:
                batch_sampler = BatchSampler(dataset, shuffle=shuffle, batch_size=batch_size, drop_last=drop_last)

        self.dataset = dataset
        self.feed_list = feed_list
        self.return_list = return_list
        self.batch_sampler = batch_sampler
        self.batch_size = batch_size
        self.drop_last = drop_last
        self.collate_fn = collate_fn
        self.num_workers = num_workers
        self.use_buffer_reader = use_buffer_reader
        self.reader_buffer_size = reader_buffer_size
        self.prefetch_factor = prefetch_factor
        self.use_shared_memory = use_shared_memory and num_workers > 0
        self.timeout = timeout
        self.worker_init_fn = worker_init_fn
        self._shuffle = shuffle
        self._persistent_workers = persistent_workers
        self._pool: WorkerPool | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts workers of its own."""
        return vars(self) | {"_pool": None}

    def __len__(self) -> int:
        if isinstance(self.dataset, IterableDataset):
            raise _NoLength("a DataLoader over an IterableDataset has no length")
        return len(self.batch_sampler if self.auto_collate_batch else self.dataset)

    def _tasks(self) -> Iterator[Any]:
        if isinstance(self.dataset, IterableDataset):
            return itertools.repeat(None)
        if self.auto_collate_batch:
            return iter(self.batch_sampler)
        return iter((RandomSampler if self._shuffle else SequenceSampler)(self.dataset))

    def __iter__(self) -> _Pass:
        tasks = self._tasks()
        fetcher = Fetcher(self.dataset, self.collate_fn, self.auto_collate_batch, self.batch_size or 1, self.drop_last)
        if self.num_workers == 0:
            return _Pass(self, (map_fields(to_tensor_field, batch) for batch in fetcher.batches(tasks)))
        pool = self._pool
        if pool is None or not pool.is_open:
            pool = WorkerPool(fetcher, self.num_workers, self.worker_init_fn, self.use_shared_memory)
        # Otherwise only the pass holds the pool, so the workers end when that is finished or dropped.
        if self._persistent_workers:
            self._pool = pool
        with _eager_mode():
            return _Pass(self, pool.batches(tasks, self.prefetch_factor, self.timeout))

    def __call__(self) -> _Pass:
        return self.__iter__()
