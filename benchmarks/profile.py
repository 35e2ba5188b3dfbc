"""python -m benchmarks.profile WORKLOAD: one workload on Piragua alone, with its slowest kernels."""

import argparse
import collections
import os
import statistics
import sys
from collections.abc import Callable
from typing import Any

from benchmarks import contenders, models, worker, workloads
from benchmarks.sizes import Sizing


def kernel_table(step: Callable[[], Any], steps: int, top: int, in_order: bool) -> str:
    """A kernel is known by its place in the step, since many share an op and a line."""
    from piragua.profiler import events

    times, totals = collections.defaultdict(list), []
    for _ in range(steps):
        events.start_recording()
        totals.append(worker.seconds_per_call(step) * 1e6)
        end = 0
        for place, event in enumerate(events.stop_recording()):
            label = event.name if event.kind == "kernel" else f"{event.name} ({event.kind})"
            source = os.path.basename(event.source)
            times[place, event.end <= end, label, source].append((event.end - event.start) / 1e3)
            end = max(end, event.end)
    medians = {key: statistics.median(each) for key, each in times.items()}
    by_op = collections.defaultdict(list)
    for (_, is_nested, label, _), us in medians.items():
        if not is_nested:
            by_op[label].append(us)
    total = sum(map(sum, by_op.values()))

    def line(us: float, text: str) -> str:
        return f"{us:12,.1f}{us / total:8.1%}  {text}"

    lines = [f"{len(medians)} kernels take {total:,.1f} us of a recorded step of {statistics.median(totals):,.1f}"]
    lines.append(f"\n{'us':>12}{'share':>8}  kernels, by op")
    for label, each in sorted(by_op.items(), key=lambda item: -sum(item[1]))[:top]:
        lines.append(line(sum(each), f"{len(each):4} {label}"))
    lines.append(f"\n{'us':>12}{'share':>8}  place, op and line")
    for key in sorted(medians) if in_order else sorted(medians, key=lambda key: -medians[key])[:top]:
        place, is_nested, label, source = key
        lines.append(line(medians[key], f"{place:4} {'  ' * is_nested + label:<32}{source}"))
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.profile", description=__doc__.partition(": ")[2])
    parser.add_argument("workload", choices=workloads.ALL, metavar="WORKLOAD", help=", ".join(workloads.ALL))
    parser.add_argument("--mode", choices=contenders.VARIANTS["piragua"], help="by default the first that runs it")
    parser.add_argument("--eager", dest="mode", action="store_const", const="eager", help="the same as --mode eager")
    parser.add_argument("--vary", type=int, metavar="SEED", help="perturb every size")
    parser.add_argument("--seconds", type=float, default=1.0, help="how long to time it; default: %(default)s")
    parser.add_argument("--top", type=int, default=15, help="how many kernels to list; default: %(default)s")
    parser.add_argument("--all", action="store_true", help="list every kernel, in the order in which they run")
    options = parser.parse_args()
    modes = [each.variant for each in contenders.our_modes(options.workload)]
    mode = options.mode or modes[0]
    if mode not in modes:
        parser.error(f"{options.workload} runs in these modes: {', '.join(modes)}")

    if (model := workloads.SAVED_MODELS.get(options.workload)) and (reason := models.why_missing(model)):
        parser.error(reason)

    case, start = worker.start(options.workload, "piragua", mode, Sizing(options.vary))
    us = worker.take_turn(case, options.seconds)
    rate = f", {2e-3 * start.multiply_adds / us:.1f} GFLOP/s" if start.multiply_adds else ""
    print(f"{options.workload}, {mode}: {us:,.2f} us{rate}; result {start.result:.7g}")
    print(f"set-up {start.set_up_s:.3f} s, first call {start.first_call_s:.3f} s, peak {start.peak_mb:.0f} MB")
    if options.top or options.all:
        steps = max(1, min(21, int(options.seconds / 2 * 1e6 / us)))
        print(kernel_table(case.step, steps, options.top, options.all))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
