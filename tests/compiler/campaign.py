"""Checks a range of random programs, in child processes whose crashes it survives, and prints counts.

    PYTHONPATH=tests python -m compiler.campaign 0:100000 --log build/campaign.jsonl
    PYTHONPATH=tests python -m compiler.campaign 1234 --shrink

The log has a line for each seed, and seeds that are in it are not run again.
"""

import argparse
import collections
import json
import os
import signal
import sys
import time
import traceback
from dataclasses import asdict
from pathlib import Path

from compiler.agreement import Verdict, judge
from compiler.random_programs import random_program
from compiler.shrinking import shrink

# So that a crash can be traced to few programs, if an earlier one did the damage.
PROGRAMS_PER_CHILD = 1000
MOST_CPU_SECONDS = 30


def serve(check, items, pipe):
    for item in items:
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, MOST_CPU_SECONDS)
        try:
            verdict = check(item)
        except Exception:
            verdict = Verdict("exception", traceback.format_exc())
        print(json.dumps([asdict(verdict), time.process_time() - start]), file=pipe, flush=True)


def in_children(check, items):
    """Yields each item with its verdict and its CPU seconds. Where a child dies, another takes the next item."""
    pending = collections.deque(items)
    while pending:
        batch = [pending[at] for at in range(min(len(pending), PROGRAMS_PER_CHILD))]
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            try:
                os.close(reading)
                serve(check, batch, os.fdopen(writing, "w"))
            finally:
                os._exit(0)
        os.close(writing)
        answers, answered_seconds = 0, 0.0
        try:
            with os.fdopen(reading) as pipe:
                for verdict, seconds in map(json.loads, pipe):
                    answers, answered_seconds = answers + 1, answered_seconds + seconds
                    yield pending.popleft(), Verdict(**verdict), seconds
        finally:
            _, status, usage = os.wait4(child, 0)  # a child that is still at work ends at the closed pipe
        if answers < len(batch):
            code = os.waitstatus_to_exitcode(status)
            cause = signal.Signals(-code).name if code < 0 else f"exit status {code}"
            verdict = Verdict("hangs" if cause == "SIGPROF" else "crashes", cause)
            yield pending.popleft(), verdict, usage.ru_utime + usage.ru_stime - answered_seconds


def reproducer(spec, check=judge):
    """The verdict, and for a fault the smallest program that has a fault of that kind."""

    def verdict_on(candidate):
        [(_, verdict, _)] = in_children(check, [candidate])
        return verdict

    verdict = verdict_on(spec)
    if verdict.is_fault:
        spec = shrink(spec, lambda candidate: verdict_on(candidate).kind == verdict.kind)
        verdict = verdict_on(spec)
    return f"{verdict.kind}: {verdict.detail}\n{spec}"


def read_log(log):
    """By seed. A last line that was cut short is dropped."""
    text = log.read_text() if log.exists() else ""
    whole = text[: text.rfind("\n") + 1]
    if whole != text:
        os.truncate(log, len(whole))
    return {row["seed"]: row for row in map(json.loads, whole.splitlines())}


def run_campaign(seeds, log, check=lambda seed: judge(random_program(seed))):
    """The rows of these seeds, after running those that the log lacks. Ctrl-C ends it early."""
    rows = read_log(log)
    with log.open("a", buffering=1) as file:
        try:
            for seed, verdict, seconds in in_children(check, [seed for seed in seeds if seed not in rows]):
                rows[seed] = {"seed": seed, **asdict(verdict), "seconds": round(seconds, 4)}
                print(json.dumps(rows[seed]), file=file)
                if verdict.is_fault:
                    print(f"seed {seed} {verdict.kind}: {verdict.detail}", flush=True)
        except KeyboardInterrupt:
            print("interrupted; the same command goes on from here")
    return [rows[seed] for seed in seeds if seed in rows]


def faulty_seeds(rows):
    return [row["seed"] for row in rows if Verdict(row["kind"]).is_fault]


def summary(rows):
    counts, seconds = collections.Counter(row["kind"] for row in rows), sum(row["seconds"] for row in rows)
    return (
        f"{len(rows)} programs, {sum(row['runs'] for row in rows)} comparisons, {seconds:.0f} CPU-seconds, "
        f"{len(rows) / max(seconds, 1e-9):.1f} programs per CPU-second\n"
        f"{', '.join(f'{count} {kind}' for kind, count in counts.most_common())}\n"
        f"seeds with faults: {faulty_seeds(rows)}"
    )


def seed_range(text):
    first, _, end = text.partition(":")
    return range(int(first), int(end or int(first) + 1))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seeds", type=seed_range, help="FIRST:END, or one seed")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--log", type=Path, help="the file of results, which is continued if it exists")
    action.add_argument("--shrink", action="store_true", help="print each program, shrunk if it has a fault")
    arguments = parser.parse_args()
    if arguments.shrink:
        for seed in arguments.seeds:
            print(reproducer(random_program(seed)), flush=True)
        return 0
    # Most kernels are used once, and would only crowd the user's own cache. A path that is no folder turns it off.
    os.environ.setdefault("PIRAGUA_CACHE_DIR", os.devnull)
    rows = run_campaign(arguments.seeds, arguments.log)
    print(summary(rows))
    return int(bool(faulty_seeds(rows)) or len(rows) < len(arguments.seeds))


if __name__ == "__main__":
    sys.exit(main())
