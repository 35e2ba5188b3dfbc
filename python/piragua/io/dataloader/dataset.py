"""The two kinds of dataset, and datasets made from others."""

import bisect
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from piragua._typing import Tensor
from piragua.framework.mode import in_dynamic_mode
from piragua.tensor.random import randperm

__all__ = [
    "ChainDataset",
    "ComposeDataset",
    "ConcatDataset",
    "Dataset",
    "IterableDataset",
    "Subset",
    "TensorDataset",
    "random_split",
]

Sample = TypeVar("Sample")


class Dataset(Generic[Sample]):
    """Samples that are read by position. A subclass defines `__getitem__` and `__len__`."""

    def __init__(self) -> None:
        pass

    def __getitem__(self, idx: Any) -> Sample:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")


class IterableDataset(Dataset[Sample]):
    """A stream of samples. A subclass defines `__iter__`, which each worker of a loader runs in full."""

    def __iter__(self) -> Iterator[Sample]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")

    def __getitem__(self, idx: Any) -> Sample:
        raise RuntimeError(f"{type(self).__name__} is an IterableDataset, which cannot be indexed")

    def __len__(self) -> int:
        raise RuntimeError(f"{type(self).__name__} is an IterableDataset, which has no length")


def _members(datasets: Iterable[Any], owner: str, streams: bool) -> list[Any]:
    members = list(datasets)
    if not members:
        raise AssertionError(f"{owner} needs at least one dataset")
    for member in members:
        if isinstance(member, IterableDataset) != streams:
            wanted = "IterableDatasets" if streams else "datasets that can be indexed"
            raise AssertionError(f"{owner} takes {wanted}, not {type(member).__name__}")
    return members


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Sample `i` holds row `i` of each tensor."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        if not in_dynamic_mode():
            raise RuntimeError("TensorDataset works in eager mode only")
        rows = [tensor.shape[0] for tensor in tensors]
        if len(set(rows)) > 1:
            raise AssertionError(f"the tensors of a TensorDataset must have as many rows each, not {rows}")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return self.tensors[0].shape[0]


class ComposeDataset(Dataset[tuple[Any, ...]]):
    """Datasets of one length, side by side: a sample holds the fields of each in turn."""

    def __init__(self, datasets: Iterable[Dataset[Any]]) -> None:
        self.datasets = _members(datasets, "ComposeDataset", streams=False)
        lengths = [len(dataset) for dataset in self.datasets]
        if len(set(lengths)) > 1:
            raise AssertionError(f"the datasets of a ComposeDataset must have one length, not {lengths}")

    def __getitem__(self, idx: Any) -> tuple[Any, ...]:
        samples = (dataset[idx] for dataset in self.datasets)
        return tuple(
            field for sample in samples for field in (sample if isinstance(sample, list | tuple) else [sample])
        )

    def __len__(self) -> int:
        return len(self.datasets[0])


class ChainDataset(IterableDataset[Any]):
    """Streams, one after another."""

    def __init__(self, datasets: Iterable[IterableDataset[Any]]) -> None:
        self.datasets = _members(datasets, "ChainDataset", streams=True)

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self.datasets)


class ConcatDataset(Dataset[Sample]):
    """Datasets that can be indexed, one after another."""

    def __init__(self, datasets: Iterable[Dataset[Sample]]) -> None:
        self.datasets = _members(datasets, "ConcatDataset", streams=False)
        self.cumulative_sizes = self.cumsum(self.datasets)

    @staticmethod
    def cumsum(sequence: Iterable[Any]) -> list[int]:
        return list(itertools.accumulate(map(len, sequence)))

    def __getitem__(self, idx: Any) -> Sample:
        if not -len(self) <= idx < len(self):
            raise (ValueError if idx < 0 else IndexError)(f"there is no sample {idx} among {len(self)}")
        position = idx % len(self)
        part = bisect.bisect_right(self.cumulative_sizes, position)
        return self.datasets[part][position - (self.cumulative_sizes[part - 1] if part else 0)]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class Subset(Dataset[Sample]):
    """The samples at the given positions."""

    def __init__(self, dataset: Dataset[Sample], indices: Sequence[int]) -> None:
        self.dataset = dataset
        self.indices = indices

    def __getitem__(self, idx: Any) -> Sample:
        return self.dataset[self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


def random_split(dataset: Dataset[Sample], lengths: Sequence[Any], generator: Any = None) -> list[Subset[Sample]]:
    """Disjoint random subsets, of the given lengths or of fractions that add up to 1.

    There is one `generator`, which `paddle.seed` restarts.
    """
    total = len(dataset)
    if any(length < 0 for length in lengths):
        raise ValueError(f"the lengths of a split cannot be negative, as in {list(lengths)}")
    if math.isclose(sum(lengths), 1):
        floors = [math.floor(total * fraction) for fraction in lengths]
        extra, with_one_more = divmod(total - sum(floors), len(floors))
        lengths = [floor + extra + (part < with_one_more) for part, floor in enumerate(floors)]
        if 0 in lengths:
            warnings.warn(f"part {lengths.index(0)} of this split of {total} samples is empty", stacklevel=2)
    if sum(lengths) != total:
        raise ValueError(f"the lengths {list(lengths)} add up to {sum(lengths)}, but the dataset has {total} samples")
    order = randperm(total).tolist()
    return [Subset(dataset, order[a:b]) for a, b in itertools.pairwise(itertools.accumulate(lengths, initial=0))]
