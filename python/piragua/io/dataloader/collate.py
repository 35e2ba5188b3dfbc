"""From a list of samples to a batch."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from piragua import _C_ops, _core

__all__ = ["default_collate_fn", "default_convert_fn"]


def map_fields(function: Callable[[Any], Any], batch: Any) -> Any:
    """Applies `function` to all that is not a container. Sequences become lists, and mappings dicts."""
    if isinstance(batch, Mapping):
        return {key: map_fields(function, field) for key, field in batch.items()}
    if isinstance(batch, Sequence) and not isinstance(batch, str | bytes):
        return [map_fields(function, field) for field in batch]
    return function(batch)


def _stack(arrays: Sequence[Any]) -> Any:
    try:
        return np.stack(arrays)
    except ValueError:
        shapes = list(dict.fromkeys(np.shape(array) for array in arrays))
        raise ValueError(
            f"the samples of a batch must have the same shape, not {shapes[:4]}; pad them, or pass a collate_fn"
        ) from None


def default_collate_fn(batch: Sequence[Any]) -> Any:
    """Stacks each field of the samples along a new first axis. Strings stay as they are."""
    first = batch[0]
    if any(sample is None for sample in batch):
        raise TypeError("a sample, or a field of one, is None; leave it out, or pass a collate_fn")
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, np.ndarray):
        return _stack(batch)
    if isinstance(first, numbers.Number | np.generic):
        return np.array(batch)
    if isinstance(first, _core.Tensor):
        # A plain copy needs no kernel, which would be compiled for each size of batch.
        if all(isinstance(part, _core.Tensor) and part.stop_gradient and part.dtype is first.dtype for part in batch):
            return _core.from_numpy(_stack([part.numpy() for part in batch]))
        return _C_ops.stack(list(batch))
    if isinstance(first, Mapping):
        return {key: default_collate_fn([sample[key] for sample in batch]) for key in first}
    if isinstance(first, Sequence):
        if len(lengths := {len(sample) for sample in batch}) > 1:
            raise RuntimeError(f"the samples of a batch must have as many fields each, not {sorted(lengths)}")
        return [default_collate_fn(fields) for fields in zip(*batch, strict=True)]
    raise TypeError(
        f"a sample holds tensors, arrays, numbers, strings, lists and dicts, not {type(first).__name__}; "
        "convert it, or pass a collate_fn"
    )


def default_convert_fn(batch: Any) -> Any:
    """What a loader applies to each sample when it makes no batches."""
    return map_fields(lambda field: field, batch)
