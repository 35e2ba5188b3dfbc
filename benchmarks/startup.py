"""How long the first result takes, with an empty cache and with a warm one, and how long importing takes."""

import statistics
import subprocess
import sys
import tempfile

from benchmarks import contenders, race, runner
from benchmarks.contenders import Contender
from benchmarks.folders import ROOT
from benchmarks.sizes import Sizing
from benchmarks.speed import Row
from benchmarks.worker import Start

JAX = Contender("jax", "jit")
DETECTOR_LIMITS_S = 2.0, 0.3
"""From loading the model to its first result, with an empty cache and with a warm one."""
IMPORT_LIMIT_S = 0.15
IMPORT = "import time, numpy; start = time.perf_counter(); import piragua; print(time.perf_counter() - start)"


def cold_and_warm(workload: str, contender: Contender, sizing: Sizing) -> tuple[Start, Start]:
    with tempfile.TemporaryDirectory() as cache:
        job = runner.Job(workload, contender, sizing, cache)
        return runner.start_alone(job), runner.start_alone(job)


def first_calls(workload: str, field: list[Contender], rounds: int, sizing: Sizing) -> Row | None:
    # Under `to_static`, the first call includes tracing, as JAX's does.
    modes = sorted((each for each in field if each.is_ours), key=lambda each: each.variant != "to_static")
    if not modes:
        raise RuntimeError("none of our modes is among the chosen contenders")
    sides = {"ours": modes[0]} | ({"jax": JAX} if JAX in field else {})
    starts: dict[str, list[tuple[Start, Start]]] = {side: [] for side in sides}
    for _ in range(max(rounds, 1)):
        for side, contender in sides.items():
            starts[side].append(cold_and_warm(workload, contender, sizing))
    race.require_agreement(
        {f"{side} {cache}": starts[side][0][i].result for side in sides for i, cache in enumerate(("cold", "warm"))}
    )
    row: Row = {"workload": workload, "mode": modes[0].variant, "vary": sizing.vary, "met": None}
    for side, pairs in starts.items():
        for cache, each in zip(("cold", "warm"), zip(*pairs, strict=True), strict=True):
            row[f"{side}_{cache}_s"] = round(statistics.median(start.first_call_s for start in each), 4)
            row[f"{side}_{cache}_with_set_up_s"] = round(
                statistics.median(start.set_up_s + start.first_call_s for start in each), 4
            )
    if "jax" in sides:
        row["met"] = row["ours_cold_s"] <= row["jax_cold_s"]
    elif workload == "ocr_det":
        cold_limit, warm_limit = DETECTOR_LIMITS_S
        row["met"] = row["ours_cold_with_set_up_s"] <= cold_limit and row["ours_warm_with_set_up_s"] <= warm_limit
    print(f"{workload}: {row['ours_cold_s']} s with an empty cache, {row['ours_warm_s']} s with a warm one", flush=True)
    return row


def seconds_printed_by(*arguments: str) -> float:
    """Runs our Python, with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        variables = contenders.environment_of(Contender("piragua", "static"), cache)
        ran = subprocess.run([sys.executable, *arguments], cwd=ROOT, env=variables, stdout=subprocess.PIPE)
    if ran.returncode:
        raise RuntimeError(f"python {' '.join(arguments)} ended with status {ran.returncode}")
    return float(ran.stdout)


def import_time(repeats: int = 7) -> Row:
    seconds = statistics.median(seconds_printed_by("-c", IMPORT) for _ in range(repeats))
    return {"seconds": round(seconds, 4), "limit_s": IMPORT_LIMIT_S, "met": seconds < IMPORT_LIMIT_S}
