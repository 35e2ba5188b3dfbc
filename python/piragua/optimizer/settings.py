"""An optimizer's settings, such as its betas, of which each parameter group may have its own."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

from piragua._core import Tensor, Value


class Setting:
    """The attribute through which Paddle shows a setting: `_beta1` for "beta1". Schedules of momentum assign to it."""

    def __init__(self, key: str | None = None) -> None:
        self._key = key

    def __set_name__(self, owner: type, name: str) -> None:
        self._key = self._key or name.lstrip("_")

    def __get__(self, optimizer: Any, owner: type | None = None) -> Any:
        return self if optimizer is None else optimizer._current_settings[self._key]

    def __set__(self, optimizer: Any, value: Any) -> None:
        # A subclass may assign before it calls the base's __init__, which then sets the value anew.
        vars(optimizer).get("_current_settings", {})[self._key] = value


def require_within(settings: Mapping[str, Any], *names: str, below: float = math.inf) -> None:
    """Each is a number or a one-element tensor in [0, below). What a Value will hold is not known yet."""
    for name in names:
        setting = settings[name]
        if setting is None:
            raise ValueError(f"{name} cannot be None")
        require_scalar(settings, name)
        if not isinstance(setting, Value) and not 0 <= float(setting) < below:
            limits = "cannot be negative" if below == math.inf else f"must be in [0, {below})"
            raise ValueError(f"{name} {limits}, but it is {float(setting)}")


def require_scalar(settings: Mapping[str, Any], name: str) -> None:
    setting = settings[name]
    if not isinstance(setting, numbers.Real | Tensor | Value):
        raise TypeError(f"{name} must be a number or a tensor, not {type(setting).__name__}")
    if isinstance(setting, Tensor | Value) and any(size != 1 for size in setting.shape):
        raise ValueError(f"{name} must have one element, but its shape is {setting.shape}")


def require_given(settings: Mapping[str, Any], *names: str) -> None:
    """For the optimizers of which Paddle asserts this."""
    for name in names:
        if settings[name] is None:
            raise AssertionError(f"{name} cannot be None")


def operands(parameter: Any, settings: Mapping[str, Any], *names: str) -> list[Any]:
    """Settings for the op that updates `parameter`. A program cannot refer to an eager tensor, so it takes a number."""
    chosen = [settings[name] for name in names]
    if isinstance(parameter, Value):
        return [float(setting) if isinstance(setting, Tensor) else setting for setting in chosen]
    return chosen
