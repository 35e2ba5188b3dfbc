"""The devices that a static program may run on."""

import os

from piragua.device import CPUPlace


def cpu_places(device_count: int | None = None) -> list[CPUPlace]:
    """By default, as many as the variable CPU_NUM says, or one."""
    return [CPUPlace()] * (int(os.environ.get("CPU_NUM", "1")) if device_count is None else device_count)
