"""Times each kernel, and ties it to the op and the line of source that it came from."""

from piragua._missing import missing_name_hook
from piragua.profiler.events import RecordEvent, TracerEventType
from piragua.profiler.profiler import Profiler, ProfilerTarget, export_chrome_tracing
from piragua.profiler.schedule import ProfilerState, make_scheduler
from piragua.profiler.summary import SortedKeys, SummaryView

__all__ = [
    "Profiler",
    "ProfilerState",
    "ProfilerTarget",
    "RecordEvent",
    "SortedKeys",
    "SummaryView",
    "TracerEventType",
    "export_chrome_tracing",
    "make_scheduler",
]
__getattr__ = missing_name_hook(__name__)
