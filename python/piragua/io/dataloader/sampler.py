"""Orders in which to read a dataset. As in Paddle, shuffling draws from NumPy's global generator."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from piragua.tensor.random import randperm

__all__ = ["RandomSampler", "Sampler", "SequenceSampler", "SubsetRandomSampler", "WeightedRandomSampler"]

Index = TypeVar("Index")


class Sampler(Generic[Index]):
    """A subclass defines `__iter__`, and `__len__` if a loader over it is to have a length."""

    def __init__(self, data_source: Any = None) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[Index]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")


class SequenceSampler(Sampler[int]):
    """Every position, in order."""

    def __init__(self, data_source: Any) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


def _require_sample_count(num_samples: Any) -> None:
    if not isinstance(num_samples, int) or num_samples <= 0:
        raise ValueError(f"num_samples must be a positive integer, not {num_samples!r}; is the dataset empty?")


class RandomSampler(Sampler[int]):
    """Random positions, or those that the Python iterator `generator` yields."""

    def __init__(
        self,
        data_source: Any,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Iterator[int] | None = None,
    ) -> None:
        self.data_source = data_source
        self.replacement = replacement
        self._num_samples = num_samples
        self.generator = generator
        if not isinstance(replacement, bool):
            raise TypeError(f"replacement must be True or False, not {replacement!r}")
        _require_sample_count(self.num_samples)
        if not replacement and self.num_samples > len(data_source):
            raise ValueError(f"cannot draw {num_samples} of {len(data_source)} samples without replacement")

    @property
    def num_samples(self) -> int:
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        if self.generator is not None:
            yield from itertools.islice(self.generator, self.num_samples)
        else:
            yield from np.random.choice(len(self.data_source), self.num_samples, self.replacement).tolist()

    def __len__(self) -> int:
        return self.num_samples


class WeightedRandomSampler(Sampler[int]):
    """Positions drawn in proportion to `weights`: `num_samples` of them for each row."""

    def __init__(self, weights: Any, num_samples: int, replacement: bool = True) -> None:
        _require_sample_count(num_samples)
        if not isinstance(replacement, bool):
            raise ValueError(f"replacement must be True or False, not {replacement!r}")
        self.weights = weights
        self.num_samples = num_samples
        self.replacement = replacement

    def __iter__(self) -> Iterator[int]:
        rows = np.atleast_2d(np.asarray(self.weights))
        if rows.ndim > 2:
            raise AssertionError(f"weights must have one or two axes, not {rows.ndim}")
        if not np.all(np.isfinite(rows) & (rows >= 0)):
            raise AssertionError("weights must be finite and not negative")
        needed = 1 if self.replacement else self.num_samples
        if np.any(np.count_nonzero(rows, axis=1) < needed):
            raise AssertionError(f"at least {needed} of the weights must be positive")
        draws = [np.random.choice(len(row), self.num_samples, self.replacement, row / row.sum()) for row in rows]
        return iter(np.ravel(draws).tolist())

    def __len__(self) -> int:
        return self.num_samples * len(np.atleast_2d(np.asarray(self.weights)))


class SubsetRandomSampler(Sampler[int]):
    """The given positions, shuffled by the generator that `paddle.seed` restarts."""

    def __init__(self, indices: Sequence[int]) -> None:
        if len(indices) == 0:
            raise ValueError("SubsetRandomSampler needs at least one index")
        self.indices = indices

    def __iter__(self) -> Iterator[int]:
        for position in randperm(len(self.indices)).tolist():
            yield self.indices[position]

    def __len__(self) -> int:
        return len(self.indices)
