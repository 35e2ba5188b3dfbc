"""A reader is a function that starts a pass over some samples."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any


def in_groups(items: Iterable[Any], size: int, drop_last: bool) -> Iterator[list[Any]]:
    remaining = iter(items)
    while len(group := list(itertools.islice(remaining, size))) == size:
        yield group
    if group and not drop_last:
        yield group


def batch(reader: Callable[[], Iterable[Any]], batch_size: int, drop_last: bool = False) -> Callable[[], Iterator[Any]]:
    """A reader of lists of `batch_size` samples. The last may be shorter, unless `drop_last` is set."""
    size = int(batch_size)
    if size < 1:
        raise ValueError(f"batch_size must be positive, not {batch_size}")

    def read() -> Iterator[list[Any]]:
        yield from in_groups(reader(), size, drop_last)

    return read
