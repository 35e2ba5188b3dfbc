"""python -m benchmarks.worker WORKLOAD FRAMEWORK VARIANT SIZING: one contender, in its framework's own Python.

It writes its `Start` as one line of JSON when it is ready. Then each line it reads is a number of seconds to spend on
timing, and its answer is the median time of a step in microseconds.
"""

import importlib
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import workloads
from benchmarks.case import THREADS, Case
from benchmarks.sizes import Sizing

UPDATES_BEFORE_CHECK = 3
SAMPLE_SECONDS = 1e-3
"""Short steps are timed in batches this long, to hide the clock's cost."""


class Start(NamedTuple):
    result: float
    """After the updates, the number on which all must agree."""
    multiply_adds: int
    set_up_s: float
    """From having the weights as arrays or files to being ready for the first call."""
    first_call_s: float
    imported_mb: float
    peak_mb: float


def peak_mb() -> float:
    """Resident memory. Unlike `getrusage`, this leaves out what the parent process held."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def seconds_per_call(step: Callable[[], Any], calls: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        step()
    return (time.perf_counter() - start) / calls


def sample(step: Callable[[], Any], calls: int, seconds: float) -> float:
    samples, deadline = [], time.perf_counter() + seconds
    while not samples or time.perf_counter() < deadline:
        samples.append(seconds_per_call(step, calls))
    return statistics.median(samples)


def take_turn(case: Case, seconds: float) -> float:
    # The other contenders have had the caches since the last turn, and the threads are asleep.
    warm = sample(case.step, 1, seconds / 5)
    return sample(case.step, max(1, int(SAMPLE_SECONDS / warm)), seconds) * case.scale * 1e6


def start(workload: str, framework: str, variant: str, sizing: Sizing) -> tuple[Case, Start]:
    if framework == "piragua":
        importlib.import_module("piragua").alias_paddle()
    elif framework == "paddle":
        importlib.import_module("paddle").base.core.set_num_threads(THREADS)
    api = "paddle" if framework == "piragua" else framework
    if api == "paddle" and workload in workloads.SAVED_MODELS:
        api = "predictor"
    prepare, imported_mb = importlib.import_module(f"benchmarks.on_{api}").prepare, peak_mb()
    loaded = workloads.load(workload, sizing)
    began = time.perf_counter()
    case = prepare(workload, variant, loaded)
    set_up_s = time.perf_counter() - began
    first_call_s = seconds_per_call(case.step)
    seconds_per_call(case.step, UPDATES_BEFORE_CHECK - 1)
    result, peak = case.step(), peak_mb()  # before the check, which makes copies
    return case, Start(case.check(result), loaded.multiply_adds, set_up_s, first_call_s, imported_mb, peak)


def main(workload: str, framework: str, variant: str, sizing: str) -> None:
    # Frameworks print as they please, so the answers get a channel of their own.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    case, started = start(workload, framework, variant, Sizing(*json.loads(sizing)))
    print(json.dumps(started), file=answers, flush=True)
    for line in sys.stdin:
        print(json.dumps(take_turn(case, float(line))), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
