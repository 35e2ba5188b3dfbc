"""Streams and events. A device does all its work in one queue, so every stream of it is in order with every other."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from piragua import _core
from piragua.device.current import device_guard
from piragua.device.places import Place, asked_place, place_of, require_device


def synchronize(device: Any = None) -> None:
    """Waits for the device's work. On the CPU, every op has finished when it returns."""
    if (found := asked_place(device)._device) is not None:
        found.synchronize()


class Event:
    """A moment in a device's work. Any event can be timed, and waiting for one lets other threads run."""

    def __init__(self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> None:
        if interprocess:
            raise NotImplementedError("an event cannot be shared with another process")
        self.device = self._first_place()
        self.enable_timing = enable_timing
        self._recorded: _core.DeviceEvent | None = None

    def _first_place(self) -> Place:
        return place_of(require_device(None, "events"))

    def record(self, stream: "Stream | None" = None) -> None:
        """It happens when the work that has been given so far is done."""
        self.device = self.device if stream is None else stream.device
        self._recorded = require_device(self.device, "events").record_event()

    def query(self) -> bool:
        return self._recorded is None or self._recorded.has_happened()

    def synchronize(self) -> None:
        if self._recorded is not None:
            self._recorded.wait()

    def elapsed_time(self, end_event: "Event") -> float:
        """In milliseconds. It waits for both."""
        if self._recorded is None or end_event._recorded is None:
            raise RuntimeError("elapsed_time needs two events that have been recorded")
        return self._recorded.milliseconds_until(end_event._recorded)

    def __repr__(self) -> str:
        return f"Event(device={self.device})"


class Stream:
    """A handle on a device's queue. Work never overlaps, so `priority` and `blocking` have nothing to decide."""

    def __init__(self, device: Any = None, priority: int = 2, *, blocking: bool = False) -> None:
        if priority not in (1, 2):
            raise ValueError(f"a stream's priority is 1 or 2, not {priority!r}")
        self.device = place_of(require_device(device, "streams"))

    def record_event(self, event: Event | None = None) -> Event:
        if event is None:
            with _core.MakingOn(self.device._device):
                event = Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        if event.device != self.device:
            event.synchronize()

    def wait_stream(self, stream: "Stream") -> None:
        if stream.device != self.device:
            stream.synchronize()

    def query(self) -> bool:
        """Whether all its work is done. It may wait for that."""
        self.synchronize()
        return True

    def synchronize(self) -> None:
        synchronize(self.device)

    def __repr__(self) -> str:
        return f"Stream(device={self.device})"


_current_streams: dict[Place, Stream] = {}


def current_stream(device: Any = None) -> Stream:
    first = Stream(device)
    return _current_streams.setdefault(first.device, first)


def set_stream(stream: Stream) -> Stream:
    """Returns the one that was current on its device."""
    if not isinstance(stream, Stream):
        raise TypeError(f"expected a Stream, not {type(stream).__name__}")
    previous, _current_streams[stream.device] = current_stream(stream.device), stream
    return previous


@contextmanager
def stream_guard(stream: Stream | None = None) -> Iterator[None]:
    """Makes the stream and its device current inside the `with` block."""
    if stream is None:
        yield
        return
    previous = set_stream(stream)
    try:
        with device_guard(stream.device):
            yield
    finally:
        set_stream(previous)
