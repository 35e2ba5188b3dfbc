"""Collects what happens while a profiler records: the core's steps, and the spans that the user names."""

import contextlib
import enum
import os
import threading
import time
import warnings
from typing import NamedTuple

from piragua import _core


class TracerEventType(enum.Enum):
    """The kinds of span that Python code may record."""

    Dataloader = enum.auto()
    ProfileStep = enum.auto()
    Forward = enum.auto()
    Backward = enum.auto()
    Optimization = enum.auto()
    PythonOp = enum.auto()
    PythonUserDefined = enum.auto()


class Event(NamedTuple):
    """`kind` is "kernel", "copy", "call", "loop", "bands", or a TracerEventType's name. Times are in nanoseconds."""

    kind: str
    name: str
    start: int
    end: int
    thread: int
    file: str = ""
    line: int = 0

    @property
    def is_span(self) -> bool:
        return self.kind in TracerEventType.__members__

    @property
    def source(self) -> str:
        return f"{self.file}:{self.line}" if self.file else ""


# None while nothing records.
_spans: list[Event] | None = None


def start_recording() -> None:
    global _spans
    if _spans is not None:
        raise RuntimeError("another Profiler is recording; stop it first")
    _core.take_recorded_steps()
    _spans = []
    _core.record_steps(True)


def _switch_off() -> list[Event]:
    global _spans
    _core.record_steps(False)
    spans, _spans = _spans, None
    return spans or []


def stop_recording() -> list[Event]:
    """In the order in which they began."""
    events = _switch_off()
    rows, dropped = _core.take_recorded_steps()
    if dropped:
        warnings.warn(f"the profile lacks its last {dropped} kernels; record fewer steps at a time", stacklevel=4)
    events += [Event(kind, op or ("while" if kind == "loop" else kind), *rest) for kind, op, *rest in rows]  # type: ignore[arg-type]
    return sorted(events, key=lambda event: (event.start, -event.end))


# Nobody would collect what a data loader's workers record.
os.register_at_fork(after_in_child=_switch_off)


class RecordEvent(contextlib.ContextDecorator):
    """A named span of the trace: a `with` block, a decorated function, or the time from `begin` to `end`."""

    def __init__(self, name: str, event_type: TracerEventType = TracerEventType.PythonUserDefined) -> None:
        if not isinstance(name, str) or not isinstance(event_type, TracerEventType):
            raise TypeError(f"RecordEvent takes a name and a TracerEventType, not {name!r} and {event_type!r}")
        self.name = name
        self.event_type = event_type
        self._start: int | None = None

    def begin(self) -> None:
        self._start = None if _spans is None else time.monotonic_ns()

    def end(self) -> None:
        start, self._start, spans = self._start, None, _spans
        if start is not None and spans is not None:
            spans.append(Event(self.event_type.name, self.name, start, time.monotonic_ns(), threading.get_native_id()))

    def _recreate_cm(self) -> "RecordEvent":
        # A decorated function may recurse, or run on several threads.
        return RecordEvent(self.name, self.event_type)

    def __enter__(self) -> "RecordEvent":
        self.begin()
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()
