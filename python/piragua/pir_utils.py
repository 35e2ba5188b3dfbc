"""Guards from the time when Paddle had two IRs. Here they only enter static mode."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from piragua._core import Program
from piragua._missing import missing_name_hook
from piragua.framework.mode import mode_guard, program_guard


def IrGuard() -> AbstractContextManager[None]:
    """Static mode inside the `with` block."""
    return mode_guard(static=True)


def test_with_pir_api(func: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a test, so that it runs in static mode on fresh default programs."""

    @functools.wraps(func)
    def in_static_mode(*args: Any, **kwargs: Any) -> Any:
        with IrGuard(), program_guard(Program(), Program()):
            return func(*args, **kwargs)

    return in_static_mode


# Keeps pytest from collecting the decorator in the modules that import it.
vars(test_with_pir_api)["__test__"] = False

__getattr__ = missing_name_hook(__name__)
