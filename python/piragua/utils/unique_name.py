"""Numbered names, such as linear_0 and linear_1."""

import collections
import contextlib
import itertools
from collections.abc import Iterator


class UniqueNameGenerator:
    """Counts the uses of each key."""

    def __init__(self, prefix: str | None = None) -> None:
        self._prefix = prefix or ""
        self._counters: dict[str, Iterator[int]] = collections.defaultdict(itertools.count)

    def __call__(self, key: str) -> str:
        return f"{self._prefix}{key}_{next(self._counters[key])}"


_generator = UniqueNameGenerator()


def generate(key: str) -> str:
    """`key` and the next number for it."""
    return _generator(key)


def switch(new_generator: UniqueNameGenerator | None = None) -> UniqueNameGenerator:
    """Installs a generator, by default a fresh one, and returns the old one."""
    global _generator
    previous, _generator = _generator, new_generator or UniqueNameGenerator()
    return previous


@contextlib.contextmanager
def guard(new_generator: UniqueNameGenerator | str | bytes | None = None) -> Iterator[None]:
    """Numbers start again from 0 inside the `with` block. A string is put before every name."""
    if isinstance(new_generator, bytes):
        new_generator = new_generator.decode()
    previous = switch(UniqueNameGenerator(new_generator) if isinstance(new_generator, str) else new_generator)
    try:
        yield
    finally:
        switch(previous)
