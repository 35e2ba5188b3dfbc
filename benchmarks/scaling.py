"""What ten times the work costs: in run time and memory for a batch or a trip count, in compile time for a program."""

from benchmarks import race, runner, workloads
from benchmarks.contenders import Contender
from benchmarks.sizes import Sizing
from benchmarks.speed import Row
from benchmarks.startup import seconds_printed_by

FACTOR = 10
MOST_GROWTH = 12
"""Up to here, growth counts as linear."""
WORKLOADS = [name for name in workloads.ALL if name not in ("adamw_step", *workloads.SINGLE_OPS)]
"""Those that have a batch or a trip count."""


def at_ten_times(workload: str, field: list[Contender], rounds: int, sizing: Sizing) -> Row | None:
    modes = [each for each in field if each.is_ours]
    if not modes:
        raise RuntimeError("none of our modes is among the chosen contenders")
    jobs = [runner.Job(workload, modes[0], sizing._replace(batch=batch)) for batch in (1, FACTOR)]
    for job in jobs:
        runner.start_alone(job)  # fills the cache, so that the compiler's memory hides nothing
    with runner.start_all(jobs) as (runners, _):
        usual, large = race.take_rounds(runners, rounds, with_heats=False, with_peak=False)[0]
    if not rounds:
        return None
    usual_mb, large_mb = (entry.start.peak_mb - entry.start.imported_mb for entry in (usual, large))
    time_growth, memory_growth = large.median_us / usual.median_us, large_mb / usual_mb
    print(f"{workload}: {time_growth:.1f} times the time, {memory_growth:.1f} times the memory", flush=True)
    return {
        "workload": workload,
        "usual_us": round(usual.median_us, 3),
        "large_us": round(large.median_us, 3),
        "time_growth": round(time_growth, 2),
        "usual_mb": round(usual_mb, 1),
        "large_mb": round(large_mb, 1),
        "memory_growth": round(memory_growth, 2),
        "met": max(time_growth, memory_growth) <= MOST_GROWTH,
        "vary": sizing.vary,
    }


def compile_time(ops: int = 1000) -> Row:
    """The short program goes before and after the long one, since the machine's speed drifts."""
    before, long, after = (seconds_printed_by("-m", "benchmarks.long_program", str(n * ops)) for n in (1, FACTOR, 1))
    short = (before + after) / 2
    return {
        "ops": ops,
        "short_s": round(short, 3),
        "long_s": round(long, 3),
        "growth": round(long / short, 2),
        "met": long / short <= MOST_GROWTH,
    }
