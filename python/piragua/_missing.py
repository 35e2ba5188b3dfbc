"""The error for a name that Piragua lacks."""

from collections.abc import Callable
from typing import Any


def missing_name_hook(module: str) -> Callable[[str], Any]:
    """Makes the `__getattr__` of a module that stands for one of Paddle's."""
    in_paddle = module.replace("piragua", "paddle", 1)

    def report(name: str) -> Any:
        raise AttributeError(
            f"module {module!r} has no attribute {name!r}: Piragua does not provide {in_paddle}.{name}"
        )

    return report
