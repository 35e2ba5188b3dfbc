"""python -m benchmarks.worker WORKLOAD FRAMEWORK VARIANT SIZING: one contender, in its framework's own Python.

It writes one line of JSON when it is ready. Then each line it reads is a number of seconds to spend on timing, and
its answer is the median time of a step in microseconds.
"""

import importlib
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

from benchmarks import workloads
from benchmarks.case import THREADS, Case
from benchmarks.sizes import Sizing

UPDATES_BEFORE_CHECK = 3
SAMPLE_SECONDS = 1e-3
"""Short steps are timed in batches this long, to hide the clock's cost."""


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


def prepare(workload: str, framework: str, variant: str, sizing: Sizing) -> tuple[Case, int]:
    """Also gives the multiply-adds of a step."""
    if framework == "piragua":
        piragua = importlib.import_module("piragua")
        piragua.alias_paddle()
    elif framework == "paddle":
        importlib.import_module("paddle").base.core.set_num_threads(THREADS)
    api = "paddle" if framework == "piragua" else framework
    loaded = workloads.load(workload, sizing)
    return importlib.import_module(f"benchmarks.on_{api}").prepare(workload, variant, loaded), loaded.multiply_adds


def warm_up(case: Case) -> tuple[float, float]:
    """The seconds that the first call takes, and the result on which all must agree."""
    first_call = seconds_per_call(case.step)
    seconds_per_call(case.step, UPDATES_BEFORE_CHECK - 1)
    return first_call, case.check(case.step())


def main(workload: str, framework: str, variant: str, sizing: str) -> None:
    # Frameworks print as they please, so the answers get a channel of their own.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    case, _ = prepare(workload, framework, variant, Sizing(*json.loads(sizing)))
    first_call, result = warm_up(case)
    print(json.dumps({"result": result, "first_call_s": first_call}), file=answers, flush=True)
    for line in sys.stdin:
        print(json.dumps(take_turn(case, float(line))), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
