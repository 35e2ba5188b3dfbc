"""What the modules that stand for Paddle's share, such as the error for a name that Piragua lacks."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any


def missing_name_hook(module: str) -> Callable[[str], Any]:
    """Makes the `__getattr__` of a module that stands for one of Paddle's."""
    in_paddle = module.replace("piragua", "paddle", 1)

    def report(name: str) -> Any:
        raise AttributeError(
            f"module {module!r} has no attribute {name!r}: Piragua does not provide {in_paddle}.{name}"
        )

    return report


def add_missing_name_hooks(package: str) -> None:
    """Gives that `__getattr__` to each public module of the package that is loaded and has none."""
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{package}.") and "._" not in name:
            vars(module).setdefault("__getattr__", missing_name_hook(name))


def make_callable(module: str, function: Callable[..., Any]) -> None:
    """For a name that is both a module and a function in Paddle."""
    sys.modules[module].__class__ = type("CallableModule", (ModuleType,), {"__call__": staticmethod(function)})


def names_of(package: str, modules: str) -> list[str]:
    """The public names of a package's modules, which are imported already and are given with spaces between them.

    Type checkers would take an `__all__` made so as empty. It is hidden from them, and they follow the imports.
    """
    return [name for module in modules.split() for name in sys.modules[f"{package}.{module}"].__all__]
