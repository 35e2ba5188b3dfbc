"""Eager mode, under its older name."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from piragua._missing import missing_name_hook
from piragua.autograd.grad_mode import no_grad as no_grad
from piragua.device import device_guard
from piragua.framework.mode import mode_guard


@contextmanager
def guard(place: Any = None) -> Iterator[None]:
    """Eager mode, at this place, inside the `with` block."""
    with device_guard(place), mode_guard(static=False):
        yield


__getattr__ = missing_name_hook(__name__)
