"""Places: the host, and the devices of plug-ins."""

import operator
import os
import re
from typing import Any

from piragua import _core

# The types of plug-in that have a class of their own in Paddle. The others are custom.
GPU, XPU = "cuda", "xpu"

_NAME = re.compile(r"(\w+)(?::([0-9]{1,9}))?", re.ASCII)
_SPELLINGS = {"gpu": GPU, "dcu": GPU}


class Place:
    """Where a tensor lives."""

    _device: _core.Device | None = None

    def _type(self) -> str | None:
        return None if self._device is None else self._device.type

    def _name(self) -> str:
        return "cpu" if self._device is None else self._device.name

    def is_cpu_place(self) -> bool:
        return self._name() == "cpu"

    def is_gpu_place(self) -> bool:
        return self._type() == GPU

    def is_xpu_place(self) -> bool:
        return self._type() == XPU

    def is_custom_place(self) -> bool:
        return self._type() not in (None, GPU, XPU)

    def is_cuda_pinned_place(self) -> bool:
        return isinstance(self, CUDAPinnedPlace)

    def is_xpu_pinned_place(self) -> bool:
        return isinstance(self, XPUPinnedPlace)

    def is_ipu_place(self) -> bool:
        return False

    def get_device_id(self) -> int:
        return 0 if self._device is None else self._device.index

    gpu_device_id = xpu_device_id = custom_device_id = get_device_id

    def get_device_type(self) -> str:
        return self._name().partition(":")[0]

    custom_device_type = get_device_type

    def set_place(self, place: "Place") -> None:
        """Makes a plain `Place()` stand for another."""
        if type(self) is not Place:
            raise TypeError(f"a {type(self).__name__} cannot become another place; start from Place()")
        self._device = to_place(place)._device

    def _equals(self, other: object) -> bool:
        return self == other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and self._name() == other._name()

    def __hash__(self) -> int:
        return hash(self._name())

    def __reduce__(self) -> tuple[Any, ...]:
        return to_place, (self._name(),)

    def __repr__(self) -> str:
        return f"Place({self._name()})"


def _open(device_type: str, index: int) -> _core.Device:
    if not 0 <= operator.index(index) < 2**31:
        raise ValueError(f"devices are numbered from 0, and there is none with the number {index}")
    return _core.Device.get(device_type, operator.index(index))


class CPUPlace(Place):
    """The host's processor and memory."""


class CUDAPlace(Place):
    """A GPU of the plug-in "cuda". An absent one is a ValueError."""

    def __init__(self, device_id: int) -> None:
        self._device = _open(GPU, device_id)


class XPUPlace(Place):
    """A device of the plug-in that is installed as "xpu"."""

    def __init__(self, dev_id: int) -> None:
        self._device = _open(XPU, dev_id)


class CustomPlace(Place):
    """A device of any plug-in, such as "opencl"."""

    def __init__(self, device_type: str, device_id: int = 0) -> None:
        if not isinstance(device_type, str):
            raise TypeError(f"a device's type is a name such as 'opencl', not {type(device_type).__name__}")
        if not re.fullmatch(r"\w+", device_type, re.ASCII):
            raise ValueError(f"a device's type is a name such as 'opencl', not {device_type!r}")
        self._device = _open(_SPELLINGS.get(device_type, device_type), device_id)


class CUDAPinnedPlace(Place):
    """The host's memory, on a machine with a GPU. It is not locked, and a tensor that is put there is on the CPU."""

    def __init__(self) -> None:
        _open(GPU, 0)

    def _name(self) -> str:
        return "gpu_pinned"


class XPUPinnedPlace(Place):
    """As `CUDAPinnedPlace`, on a machine with an XPU."""

    def __init__(self) -> None:
        _open(XPU, 0)

    def _name(self) -> str:
        return "xpu_pinned"


class IPUPlace(Place):
    """It exists for `isinstance`."""

    def __init__(self) -> None:
        raise ValueError("IPUPlace() is not available: Piragua has no plug-in for IPUs")


def place_of(device: _core.Device | None) -> Place:
    if device is None:
        return CPUPlace()
    kind: type[Place] = CUDAPlace if device.type == GPU else XPUPlace if device.type == XPU else CustomPlace
    place = kind.__new__(kind)
    place._device = device
    return place


def selected_indices(device_type: str) -> list[int]:
    """Those that Paddle's launcher has given this process, in a variable such as FLAGS_selected_gpus."""
    variable = f"FLAGS_selected_{'gpu' if device_type == GPU else device_type}s"
    listed = os.environ.get(variable, "")
    try:
        return [int(index) for index in listed.split(",")] if listed else []
    except ValueError:
        raise ValueError(f"{variable} must hold the numbers of devices, such as 0,1, not {listed!r}") from None


def parse_name(name: str) -> tuple[str, int | None]:
    """The type and the number in a name such as "gpu:0". The device need not exist."""
    parts = _NAME.fullmatch(name)
    if parts is None:
        raise ValueError(f"a device's name is like 'cpu', 'gpu:0' or 'opencl', not {name!r}")
    device_type = parts[1].lower() if parts[1].lower() in ("cpu", GPU, XPU, *_SPELLINGS) else parts[1]
    return _SPELLINGS.get(device_type, device_type), None if parts[2] is None else int(parts[2])


def to_place(device: Any) -> Place:
    """Reads a place, a device's name or a GPU's number. None is the current device."""
    if device is None:
        return place_of(_core.current_device())
    if isinstance(device, Place):
        return device
    if isinstance(device, int) and not isinstance(device, bool):
        return CUDAPlace(device)
    if not isinstance(device, str):
        raise TypeError(f"a device is a place or a name such as 'cpu', not {type(device).__name__}")
    if device in ("gpu_pinned", "xpu_pinned"):
        return CUDAPinnedPlace() if device == "gpu_pinned" else XPUPinnedPlace()
    device_type, index = parse_name(device)
    if device_type != "cpu":
        return place_of(_open(device_type, [*selected_indices(device_type), 0][0] if index is None else index))
    if index:
        raise ValueError(f"there is no device {device}: all of the host's processors are the one device 'cpu'")
    return CPUPlace()


def place_of_type(device_type: str, device: Any = None) -> Place:
    """As `to_place`, but None and a number stand for a device of this type."""
    if isinstance(device, int) and not isinstance(device, bool):
        return place_of(_open(device_type, device))
    if device is None and to_place(None)._type() != device_type:
        return to_place(device_type)
    return to_place(device)


def accelerator(device: Any = None) -> Place:
    """`place_of_type` for the current type, or for GPUs if that is the CPU."""
    return place_of_type(to_place(None)._type() or GPU, device)


def asked_place(device: Any) -> Place:
    """The same, but None is the current device in any case."""
    return to_place(None) if device is None else accelerator(device)


def require_device(device: Any, subject: str) -> _core.Device:
    found = asked_place(device)._device
    if found is None:
        raise ValueError(f"the CPU has no {subject}; name a device, or choose one with set_device")
    return found
