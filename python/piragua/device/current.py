"""The current device, on which new tensors are made."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from piragua import _core
from piragua.device.places import Place, asked_place, parse_name, to_place

_Function = TypeVar("_Function", bound=Callable[..., Any])


def set_device(device: str | Place | int) -> Place:
    """Chooses the device for new tensors and executors, on all threads."""
    place = asked_place(device)
    _core.set_current_device(place._device)
    return place


def get_device(input: Any = None) -> Any:
    """The current device's name, such as "cpu" or "gpu:0". For a tensor, its device's number, or -1 on the CPU."""
    return to_place(None)._name() if input is None else input.get_device()


def current_device() -> int:
    return to_place(None).get_device_id()


@contextmanager
def device_guard(device: str | Place | int | None = None) -> Iterator[None]:
    """Makes this the current device inside the `with` block. A static program runs wholly at its executor's place."""
    previous = _core.set_current_device(asked_place(None if device == "" else device)._device)
    try:
        yield
    finally:
        _core.set_current_device(previous)


class Device(str):
    """A device's name, as `paddle.device(...)` and `Tensor.device` give it. It also serves as a `device_guard`."""

    type: str
    index: Any
    _entered: list[_core.Device | None]

    def __new__(cls, type: Any = None, index: int | None = None) -> "Device":
        if isinstance(type, int):
            type, index = "cuda", type
        name = type if isinstance(type, str) else to_place(type)._name()
        device_type, number = parse_name(name if index is None else f"{name}:{index}")
        device = super().__new__(cls, "cpu" if device_type == "cpu" else f"{device_type}:{number or 0}")
        device.type, device.index, device._entered = device_type, None if device_type == "cpu" else number or 0, []
        return device

    def __enter__(self) -> "Device":
        self._entered.append(_core.set_current_device(to_place(self)._device))
        return self

    def __exit__(self, *exception: object) -> None:
        _core.set_current_device(self._entered.pop())


def get_default_device() -> Device:
    return Device()


def set_default_device(device: str | Place | int | None = None) -> None:
    """None is the CPU."""
    set_device("cpu" if device is None else device)


def making_on(device: Any) -> _core.MakingOn:
    """Inside the `with` block, this thread alone makes its tensors there."""
    return _core.MakingOn(_core.current_device() if device is None else to_place(device)._device)


def _first_tensor(items: Any) -> Any:
    for item in items:
        found = _first_tensor(item[:1]) if isinstance(item, list | tuple) else item
        if isinstance(found, _core.Tensor):
            return found
    return None


def making_beside(*operands: Any) -> _core.MakingOn:
    """`making_on` the device of the first eager tensor, if there is one."""
    tensor = _first_tensor(operands)
    return _core.MakingOn(_core.current_device() if tensor is None else tensor._device)


def follows_operands(function: _Function) -> _Function:
    """For a function that makes tensors of its own, which must be where its arguments are."""

    @functools.wraps(function)
    def following(*arguments: Any, **keywords: Any) -> Any:
        with making_beside(*arguments, *keywords.values()):
            return function(*arguments, **keywords)

    return cast(_Function, following)


def start_on_chosen_device() -> None:
    name = os.environ.get("PIRAGUA_DEVICE", "")
    try:
        set_device(name or "cpu")
    except ValueError as error:
        raise ValueError(f"PIRAGUA_DEVICE is {name!r}, but {error}") from None


# No driver survives a fork.
os.register_at_fork(after_in_child=lambda: _core.set_current_device(None))
