"""Switching the recording of gradients on and off, for the current thread."""

import functools
import inspect
from collections.abc import Callable, Generator
from typing import Any

from piragua import _core


def is_grad_enabled() -> bool:
    """Whether ops record what their gradients need."""
    return _core.is_grad_enabled()


class _GradMode:
    """A context manager that also decorates functions and generators."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._outer: list[bool] = []

    def __enter__(self) -> None:
        self._outer.append(_core.is_grad_enabled())
        _core.set_grad_enabled(self._enabled)

    def __exit__(self, *exception: object) -> None:
        _core.set_grad_enabled(self._outer.pop())

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            with _GradMode(self._enabled):
                return function(*args, **kwargs)

        def iterate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            return (yield from self._resume_in_mode(function(*args, **kwargs)))

        return functools.wraps(function)(iterate if inspect.isgeneratorfunction(function) else call)

    def _resume_in_mode(self, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """The mode holds while the generator runs, and not while its caller does."""
        resume: Callable[[Any], Any] = generator.send
        message: Any = None
        while True:
            try:
                with _GradMode(self._enabled):
                    item = resume(message)
            except StopIteration as stop:
                return stop.value
            try:
                message, resume = (yield item), generator.send
            except BaseException as error:
                message, resume = error, generator.throw


def no_grad(func: Callable[..., Any] | None = None) -> Any:
    """No gradients are recorded inside `with no_grad():`, or in a function under `@no_grad()` or `@no_grad`."""
    return _GradMode(False) if func is None else _GradMode(False)(func)


def enable_grad(func: Callable[..., Any] | None = None) -> Any:
    """Records gradients again inside `no_grad`."""
    return _GradMode(True) if func is None else _GradMode(True)(func)


class set_grad_enabled:
    """Sets the mode at once. In a `with` statement, the old mode returns at the end of the block."""

    def __init__(self, mode: bool) -> None:
        self._mode = bool(mode)
        self._outer = _core.is_grad_enabled()
        _core.set_grad_enabled(self._mode)

    def __enter__(self) -> None:
        _core.set_grad_enabled(self._mode)

    def __exit__(self, *exception: object) -> None:
        _core.set_grad_enabled(self._outer)

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        _core.set_grad_enabled(self._outer)
        return _GradMode(self._mode)(function)
