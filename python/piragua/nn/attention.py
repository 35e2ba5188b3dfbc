"""Paddle's choice among attention kernels. Piragua has one attention op, which serves for all of them."""

import contextlib
import enum
from collections.abc import Iterator
from typing import Any

__all__ = ["SDPBackend", "sdpa_kernel"]


class SDPBackend(enum.IntEnum):
    ERROR = -1
    MATH = 0
    FLASH_ATTENTION = 1
    EFFICIENT_ATTENTION = 2


@contextlib.contextmanager
def sdpa_kernel(backends: list[SDPBackend] | SDPBackend, set_priority: bool = False) -> Iterator[dict[str, Any]]:
    """Checks the choice of kernels, which changes no result."""
    chosen = [backends] if isinstance(backends, SDPBackend) else backends
    if not isinstance(chosen, list):
        raise AssertionError(f"sdpa_kernel takes an SDPBackend or a list of them, not {type(chosen).__name__}")
    if not all(isinstance(backend, SDPBackend) for backend in chosen):
        raise TypeError(f"sdpa_kernel takes members of SDPBackend, not {chosen}")
    if not chosen:
        raise ValueError("sdpa_kernel needs at least one kernel")
    yield {}
