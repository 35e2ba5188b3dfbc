"""Checks on the arguments of schedules. Paddle's exception for one fault differs from schedule to schedule."""

from collections.abc import Collection
from typing import Any


def require_type(name: str, given: Any, *kinds: type) -> None:
    if not isinstance(given, kinds):
        raise TypeError(f"{name} must be {' or '.join(kind.__name__ for kind in kinds)}, not {type(given).__name__}")


def require_rate(name: str, rate: Any) -> None:
    if not isinstance(rate, int | float):
        raise TypeError(f"{name} must be a number, not {type(rate).__name__}")
    if rate < 0:
        raise ValueError(f"{name} cannot be negative, but it is {rate}")


def require_positive(name: str, number: float, error: type[Exception] = ValueError) -> None:
    if not number > 0:
        raise error(f"{name} must be positive, but it is {number}")


def require_count(name: str, count: Any, error: type[Exception] = ValueError) -> None:
    require_positive(name, count, error)
    if not isinstance(count, int):
        raise error(f"{name} must be an integer, but it is {count!r}")


def require_shrinking(name: str, factor: float, error: type[Exception] = ValueError) -> None:
    if factor >= 1:
        raise error(f"{name} must be below 1, but it is {factor}")


def require_choice(name: str, given: Any, choices: Collection[str]) -> None:
    if given not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}, not {given!r}")


def require_callable(name: str, function: Any) -> None:
    if not callable(function):
        raise TypeError(f"{name} must be a function, not {type(function).__name__}")
