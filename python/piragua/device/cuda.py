"""What programs ask about GPUs, answered for a build that has none."""

from typing import Any, NoReturn

from piragua._missing import missing_name_hook

__getattr__ = missing_name_hook(__name__)

_NO_GPU = "there is no GPU to ask: this build of Piragua runs on the CPU only"


def is_available() -> bool:
    return False


def device_count() -> int:
    return 0


def empty_cache() -> None:
    """There is no GPU memory to give back."""


def synchronize(device: Any = None) -> NoReturn:
    raise RuntimeError(_NO_GPU)


def _needs_gpu(device: Any = None) -> NoReturn:
    raise ValueError(_NO_GPU)


max_memory_allocated = max_memory_reserved = memory_allocated = memory_reserved = _needs_gpu
reset_max_memory_allocated = reset_max_memory_reserved = current_stream = _needs_gpu
get_device_capability = get_device_name = get_device_properties = _needs_gpu
