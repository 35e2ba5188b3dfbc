"""The random generator under its names for a device. All devices draw from the same one."""

from typing import Any

from piragua import _core
from piragua.device.places import asked_place


def manual_seed(seed: int) -> None:
    _core.seed(int(seed) % 2**64)


def get_rng_state(device: Any = None) -> tuple[int, int]:
    asked_place(device)
    return _core.random_state()


def set_rng_state(new_state: tuple[int, int], device: Any = None) -> None:
    asked_place(device)
    _core.set_random_state(new_state)
