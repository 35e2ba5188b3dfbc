"""Places, and what this build can run on: the CPU."""

from typing import Any

from piragua._missing import missing_name_hook


class Place:
    """Where a tensor lives."""

    def is_cpu_place(self) -> bool:
        return True

    def is_gpu_place(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place)

    def __hash__(self) -> int:
        return hash("cpu")

    def __repr__(self) -> str:
        return "Place(cpu)"


class CPUPlace(Place):
    """The host's processor and memory."""


class CUDAPlace(Place):
    """A GPU. The class exists for `isinstance`; this build cannot make one."""

    def __init__(self, device_id: int) -> None:
        raise ValueError(f"CUDAPlace({device_id}) is not available: this build of Piragua runs on the CPU only")


def to_place(device: Any) -> Place:
    """Reads a place or a device name, and refuses any but the CPU. None is the current device."""
    if device is None or isinstance(device, Place):
        return CPUPlace()
    if not isinstance(device, str):
        raise TypeError(f"a device is a place or a name such as 'cpu', not {type(device).__name__}")
    if device.lower() != "cpu":
        raise ValueError(f"device {device!r} is not available: this build of Piragua runs on 'cpu' only")
    return CPUPlace()


def set_device(device: str | Place) -> Place:
    """Chooses the device for new tensors."""
    return to_place(device)


def get_device() -> str:
    return "cpu"


def get_all_custom_device_type() -> list[str]:
    return []


def is_compiled_with_cuda() -> bool:
    return False


def is_compiled_with_rocm() -> bool:
    return False


def is_compiled_with_xpu() -> bool:
    return False


def is_compiled_with_ipu() -> bool:
    return False


def is_compiled_with_cinn() -> bool:
    return False


def is_compiled_with_distribute() -> bool:
    return False


def is_compiled_with_custom_device(device_type: str) -> bool:
    return device_type in get_all_custom_device_type()


__getattr__ = missing_name_hook(__name__)
