"""The statistics of the caching allocators, in bytes. Without a device, each function asks the current one."""

from typing import Any

from piragua import _core
from piragua.device.places import asked_place, require_device

_RESERVE = "count of reserved memory"


def memory_allocated(device: Any = None) -> int:
    """What tensors and running programs hold."""
    found = asked_place(device)._device
    return _core.counters()["bytes_in_use"] if found is None else found.memory()["allocated"]


def max_memory_allocated(device: Any = None) -> int:
    """The most that `memory_allocated` has been since it was last reset."""
    found = asked_place(device)._device
    return _core.counters()["peak_bytes"] if found is None else found.memory()["peak_allocated"]


def memory_reserved(device: Any = None) -> int:
    """What has been taken from the device, in use or cached."""
    return require_device(device, _RESERVE).memory()["reserved"]


def max_memory_reserved(device: Any = None) -> int:
    return require_device(device, _RESERVE).memory()["peak_reserved"]


def reset_max_memory_allocated(device: Any = None) -> None:
    found = asked_place(device)._device
    (_core.reset_peak_bytes if found is None else found.reset_peak_allocated)()


def reset_max_memory_reserved(device: Any = None) -> None:
    require_device(device, _RESERVE).reset_peak_reserved()


def reset_peak_memory_stats(device: Any = None) -> None:
    reset_max_memory_allocated(device)
    if (found := asked_place(device)._device) is not None:
        found.reset_peak_reserved()


def empty_cache() -> None:
    """Gives every device back the memory that is cached and not in use."""
    for device in _core.Device.opened():
        device.empty_cache()
