"""A profile as tables of text."""

import collections
import enum
import statistics
from collections.abc import Callable, Collection, Iterable

from piragua.profiler.events import Event, TracerEventType

_NANOSECONDS = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1.0}
_MEASURES: dict[str, Callable[[list[int]], float]] = {"Total": sum, "Avg": statistics.fmean, "Max": max, "Min": min}

SortedKeys = enum.Enum("SortedKeys", "CPUTotal CPUAvg CPUMax CPUMin GPUTotal GPUAvg GPUMax GPUMin", start=0)


class SummaryView(enum.Enum):
    """The tables. Those of devices, communication and copies have nothing to show on the CPU."""

    DeviceView = 0
    OverView = 1
    ModelView = 2
    DistributedView = 3
    KernelView = 4
    OperatorView = 5
    MemoryView = 6
    MemoryManipulationView = 7
    UDFView = 8


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def _table(title: str, entries: Iterable[tuple[str, Event]], sorted_by: SortedKeys, unit: str, by_thread: bool) -> str:
    times: dict[str, list[int]] = collections.defaultdict(list)
    for label, event in entries:
        times[_printable(f"{label} [thread {event.thread}]" if by_thread else label)].append(event.end - event.start)
    if not times:
        return ""
    # A GPU key falls back on the same measure of the CPU's time.
    key = _MEASURES[sorted_by.name[3:]]
    width = max(len(title), *map(len, times))
    heading = f"{title:<{width}}{'Calls':>9}" + "".join(f"{f'{name} ({unit})':>16}" for name in _MEASURES)
    lines = [heading, "-" * len(heading)]
    for label in sorted(times, key=lambda label: key(times[label]), reverse=key is not min):
        cells = "".join(f"{measure(times[label]) / _NANOSECONDS[unit]:>16.3f}" for measure in _MEASURES.values())
        lines.append(f"{label:<{width}}{len(times[label]):>9}{cells}")
    return "\n".join(lines)


def summarise(
    events: list[Event],
    memory: list[tuple[int, int]],
    views: Collection[SummaryView],
    sorted_by: SortedKeys,
    unit: str,
    by_thread: bool,
) -> str:
    if unit not in _NANOSECONDS:
        raise ValueError(f"time_unit must be one of {list(_NANOSECONDS)}, not {unit!r}")
    steps = [event for event in events if not event.is_span]
    named = [event for event in events if event.kind == TracerEventType.PythonUserDefined.name]
    phases = [event for event in events if event.is_span and event.kind != TracerEventType.PythonUserDefined.name]
    tables = {
        SummaryView.OverView: ("Kind of event", ((event.kind, event) for event in events)),
        SummaryView.ModelView: ("Phase", ((event.kind, event) for event in phases)),
        SummaryView.OperatorView: ("Op", ((event.name, event) for event in steps)),
        SummaryView.KernelView: ("Op and line", ((f"{event.name} {event.source}", event) for event in steps)),
        SummaryView.UDFView: ("Named span", ((event.name, event) for event in named)),
    }
    parts = [_table(*table, sorted_by, unit, by_thread) for view, table in tables.items() if view in views]
    if memory and SummaryView.MemoryView in views:
        parts.append(f"Most memory in use between steps: {max(used for _, used in memory)} bytes")
    return "\n\n".join(filter(None, parts))
