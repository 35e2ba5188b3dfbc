"""One workload's race: agreement first, then interleaved rounds on the same two CPUs."""

import contextlib
import math
import os
import statistics
from pathlib import Path
from typing import NamedTuple

from benchmarks import runner
from benchmarks.case import THREADS
from benchmarks.contenders import Contender
from benchmarks.sizes import USUAL, Sizing

TOLERANCE = 1e-3
TURN_SECONDS = 0.2


class Entry(NamedTuple):
    contender: Contender
    result: float
    first_call_s: float
    rounds_us: list[float]

    @property
    def median_us(self) -> float:
        return statistics.median(self.rounds_us)


def pin_to_cpus() -> list[int]:
    """Confines this process and its children to THREADS CPUs, on different cores where there is a choice."""

    def is_second_thread(cpu: int) -> bool:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        return siblings.exists() and siblings.read_text().replace("-", ",").split(",")[0].strip() != str(cpu)

    cpus = sorted(sorted(os.sched_getaffinity(0)), key=is_second_thread)[:THREADS]
    os.sched_setaffinity(0, cpus)
    return cpus


def require_agreement(results: dict[str, float]) -> None:
    finite = [result for result in results.values() if math.isfinite(result)]
    middle = statistics.median_low(finite) if finite else math.nan
    odd = [name for name, result in results.items() if not math.isclose(result, middle, rel_tol=TOLERANCE)]
    if odd:
        listing = "".join(f"\n  {name}: {result:.7g}" for name, result in results.items())
        raise RuntimeError(f"the results of {', '.join(odd)} disagree with the rest:{listing}")


def race(workload: str, contenders: list[Contender], rounds: int, sizing: Sizing = USUAL) -> list[Entry]:
    with contextlib.ExitStack() as stack:
        runners = {
            contender: stack.enter_context(runner.start(contender, workload, sizing)) for contender in contenders
        }
        require_agreement({contender.name: each.result for contender, each in runners.items()})
        entries = [Entry(contender, each.result, each.first_call_s, []) for contender, each in runners.items()]
        for number in range(rounds):
            # Back and forth, so that a drift in the machine's speed favours no place in the order.
            for entry in reversed(entries) if number % 2 else entries:
                entry.rounds_us.append(runners[entry.contender].time_us(TURN_SECONDS))
    return entries
