"""The sizes of a workload: the usual ones, or perturbed ones that no schedule can have been tuned for."""

import random
from typing import NamedTuple

SPREAD = 1.25


class Sizing(NamedTuple):
    vary: int | None = None
    """A seed. Each size is then between 1 / SPREAD and SPREAD times the usual."""
    batch: int = 1
    """Multiplies the batch size, or the trip count of a loop."""
    shrink: int = 1
    """Divides every size, for tests."""


USUAL = Sizing()


class Sizes:
    """Turns the usual sizes of one workload into those of this run. Every process asks in the same order."""

    def __init__(self, workload: str, sizing: Sizing) -> None:
        self._sizing, self._random = sizing, random.Random(f"{workload} {sizing.vary}")

    def __call__(self, usual: int, multiple: int = 1) -> int:
        factor = 1 if self._sizing.vary is None else SPREAD ** self._random.uniform(-1, 1)
        return max(min(usual // multiple, 2), round(usual * factor / self._sizing.shrink / multiple)) * multiple

    def batch(self, usual: int) -> int:
        return self(usual) * self._sizing.batch
