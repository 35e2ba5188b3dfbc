"""Places, and what this build can run on: the CPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from piragua import _core
from piragua._missing import make_callable, missing_name_hook
from piragua.device import cuda as cuda


class Place:
    """Where a tensor lives."""

    def is_cpu_place(self) -> bool:
        return True

    def is_gpu_place(self) -> bool:
        return False

    is_xpu_place = is_ipu_place = is_custom_place = is_cuda_pinned_place = is_xpu_pinned_place = is_gpu_place

    def _equals(self, other: object) -> bool:
        return self == other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place)

    def __hash__(self) -> int:
        return hash("cpu")

    def __repr__(self) -> str:
        return "Place(cpu)"


class CPUPlace(Place):
    """The host's processor and memory."""


class _AbsentPlace(Place):
    """These classes exist for `isinstance`; this build cannot make one."""

    def __init__(self, *which: Any) -> None:
        place = f"{type(self).__name__}({', '.join(map(repr, which))})"
        raise ValueError(f"{place} is not available: this build of Piragua runs on the CPU only")


class CUDAPlace(_AbsentPlace):
    """A GPU."""


class CUDAPinnedPlace(_AbsentPlace):
    """Host memory that a GPU can reach."""


class XPUPlace(_AbsentPlace):
    """A Kunlun accelerator."""


class XPUPinnedPlace(_AbsentPlace):
    """Host memory that a Kunlun accelerator can reach."""


class IPUPlace(_AbsentPlace):
    """A Graphcore accelerator."""


class CustomPlace(_AbsentPlace):
    """A device that a plug-in of Paddle's drives."""


class Device(str):
    """A device's name, as `paddle.device(...)` and `Tensor.device` give it."""

    type = "cpu"
    index: Any = None

    def __new__(cls, type: Any = None, index: int | None = None) -> "Device":
        to_place(type if index is None else f"{type}:{index}")
        return super().__new__(cls, "cpu")


def to_place(device: Any) -> Place:
    """Reads a place or a device name, and refuses any but the CPU. None is the current device."""
    if device is None or isinstance(device, Place):
        return CPUPlace()
    if not isinstance(device, str):
        raise TypeError(f"a device is a place or a name such as 'cpu', not {type(device).__name__}")
    if device.lower() not in ("cpu", "cpu:0"):
        raise ValueError(f"device {device!r} is not available: this build of Piragua runs on 'cpu' only")
    return CPUPlace()


def set_device(device: str | Place) -> Place:
    """Chooses the device for new tensors."""
    return to_place(device)


def get_device() -> str:
    return "cpu"


def get_default_device() -> Device:
    return Device()


def set_default_device(device: str | Place | None = None) -> None:
    to_place(device)


@contextmanager
def device_guard(device: str | Place | None = None) -> Iterator[None]:
    """Ops inside the `with` block run on this device."""
    to_place(device or None)
    yield


def synchronize(device: str | Place | None = None) -> None:
    """Waits for the device's work. On the CPU, every op has finished when it returns."""
    to_place(device)


def device_count() -> int:
    """The number of accelerators."""
    return 0


def is_available() -> bool:
    """Whether there is an accelerator."""
    return False


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """bfloat16 works in every op, and is computed in float32."""
    return including_emulation


def memory_allocated(device: str | Place | None = None) -> int:
    """The bytes that tensors and running programs hold."""
    to_place(device)
    return _core.counters()["bytes_in_use"]


def max_memory_allocated(device: str | Place | None = None) -> int:
    """The most that `memory_allocated` has been since it was last reset."""
    to_place(device)
    return _core.counters()["peak_bytes"]


def reset_max_memory_allocated(device: str | Place | None = None) -> None:
    to_place(device)
    _core.reset_peak_bytes()


reset_peak_memory_stats = reset_max_memory_allocated


def get_cudnn_version() -> None:
    """None, for a build without cuDNN."""


def get_all_device_type() -> list[str]:
    """The kinds of accelerator."""
    return []


def get_available_device() -> list[str]:
    """The accelerators."""
    return []


def get_all_custom_device_type() -> list[str]:
    return []


def get_available_custom_device() -> list[str]:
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


make_callable(__name__, Device)
__getattr__ = missing_name_hook(__name__)
