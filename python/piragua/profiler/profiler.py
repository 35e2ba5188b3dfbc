"""Starts and stops recording as training steps go by."""

import datetime
import enum
import os
import platform
import time
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from piragua import _core
from piragua.profiler.chrome_trace import write_trace
from piragua.profiler.events import Event, RecordEvent, TracerEventType, start_recording, stop_recording
from piragua.profiler.schedule import ProfilerState, to_scheduler
from piragua.profiler.summary import SortedKeys, SummaryView, summarise


class ProfilerTarget(enum.Enum):
    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM_DEVICE = 3


def export_chrome_tracing(dir_name: str, worker_name: str | None = None) -> Callable[["Profiler"], None]:
    """An `on_trace_ready` that writes each trace to a new file in this folder, which is made at once."""
    try:
        os.makedirs(dir_name, exist_ok=True)
    except OSError as error:
        raise RuntimeError(f"cannot make the folder {dir_name!r} for traces: {error.strerror}") from error

    def export(profiler: "Profiler") -> None:
        worker = worker_name or f"host_{platform.node()}pid_{os.getpid()}"
        moment = datetime.datetime.now().strftime("%Y_%m_%d_%H_%M_%S_%f")
        profiler.export(os.path.join(dir_name, f"{worker}_time_{moment}.paddle_trace.json"))

    return export


class _Pace:
    """How long some steps took."""

    def __init__(self) -> None:
        self.steps, self.samples, self.seconds = 0, 0, 0.0

    def describe(self, unit: str) -> str:
        if not self.seconds:
            return ""
        count, unit = (self.samples, unit) if self.samples else (self.steps, "steps")
        return f" batch_cost: {self.seconds / self.steps:.5f} s ips: {count / self.seconds:.3f} {unit}/s"


class Profiler:
    """Records the steps that `scheduler` picks, and hands each trace to `on_trace_ready`.

    By default that writes it to ./profiler_log. `timer_only` records nothing, and only keeps the pace for `step_info`.
    `profile_memory` adds the bytes that tensors hold at the start and end of each step.
    """

    def __init__(
        self,
        *,
        targets: Iterable[ProfilerTarget] | None = None,
        scheduler: Any = None,
        on_trace_ready: Callable[["Profiler"], None] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        timer_only: bool = False,
        emit_nvtx: bool = False,
        custom_device_types: Iterable[str] | None = None,
        with_flops: bool = False,
    ) -> None:
        asked = {"record_shapes": record_shapes, "with_flops": with_flops, "emit_nvtx": emit_nvtx}
        absent = [name for name, is_asked in asked.items() if is_asked] + list(custom_device_types or ())
        if absent := absent + [str(target) for target in targets or () if target is not ProfilerTarget.CPU]:
            warnings.warn(f"this profile has the CPU's times, and nothing for {', '.join(absent)}", stacklevel=2)
        self.targets = {ProfilerTarget.CPU}
        self.scheduler = to_scheduler(scheduler)
        self.on_trace_ready = on_trace_ready or (lambda profiler: export_chrome_tracing("./profiler_log/")(profiler))
        self.timer_only = timer_only
        self.profile_memory = profile_memory
        self.step_num = 0
        self.current_state = self.scheduler(0)
        self.profiler_result: list[Event] | None = None
        self._is_recording = False
        self._step_span: RecordEvent | None = None
        self._memory: list[tuple[int, int]] = []
        self._result_memory: list[tuple[int, int]] = []
        self._step_began: float | None = None
        self._recent, self._overall = _Pace(), _Pace()

    def __enter__(self) -> "Profiler":
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _note_memory(self) -> None:
        if self.profile_memory:
            self._memory.append((time.monotonic_ns(), _core.counters()["bytes_in_use"]))

    def _begin_step(self) -> None:
        if self.current_state.records and not self.timer_only:
            if not self._is_recording:
                start_recording()
                self._is_recording = True
                self._note_memory()
            self._step_span = RecordEvent(f"ProfileStep#{self.step_num}", TracerEventType.ProfileStep)
            self._step_span.begin()
        self._step_began = time.perf_counter()

    def _end_step(self, ends_trace: bool) -> None:
        if not self._is_recording:
            return
        if self._step_span:
            self._step_span.end()
        self._note_memory()
        if ends_trace:
            self._is_recording = False
            self.profiler_result = stop_recording()
            self._result_memory, self._memory = self._memory, []
            self.on_trace_ready(self)

    def start(self) -> None:
        self._begin_step()

    def step(self, num_samples: int | None = None) -> None:
        """Ends one step of training, which took so many samples, and begins the next."""
        if self._step_began is None:
            raise RuntimeError("call the Profiler's start() before step()")
        seconds = time.perf_counter() - self._step_began
        for pace in (self._recent, self._overall):
            pace.steps += 1
            pace.samples += num_samples or 0
            pace.seconds += seconds
        following = self.scheduler(self.step_num + 1)
        self._end_step(self.current_state is ProfilerState.RECORD_AND_RETURN or not following.records)
        self.step_num, self.current_state = self.step_num + 1, following
        self._begin_step()

    def stop(self) -> None:
        """Hands over the trace that is being recorded, and prints the pace of all steps."""
        if self._step_began is not None and self._overall.steps:
            print(f"Perf Summary:{self._overall.describe('samples')}")
        self._step_began, self._overall = None, _Pace()
        self._end_step(ends_trace=True)

    def step_info(self, unit: str | None = None) -> str:
        """The mean time of the steps since the last call, and the samples (which `unit` names) or steps a second."""
        recent, self._recent = self._recent, _Pace()
        return recent.describe(unit or "samples")

    def export(self, path: str = "", format: str = "json") -> None:
        """Writes the latest trace, if there is one."""
        if format != "json":
            raise NotImplementedError(f"a trace is written as 'json', not {format!r}")
        if self.profiler_result is not None:
            write_trace(path, self.profiler_result, self._result_memory)

    def summary(
        self,
        sorted_by: SortedKeys = SortedKeys.CPUTotal,
        op_detail: bool = True,
        thread_sep: bool = False,
        time_unit: str = "ms",
        views: SummaryView | Iterable[SummaryView] | None = None,
    ) -> None:
        """Prints the latest trace as tables. `op_detail` adds that of ops by source line to the default ones."""
        if views is None:
            views = [view for view in SummaryView if op_detail or view is not SummaryView.KernelView]
        chosen = {views} if isinstance(views, SummaryView) else set(views)
        if self.profiler_result is not None:
            print(summarise(self.profiler_result, self._result_memory, chosen, sorted_by, time_unit, thread_sep))
