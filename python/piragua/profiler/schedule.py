"""Which steps of training are recorded."""

import enum
from collections.abc import Callable
from typing import Any


class ProfilerState(enum.Enum):
    """READY is a step of warming up. RECORD_AND_RETURN is the last step of a trace."""

    CLOSED = 0
    READY = 1
    RECORD = 2
    RECORD_AND_RETURN = 3

    @property
    def records(self) -> bool:
        return self in (ProfilerState.RECORD, ProfilerState.RECORD_AND_RETURN)


Scheduler = Callable[[int], ProfilerState]


def make_scheduler(*, closed: int, ready: int, record: int, repeat: int = 0, skip_first: int = 0) -> Scheduler:
    """After `skip_first` steps come `repeat` rounds (0 for no end) of so many closed, ready and recorded steps."""
    if min(closed, ready, repeat, skip_first) < 0 or record < 1:
        raise AssertionError("make_scheduler needs a positive `record`, and no count may be negative")
    period = closed + ready + record

    def state_at(step: int) -> ProfilerState:
        round_number, position = divmod(step - skip_first, period)
        if round_number < 0 or 0 < repeat <= round_number or position < closed:
            return ProfilerState.CLOSED
        if position < closed + ready:
            return ProfilerState.READY
        return ProfilerState.RECORD_AND_RETURN if position == period - 1 else ProfilerState.RECORD

    return state_at


def to_scheduler(given: Any) -> Scheduler:
    """From a scheduler, a range (first step, step after the last), or None for every step."""
    if given is None:
        return lambda step: ProfilerState.RECORD
    if callable(given):
        return given
    if not isinstance(given, list | tuple) or len(given) != 2 or given[1] <= max(given[0], 0):
        raise AssertionError(f"scheduler must be a function or a range of steps such as (3, 10), not {given!r}")
    first = max(given[0], 0)
    return make_scheduler(closed=max(first - 1, 0), ready=min(first, 1), record=given[1] - first, repeat=1)
