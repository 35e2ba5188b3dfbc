"""Loaded tensors remember their file, so that a state dict that does not fit can be traced to it."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

_Method = TypeVar("_Method", bound=Callable[..., Any])


def origin_of(state_dict: Any) -> str:
    """Words to end a message with, or none if the tensors came from no file."""
    values = state_dict.values() if isinstance(state_dict, Mapping) else ()
    files = {getattr(value, "_loaded_from", "") for value in values} - {""}
    return f" (loaded from {', '.join(sorted(files))})" if files else ""


def naming_the_file(method: _Method) -> _Method:
    """For a method that takes a state dict: its complaints get the name of the file."""

    @functools.wraps(method)
    def wrapped(self: Any, state_dict: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return method(self, state_dict, *args, **kwargs)
        except (AssertionError, ValueError, RuntimeError) as error:
            origin = origin_of(state_dict)
            if len(error.args) == 1 and origin not in str(error):
                error.args = (f"{error}{origin}",)
            raise

    return cast(_Method, wrapped)
