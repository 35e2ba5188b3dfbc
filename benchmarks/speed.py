"""The time of a step against the peers': our best mode against their best, and eager mode against eager mode."""

import statistics
import sys
from typing import Any

from benchmarks import race
from benchmarks.contenders import Contender
from benchmarks.race import Entry, Race
from benchmarks.sizes import Sizing

Row = dict[str, Any]

TARGETS = {
    "mlp_train": 1.7,
    "lstm_train": 1.6,
    "loop_grad": 4.0,
    "scalar_loop": 0.95,
    "act_chain": 3.0,
    "conv_train": 1.5,
    "transformer_train": 1.2,
    "resnet18_infer": 1.3,
    "adamw_step": 1.0,
    "pinn_train": 2.0,
    "ocr_det": 1.2,
    "ocr_rec": 1.2,
    "eager_op": 2.0,
    "eager_op_grad": 2.0,
}
VARIED_TARGET = 0.9
ENOUGH_OF_PEAK = 0.8
"""At the usual sizes, a step that sustains this share of the peak meets its target whatever the ratio."""
FAILURE_LINES = 8
EAGER_WORKLOADS = ("mlp_train", "lstm_train", "conv_train", "transformer_train")


def summarise(workload: str, finished: Race, target: float, vary: int | None = None) -> Row | None:
    """Our best mode against the best peer, if both were timed."""
    timed = [entry for entry in finished.entries if entry.rounds_us]
    ours = [entry for entry in timed if entry.contender.is_ours and entry.contender.variant != "static.own_cell"]
    peers = [entry for entry in timed if not entry.contender.is_ours]
    if not ours or not peers:
        return None
    # A mode that dropped out early may have met the machine at a faster time than the peers did.
    fastest = min(ours, key=lambda entry: (-len(entry.rounds_us), entry.median_us))
    best, leanest = min(peers, key=lambda entry: entry.median_us), min(peers, key=lambda entry: entry.start.peak_mb)
    ratio = best.median_us / fastest.median_us
    peak = statistics.median(finished.peaks_gflops) if finished.peaks_gflops else None
    share = 2e-3 * fastest.start.multiply_adds / fastest.median_us / peak if peak else None
    return {
        "workload": workload,
        "ours_us": round(fastest.median_us, 3),
        "best_peer": best.contender.name,
        "best_peer_us": round(best.median_us, 3),
        "ratio": round(ratio, 3),
        "target": target,
        "met": ratio >= target or (vary is None and (share or 0) >= ENOUGH_OF_PEAK),
        "peak_gflops": peak and round(peak, 1),
        "share_of_peak": share and round(share, 3),
        "ours_mb": round(max(entry.start.peak_mb for entry in ours), 1),
        "leanest_peer": leanest.contender.name,
        "leanest_peer_mb": round(leanest.start.peak_mb, 1),
        "times_us": {entry.contender.name: round(entry.median_us, 3) for entry in timed},
        "peaks_mb": {entry.contender.name: round(entry.start.peak_mb, 1) for entry in timed},
        "failing": sorted(finished.failures),
        "vary": vary,
    }


def entry_table(workload: str, entries: list[Entry]) -> str:
    lines = [f"{workload:<34}{'result':>12}{'peak MB':>9}"]
    if any(entry.rounds_us for entry in entries):
        lines[0] += f"{'median us':>15}{'fastest round':>15}{'slowest round':>15}{'rounds':>8}"
    for entry in entries:
        line = f"  {entry.contender.name:<32}{entry.start.result:12.7g}{entry.start.peak_mb:9.0f}"
        if rounds := entry.rounds_us:
            line += f"{entry.median_us:15,.2f}{min(rounds):15,.2f}{max(rounds):15,.2f}{len(rounds):8}"
        lines.append(line)
    return "\n".join(lines)


def run_race(workload: str, field: list[Contender], rounds: int, sizing: Sizing, with_heats: bool) -> Race:
    finished = race.race(workload, field, rounds, sizing, with_heats)
    print(entry_table(workload, finished.entries), end="\n\n", flush=True)
    for output in finished.failures.values():
        summary, *lines = output.strip().splitlines()
        print(f"{workload}: {summary}", *lines[-FAILURE_LINES:], "", sep="\n", file=sys.stderr, flush=True)
    return finished


def against_best(workload: str, field: list[Contender], rounds: int, sizing: Sizing) -> Row | None:
    target = TARGETS[workload] if sizing.vary is None else VARIED_TARGET
    return summarise(workload, run_race(workload, field, rounds, sizing, with_heats=True), target, sizing.vary)


def against_eager(workload: str, field: list[Contender], rounds: int, sizing: Sizing) -> Row | None:
    field = [each for each in field if each.variant == "eager" and each.framework != "jax"]
    row = summarise(workload, run_race(workload, field, rounds, sizing, with_heats=False), 1.0, sizing.vary)
    return row and row | {"met": row["ratio"] >= row["target"]}
