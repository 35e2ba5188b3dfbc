"""One workload's race: agreement first, then interleaved rounds on the same two CPUs."""

import math
import os
import statistics
from pathlib import Path
from typing import NamedTuple

from benchmarks import peak, runner
from benchmarks.case import THREADS
from benchmarks.contenders import Contender
from benchmarks.sizes import USUAL, Sizing
from benchmarks.worker import Start

TOLERANCE = 1e-3
TURN_SECONDS = 0.15
HEATS, OUT_OF_REACH = 3, 1.5
"""After HEATS rounds, whoever took OUT_OF_REACH times as long as the leader of its side in each of them drops out."""


class Entry(NamedTuple):
    contender: Contender
    start: Start
    rounds_us: list[float]

    @property
    def median_us(self) -> float:
        return statistics.median(self.rounds_us)


class Race(NamedTuple):
    entries: list[Entry]
    peaks_gflops: list[float]
    """One for each round, if the workload has multiply-adds."""
    failures: dict[str, str]
    """What each peer that could not run it wrote."""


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


def is_out_of_reach(entry: Entry, entries: list[Entry]) -> bool:
    side = [other for other in entries if other.contender.is_ours == entry.contender.is_ours]
    leader = min(side, key=lambda other: other.median_us)
    return all(us > OUT_OF_REACH * best for us, best in zip(entry.rounds_us, leader.rounds_us, strict=True))


def take_rounds(
    runners: list[runner.Runner], rounds: int, with_heats: bool, with_peak: bool
) -> tuple[list[Entry], list[float]]:
    entries, peaks = [Entry(each.job.contender, each.start, []) for each in runners], []
    running = list(zip(runners, entries, strict=True))
    for number in range(rounds):
        if with_heats and number == HEATS:
            running = [(each, entry) for each, entry in running if not is_out_of_reach(entry, entries)]
        # Back and forth, so that a drift in the machine's speed favours no place in the order.
        for each, entry in reversed(running) if number % 2 else running:
            entry.rounds_us.append(each.time_us(TURN_SECONDS))
        if with_peak:
            peaks.append(peak.gflops(TURN_SECONDS / 3))
    return entries, peaks


def race(
    workload: str, contenders: list[Contender], rounds: int, sizing: Sizing = USUAL, with_heats: bool = False
) -> Race:
    if not contenders:
        raise RuntimeError("none of the chosen contenders runs it")
    with runner.start_all([runner.Job(workload, each, sizing) for each in contenders]) as (runners, failures):
        if not runners:
            raise RuntimeError("\n".join(failures.values()))
        require_agreement({each.job.contender.name: each.start.result for each in runners})
        with_peak = runners[0].start.multiply_adds > 0
        return Race(*take_rounds(runners, rounds, with_heats, with_peak), failures)
