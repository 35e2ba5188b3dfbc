"""The command line of `./dev bench`."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from benchmarks import contenders, race, report, workloads

LONG_LOOP = "long_loop"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Time Piragua and its peers in interleaved rounds on the same two threads, after checking that "
        "their results agree. A ratio is the best peer's time over that of our better mode.",
    )
    parser.add_argument(
        "workloads",
        nargs="*",
        metavar="WORKLOAD",
        help=f"by default {', '.join(workloads.ALL)}; "
        f"{LONG_LOOP} times a gradient from checkpoints against its own forward pass",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the ratios there, one row for each workload")
    parser.add_argument("--rounds", type=int, default=11, help="default: %(default)s; 0 only checks the results")
    parser.add_argument("--only", metavar="NAME,...", help="frameworks or contenders, such as piragua,jax.jit")
    options = parser.parse_args()

    for name in options.workloads:
        if name not in workloads.ALL and name != LONG_LOOP:
            parser.error(f"there is no workload '{name}'; choose from {', '.join(workloads.ALL)}")
    names = [*contenders.VARIANTS, *(contender.name for contender in contenders.ALL)]
    options.only = options.only.split(",") if options.only else names
    for name in options.only:
        if name not in names:
            parser.error(f"there is no contender '{name}'; choose from {', '.join(names)}")
    if options.rounds < 0:
        parser.error("--rounds must not be negative")
    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        parser.error(f"cannot write {options.json}: it must be a file in a folder that exists")
    return options


def main() -> int:
    options = parse_arguments()
    chosen = [each for each in contenders.ALL if each.framework in options.only or each.name in options.only]
    print(f"On CPUs {race.pin_to_cpus()}, {options.rounds} rounds\n", flush=True)
    rows, failed = [], []
    for workload in options.workloads or workloads.ALL:
        if workload == LONG_LOOP:
            # In a process of its own, whose peak memory is the measurement.
            if subprocess.run(
                [sys.executable, "-m", "benchmarks.long_loop", str(max(1, min(options.rounds, 3)))]
            ).returncode:
                failed.append(workload)
            continue
        try:
            field = [contender for contender in chosen if contender.runs(workload)]
            if not field:
                raise RuntimeError("none of the chosen contenders runs it")
            entries = race.race(workload, field, options.rounds)
        except RuntimeError as error:
            # A ratio against fewer peers would flatter us, so the workload gets none.
            print(f"{workload}: {error}\n", file=sys.stderr)
            failed.append(workload)
            continue
        print(report.entry_table(workload, entries), end="\n\n", flush=True)
        if row := report.summarise(workload, entries):
            rows.append(row)
    if rows:
        print(report.summary_table(rows))
    if options.json:
        options.json.write_text(json.dumps(rows, indent=2) + "\n")
    if failed:
        print(f"Failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
