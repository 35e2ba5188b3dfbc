"""PyTorch's ways to call a function, which Paddle accepts too: loose sizes, and the axis second."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from piragua._typing import Tensor

_Function = Callable[..., Tensor]
INTEGERS = (int, np.integer)


def takes_loose_shape(function: _Function) -> _Function:
    """Lets `function(2, 3)` and `function(size=[2, 3])` stand for `function([2, 3])`."""

    @functools.wraps(function)
    def gathering(*args: Any, **kwargs: Any) -> Tensor:
        if "size" in kwargs:
            return function(*args, shape=kwargs.pop("size"), **kwargs)
        if len(args) > 1 and isinstance(args[0], INTEGERS) and isinstance(args[1], INTEGERS):
            return function(args, **kwargs)
        return function(*args, **kwargs)

    return gathering


def takes_loose_sizes(function: _Function) -> _Function:
    """Lets `function(x, 2, 3)` stand for `function(x, [2, 3])`."""

    @functools.wraps(function)
    def gathering(*args: Any, **kwargs: Any) -> Tensor:
        if len(args) > 2 and not isinstance(args[-1], str | None):
            return function(args[0], args[1:], **kwargs)
        return function(*args, **kwargs)

    return gathering


def or_with_axis_second(other: _Function) -> Callable[[_Function], _Function]:
    """Calls `other` instead if the second argument is an integer, or if `dim=` stands in its place."""

    def decorate(function: _Function) -> _Function:
        @functools.wraps(function)
        def choosing(*args: Any, **kwargs: Any) -> Tensor:
            has_axis_second = isinstance(args[1], INTEGERS) if len(args) > 1 else "dim" in kwargs
            return (other if has_axis_second else function)(*args, **kwargs)

        return choosing

    return decorate


def takes_axis_second(*following: str) -> Callable[[_Function], _Function]:
    """Lets `function(x, 1, a, b)` stand for `function(x, axis=1, ...)`, with a and b under the names given."""

    def decorate(function: _Function) -> _Function:
        @functools.wraps(function)
        def reordering(*args: Any, **kwargs: Any) -> Tensor:
            if len(args) < 2 or not isinstance(args[1], INTEGERS):
                return function(*args, **kwargs)
            if len(args) > 2 + len(following):
                raise TypeError(f"{function.__name__}: only {', '.join(following)} may follow the axis by position")
            return function(args[0], axis=args[1], **dict(zip(following, args[2:], strict=False)), **kwargs)

        return reordering

    return decorate
