"""The devices that a static program may run on."""

import os
from collections.abc import Sequence

from piragua.device import CPUPlace, Place, queries
from piragua.device.places import GPU, XPU, place_of_type, selected_indices


def cpu_places(device_count: int | None = None) -> list[CPUPlace]:
    """By default, as many as the variable CPU_NUM says, or one."""
    return [CPUPlace()] * (int(os.environ.get("CPU_NUM", "1")) if device_count is None else device_count)


def _places_of(device_type: str, indices: Sequence[int] | int | None) -> list[Place]:
    if (count := queries.device_count(device_type)) == 0:
        raise AssertionError(f"this machine has no device of the type {device_type!r} that can be used")
    if indices is None:
        indices = selected_indices(device_type) or range(count)
    return [place_of_type(device_type, index) for index in ([indices] if isinstance(indices, int) else indices)]


def cuda_places(device_ids: Sequence[int] | int | None = None) -> list[Place]:
    """By default, those that the variable FLAGS_selected_gpus lists, or all."""
    return _places_of(GPU, device_ids)


def xpu_places(device_ids: Sequence[int] | int | None = None) -> list[Place]:
    """By default, those that the variable FLAGS_selected_xpus lists, or all."""
    return _places_of(XPU, device_ids)
