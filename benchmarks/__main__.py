"""The command line of `./dev bench`."""

import argparse
import functools
import json
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import contenders, distributed, models, race, scaling, speed, startup, tables, workloads
from benchmarks.contenders import Contender
from benchmarks.sizes import Sizing
from benchmarks.speed import Row


class Measure(NamedTuple):
    of_workload: Callable[[str, list[Contender], int, Sizing], Row | None]
    workloads: Iterable[str]
    rounds: int
    also: Callable[[], Row] | None = None
    """Measured as well, unless workloads are named."""


MEASURES = {
    "speed": Measure(speed.against_best, workloads.ALL, 11),
    "eager": Measure(speed.against_eager, speed.EAGER_WORKLOADS, 11),
    "startup": Measure(startup.first_calls, workloads.ALL, 1, startup.import_time),
    "scaling": Measure(scaling.at_ten_times, scaling.WORKLOADS, 5, scaling.compile_time),
}
ALONE = {"import_time": startup.import_time, "compile_time": scaling.compile_time}
LONG_LOOP = "long_loop"
NAMES = f"""measures, of the workloads named or else of all that they suit:
  speed         the default: time and peak memory against every peer, and the share of the FMA peak
  eager         undecorated training against Paddle's and PyTorch's eager modes
  startup       the first call with an empty and a warm cache, against JAX's; and import_time
  scaling       time and memory at ten times the batch size or trip count; and compile_time

other measures:
  import_time   of `import piragua`, beyond NumPy's
  compile_time  of programs of 1,000 and 10,000 ops
  {LONG_LOOP:<12}  a gradient from checkpoints against its own forward pass
  distributed   two single-threaded ranks against one, beside PyTorch's DistributedDataParallel

workloads:
  {" ".join(list(workloads.ALL)[:7])}
  {" ".join(list(workloads.ALL)[7:])}
The OCR models are looked for in the folder PIRAGUA_MODELS.

`python -m benchmarks.report` makes tables and a chart of JSON files, and `python -m benchmarks.profile` lists one
workload's slowest kernels."""


def parse_arguments(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Time Piragua and its peers in interleaved rounds on the same two threads, after checking that\n"
        "their results agree. A ratio is the best peer's time over that of our best mode.",
        epilog=NAMES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="a measure or a workload; see below")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results there, as a list of rows")
    parser.add_argument("--vary", type=int, metavar="SEED", help="perturb every size")
    parser.add_argument("--rounds", type=int, help="by default 11, 1 for startup, 5 for scaling; 0 only checks results")
    parser.add_argument("--only", metavar="NAME,...", help="frameworks or contenders, such as piragua,jax.jit")
    options = parser.parse_intermixed_args(arguments)

    known = [*workloads.ALL, *MEASURES, *ALONE, LONG_LOOP, "distributed"]
    for name in options.names:
        if name not in known:
            parser.error(f"there is no workload or measure '{name}'; choose from {', '.join(known)}")
    options.workloads = [name for name in options.names if name in workloads.ALL]
    options.measures = [name for name in options.names if name in MEASURES]
    if not options.measures and (options.workloads or not options.names):
        options.measures = ["speed"]
    if "scaling" in options.measures and (fixed := set(options.workloads) - set(scaling.WORKLOADS)):
        parser.error(f"there is no batch size or trip count to scale in {', '.join(sorted(fixed))}")
    names = [*contenders.VARIANTS, *(contender.name for contender in contenders.ALL)]
    only = options.only.split(",") if options.only else names
    for name in only:
        if name not in names:
            parser.error(f"there is no contender '{name}'; choose from {', '.join(names)}")
    options.contenders = [each for each in contenders.ALL if each.framework in only or each.name in only]
    if (options.rounds or 0) < 0:
        parser.error("--rounds must not be negative")
    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        parser.error(f"cannot write {options.json}: it must be a file in a folder that exists")
    return options


def measure_workload(measure: Measure, workload: str, options: argparse.Namespace) -> Row | None:
    if model := workloads.SAVED_MODELS.get(workload):
        if reason := models.why_missing(model):
            print(f"{workload}: skipped; {reason}\n", flush=True)
            return None
        models.with_weights(model)  # here, so that no worker's time or memory goes to it
    field = [contender for contender in options.contenders if contender.runs(workload)]
    rounds = measure.rounds if options.rounds is None else options.rounds
    return measure.of_workload(workload, field, rounds, Sizing(options.vary))


def long_loop(rounds: int | None) -> None:
    # In a process of its own, whose peak memory is the measurement.
    command = [sys.executable, "-m", "benchmarks.long_loop", str(3 if rounds is None else max(1, min(rounds, 3)))]
    if status := subprocess.run(command).returncode:
        raise RuntimeError(f"it ended with status {status}")


def tasks(options: argparse.Namespace) -> Iterator[tuple[str, str, Callable[[], Row | None]]]:
    """Each has a measure, a name for messages, and the call that gives its row."""
    alone = [name for name in options.names if name in ALONE]
    for name in options.measures:
        measure = MEASURES[name]
        for workload in options.workloads or measure.workloads:
            yield name, workload, functools.partial(measure_workload, measure, workload, options)
        if measure.also and not options.workloads:
            alone.append(measure.also.__name__)
    for name in dict.fromkeys(alone):
        yield name, name, ALONE[name]
    if "distributed" in options.names:
        arguments = options.contenders, options.rounds, Sizing(options.vary)
        yield "distributed", "distributed", functools.partial(distributed.two_against_one, *arguments)
    if LONG_LOOP in options.names:
        yield LONG_LOOP, LONG_LOOP, functools.partial(long_loop, options.rounds)


def main(arguments: list[str] | None = None) -> int:
    options = parse_arguments(arguments)
    print(f"On CPUs {race.pin_to_cpus()}\n", flush=True)
    rows: list[Row] = []
    failed = []
    for measure, name, run in tasks(options):
        try:
            if row := run():
                rows.append(row | {"measure": measure})
        except RuntimeError as error:
            print(f"{name}: {error}\n", file=sys.stderr, flush=True)
            failed.append(name)
        if options.json:  # after each row, so that an interrupted run keeps what it has
            options.json.write_text(json.dumps(rows, indent=2) + "\n")
    if rows:
        print(f"\n{tables.markdown(rows)}")
    if failed:
        print(f"Failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
