"""Keyword arguments: the second names that Paddle accepts, such as `dim` for `axis`, and options in `**kwargs`."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])


def aliases(**parameters: str) -> Callable[[_Function], _Function]:
    """`@aliases(input="x", dim="axis")` lets callers write `input=` for `x=` and `dim=` for `axis=`."""

    def decorate(function: _Function) -> _Function:
        @functools.wraps(function)
        def renaming(*args: Any, **kwargs: Any) -> Any:
            if not kwargs:
                return function(*args)
            for alias in parameters.keys() & kwargs.keys():
                if parameters[alias] in kwargs:
                    raise ValueError(f"{function.__name__}: give '{parameters[alias]}' or '{alias}', not both")
                kwargs[parameters[alias]] = kwargs.pop(alias)
            return function(*args, **kwargs)

        return cast(_Function, renaming)

    return decorate


def require_known(function: str, options: Mapping[str, Any], *known: str) -> None:
    if unknown := [key for key in options if key not in known]:
        raise ValueError(f"{function} has no option {unknown[0]!r}; its options are {', '.join(known)}")
