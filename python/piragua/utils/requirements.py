"""What programs use to check their surroundings and to retire their own functions."""

import functools
import importlib
import re
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

from piragua import version


class VisibleDeprecationWarning(UserWarning):
    """Shown by default, unlike a DeprecationWarning."""


def deprecated(update_to: str = "", since: str = "", reason: str = "", level: int = 0) -> Callable[[Any], Any]:
    """Marks a function as going away: in its docstring at level 0, with a warning at 1, with an error at 2."""
    if level not in (0, 1, 2):
        raise AssertionError(f"level must be 0, 1 or 2, not {level!r}")

    def mark(function: Callable[..., Any]) -> Callable[..., Any]:
        message = f"{function.__module__}.{function.__name__} is deprecated{f' since {since}' if since else ''}."
        message += (f" Use {update_to} instead." if update_to else "") + (f" {reason}" if reason else "")
        if function.__doc__:
            function.__doc__ = f"{message}\n\n{function.__doc__}"

        @functools.wraps(function)
        def complaining(*args: Any, **kwargs: Any) -> Any:
            if level == 2:
                raise RuntimeError(message)
            warnings.warn(message, VisibleDeprecationWarning, stacklevel=2)
            return function(*args, **kwargs)

        return complaining if level else function

    return mark


def try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    """The module, or an ImportError that says what to install."""
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        package = "opencv-python" if module_name == "cv2" else module_name.partition(".")[0]
        raise ImportError(err_msg or f"{module_name} is needed here; try `pip install {package}`") from error


def _release(text: str) -> list[int]:
    if not isinstance(text, str):
        raise TypeError(f"a version is a string, not {type(text).__name__}")
    if not re.fullmatch(r"\d+(\.\d+){0,3}", text):
        raise ValueError(f"a version is up to four numbers with dots between them, not {text!r}")
    return ([int(part) for part in text.split(".")] + [0] * 3)[:4]


def require_version(min_version: str, max_version: str | None = None) -> None:
    """Raises unless the release of Paddle that Piragua follows is in this range."""
    ours = _release(version.full_version)
    if not _release(min_version) <= ours <= (ours if max_version is None else _release(max_version)):
        wanted = f"{min_version} to {max_version}" if max_version else f"{min_version} or later"
        raise RuntimeError(f"this program needs Paddle {wanted}, but Piragua follows {version.full_version}")
