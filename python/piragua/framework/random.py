"""The global random generator. All devices draw from it, so a seed gives the same numbers on each."""

from collections.abc import Sequence
from typing import Any

from piragua import _core
from piragua.device import device_count, to_place

State = tuple[int, int]


class Generator:
    """A handle on the one generator that all random ops draw from."""

    def manual_seed(self, seed: int) -> "Generator":
        # Negative seeds wrap around, as they do in Paddle.
        _core.seed(int(seed) % 2**64)
        return self

    def initial_seed(self) -> int:
        return _core.random_state()[0]

    def get_state(self) -> State:
        return _core.random_state()

    def set_state(self, state: State) -> None:
        _core.set_random_state(state)


def seed(seed: int) -> Generator:
    """Restarts the generator, so that the random ops that follow are repeatable."""
    return Generator().manual_seed(seed)


def _count_beside(device: Any) -> int:
    device_type = to_place(device)._type()
    return 1 if device_type is None else device_count(device_type)


def get_rng_state(device: Any = None) -> list[State]:
    """The generator's state, once for each device of that type."""
    return [_core.random_state()] * _count_beside(device)


def get_cuda_rng_state() -> list[State]:
    """One entry for each GPU."""
    return [_core.random_state()] * device_count("gpu")


def set_cuda_rng_state(state_list: Sequence[State]) -> None:
    """Takes what `get_cuda_rng_state` gave."""
    if device_count("gpu") > 0:
        set_rng_state(state_list, "gpu")
    elif state_list:
        raise ValueError(f"there is no GPU, but {len(state_list)} random states were given")


def set_rng_state(state_list: Sequence[State], device: Any = None) -> None:
    """Returns the generator to what `get_rng_state` gave."""
    place, count = to_place(device), _count_beside(device)
    if len(state_list) != count:
        raise ValueError(f"{place} takes {count} random states, one for each device, but {len(state_list)} were given")
    _core.set_random_state(state_list[place.get_device_id()])
