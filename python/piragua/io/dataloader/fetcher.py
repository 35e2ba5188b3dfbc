"""Reading a dataset, in the loader's process or in a worker."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from piragua import _core
from piragua._readers import in_groups
from piragua.io.dataloader.collate import default_collate_fn, default_convert_fn
from piragua.io.dataloader.dataset import IterableDataset, TensorDataset


def holds_numbers(field: Any) -> bool:
    return isinstance(field, np.ndarray) and field.dtype.kind in "biufc"


def to_tensor_field(field: Any) -> Any:
    """A field of a batch as the loader's caller gets it."""
    if isinstance(field, _core.Tensor):
        return field.detach()
    return _core.from_numpy(field) if holds_numbers(field) else field


@dataclasses.dataclass(frozen=True)
class Fetcher:
    dataset: Any
    collate_fn: Callable[[Any], Any] | None
    makes_batches: bool
    # Only for a stream: the batches of other datasets come from a sampler.
    batch_size: int
    drop_last: bool

    def batches(self, tasks: Iterable[Any]) -> Iterator[Any]:
        """A batch for each task: a list of positions, one position, or for a stream anything."""
        collate = self.collate_fn or (default_collate_fn if self.makes_batches else default_convert_fn)
        if isinstance(self.dataset, IterableDataset):
            samples = in_groups(self.dataset, self.batch_size, self.drop_last) if self.makes_batches else self.dataset
            for _, group in zip(tasks, samples, strict=False):
                yield collate(group)
        elif not self.makes_batches:
            for position in tasks:
                yield collate(self.dataset[position])
        elif collate is default_collate_fn and type(self.dataset) is TensorDataset:
            for positions in tasks:
                rows = [int(position) for position in positions]
                yield [tensor[rows] for tensor in self.dataset.tensors]
        else:
            for positions in tasks:
                yield collate([self.dataset[position] for position in positions])
