"""What this machine can run on. Asking about a type of device starts its driver."""

from typing import Any, NamedTuple

from piragua import _core
from piragua.device.places import GPU, XPU, require_device, to_place


class DeviceProperties(NamedTuple):
    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int


def get_device_properties(device: Any = None) -> DeviceProperties:
    return DeviceProperties(**require_device(device, "properties of a device").properties())


def get_device_name(device: Any = None) -> str:
    return get_device_properties(device).name


def get_device_capability(device: Any = None) -> tuple[int, int]:
    """The hardware's generation: for a GPU, its compute capability."""
    properties = get_device_properties(device)
    return properties.major, properties.minor


def device_count(dev_type: str | None = None) -> int:
    """How many there are of a type: by default the current one, or GPUs if that is the CPU."""
    chosen = dev_type or to_place(None)._type() or GPU
    chosen = GPU if chosen == "gpu" else chosen
    return _core.Device.count(chosen) if chosen in _core.Device.installed_types() else 0


def is_available() -> bool:
    """Whether there is a GPU, or another device has been chosen."""
    return device_count() > 0


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """bfloat16 works in every op, and is computed in float32. Newer GPUs also multiply it as it is."""
    return including_emulation or (to_place(None).is_gpu_place() and get_device_capability() >= (8, 0))


def get_cudnn_version() -> None:
    """None: cuDNN is no part of this build."""


def _devices_of(types: list[str]) -> list[str]:
    return [f"{name}:{index}" for name in types for index in range(device_count(name))]


def get_all_custom_device_type() -> list[str]:
    """The plug-ins that find a device, but for those of GPUs and XPUs."""
    return [name for name in _core.Device.installed_types() if name not in (GPU, XPU) and device_count(name)]


def get_all_device_type() -> list[str]:
    """The types of accelerator that can be used."""
    return [name for name in ("gpu", XPU) if device_count(name)] + get_all_custom_device_type()


def get_available_device() -> list[str]:
    return _devices_of(get_all_device_type())


def get_available_custom_device() -> list[str]:
    return _devices_of(get_all_custom_device_type())


def is_compiled_with_cuda() -> bool:
    """Whether a GPU can be used."""
    return device_count(GPU) > 0


def is_compiled_with_xpu() -> bool:
    return device_count(XPU) > 0


def is_compiled_with_custom_device(device_type: str) -> bool:
    return device_type not in ("", "gpu", GPU, XPU) and device_count(device_type) > 0


def is_compiled_with_rocm() -> bool:
    return False


def is_compiled_with_ipu() -> bool:
    return False


def is_compiled_with_cinn() -> bool:
    return False
