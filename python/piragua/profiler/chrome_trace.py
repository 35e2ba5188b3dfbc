"""The Trace Event Format, which chrome://tracing and Perfetto read."""

import json
import os
from collections.abc import Iterable
from typing import Any

from piragua.profiler.events import Event


def write_trace(path: str | os.PathLike[str], events: Iterable[Event], memory: Iterable[tuple[int, int]]) -> None:
    """`memory` has pairs of a time and the bytes then in use."""
    process = os.getpid()
    rows: list[dict[str, Any]] = [{"ph": "M", "name": "process_name", "pid": process, "args": {"name": "piragua"}}]
    for event in events:
        rows.append(
            {
                "ph": "X",
                "name": event.name,
                "cat": event.kind,
                "pid": process,
                "tid": event.thread,
                "ts": event.start / 1000,
                "dur": (event.end - event.start) / 1000,
                "args": {} if event.is_span else {"op": event.name, "file": event.file, "line": event.line},
            }
        )
    for moment, used in memory:
        rows.append({"ph": "C", "name": "memory", "pid": process, "ts": moment / 1000, "args": {"bytes": used}})
    with open(path, "w", encoding="ascii") as file:
        json.dump({"displayTimeUnit": "ms", "traceEvents": rows}, file)
