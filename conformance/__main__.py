"""Run the examples in the installed Paddle's docstrings on Paddle and on Piragua, and compare what they compute."""

import argparse
import json
import os
import sys
import textwrap
from pathlib import Path

from conformance import MODULES
from conformance.examples import Example
from conformance.isolation import Failure
from conformance.oracle import load_expectations
from conformance.report import NameList, PassingList, failing_names, is_chosen, judge, on_any_machine, tally
from conformance.table import with_table

PASSING = Path(__file__).with_name("passing.txt")
FAILING = Path(__file__).with_name("failing.txt")
PAGE = Path(__file__).parents[1] / "docs/paddle.md"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev conformance", description=__doc__)
    parser.add_argument(
        "patterns", nargs="*", metavar="MODULE_OR_NAME", help="such as paddle.linalg, nn.Linear, cumsum or 'nn.Conv*'"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write {module: {passed, total}}")
    parser.add_argument(
        "--update", action="store_true", help=f"record the results in {PASSING.name}, {FAILING.name} and the manual"
    )
    parser.add_argument(
        "-v", "--verbose", action="count", default=0, help="say why examples fail; twice, show them and those left out"
    )
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)), help="examples to run at once")
    return parser


def _explain(example: Example, verdict: str, reason: str, shows_source: bool) -> None:
    print(f"{verdict} {example.name}: {textwrap.shorten(reason, 1000 if shows_source else 300)}")
    for number, line in enumerate(example.source.splitlines() if shows_source else (), 1):
        print(f"  {number:3} {line}")


def main() -> int:
    parser = _parser()
    options = parser.parse_intermixed_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    names_modules = options.patterns and set(options.patterns) <= set(MODULES)
    expectations = load_expectations([m for m in MODULES if m in options.patterns or not names_modules], options.jobs)
    expectations = on_any_machine(expectations)
    chosen = None
    if options.patterns:
        found = {pattern: [each for each in expectations if is_chosen(each, pattern)] for pattern in options.patterns}
        chosen = set().union(*found.values())
        if unmatched := [pattern for pattern, examples in found.items() if not examples]:
            print(f"Paddle has no examples for {', '.join(unmatched)}", file=sys.stderr)
        if not chosen:
            return 2
        expectations = {example: expected for example, expected in expectations.items() if example in chosen}

    import piragua

    piragua.alias_paddle()
    verdicts = judge(expectations, options.jobs)
    passing = PassingList(PASSING)
    if options.update:
        passing.update(verdicts, chosen)
        failing = NameList(FAILING)
        failing.replace(failing_names(verdicts), chosen)
        PAGE.write_text(with_table(PAGE.read_text(encoding="utf-8"), passing.names, failing.names), encoding="utf-8")
    regressions = passing.regressions(verdicts, chosen)

    for example, expected in expectations.items():
        if isinstance(expected, Failure) and (options.verbose > 1 or example.name in regressions):
            _explain(example, "LEFT OUT", expected.reason, False)
        elif verdicts.get(example) and (options.verbose or example.name in regressions):
            _explain(example, "FAILED", verdicts[example], options.verbose > 1)
    counts = tally(verdicts)
    for module, count in counts.items():
        print(f"{module:24}{count['passed']:4} of {count['total']:3} {count['passed'] / count['total']:7.1%}")
    print(f"{len(expectations) - len(verdicts)} left out")
    if options.json:
        options.json.write_text(json.dumps(counts, indent=2) + "\n")
    if regressions:
        print(f"These passed before, and no longer do: {' '.join(regressions)}", file=sys.stderr)
    return 1 if regressions else 0


if __name__ == "__main__":
    sys.exit(main())
