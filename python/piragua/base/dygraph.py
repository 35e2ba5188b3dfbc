"""Eager mode, under its older name."""

from contextlib import AbstractContextManager
from typing import Any

from piragua._missing import missing_name_hook
from piragua.autograd.grad_mode import no_grad as no_grad
from piragua.device import to_place
from piragua.framework.mode import mode_guard


def guard(place: Any = None) -> AbstractContextManager[None]:
    """Eager mode inside the `with` block."""
    to_place(place)
    return mode_guard(static=False)


__getattr__ = missing_name_hook(__name__)
