"""What programs ask about GPUs, answered for a build that has none."""

from typing import Any, NoReturn

from piragua._missing import missing_name_hook

__getattr__ = missing_name_hook(__name__)


def device_count() -> int:
    return 0


def empty_cache() -> None:
    """There is no GPU memory to give back."""


def _needs_gpu(device: Any = None) -> NoReturn:
    raise ValueError("there is no GPU to ask: this build of Piragua runs on the CPU only")


max_memory_allocated = max_memory_reserved = memory_allocated = memory_reserved = synchronize = _needs_gpu
