"""What every framework's file makes of a workload."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

THREADS = 2


class Case(NamedTuple):
    step: Callable[[], Any]
    """The call that is timed. It returns only when its work is done."""
    check: Callable[[Any], float] = float
    """Turns a step's result into one number, on which all frameworks must agree."""
    scale: float = 1
    """How many steps make the whole workload, where that is too slow to time."""


def checksum(*arrays: Any) -> float:
    """Stands in for the loss where nothing is trained: the sum of all magnitudes."""
    return float(sum(np.abs(np.asarray(a, np.float64)).sum() for a in arrays))


def weighted_checksum(array: np.ndarray) -> float:
    """For probabilities, whose plain sum is always the same. It also depends on the place of each."""
    return float(np.square(array, dtype=np.float64).ravel() @ np.random.default_rng(0).random(array.size))
