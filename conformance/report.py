"""Chooses examples, judges Piragua's runs of them, and keeps the list of those that pass."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from conformance.comparison import differences
from conformance.examples import Example
from conformance.isolation import Failure, run_isolated
from conformance.observation import Observations, observe
from conformance.oracle import Expectations

# Why each example fails; None if it passes.
Verdicts = dict[Example, str | None]

# Paddle writes ones on the diagonals of these functions' inputs. That is no result, so it alone is not compared.
_INPUTS_THAT_PADDLE_SPOILS = {"householder_product": "at the end, x", "ormqr": "at the end, input"}


def is_chosen(example: Example, pattern: str) -> bool:
    """By its module, by its name, or by its name within the module. `paddle.` may be left off, and `*` matches."""
    names = (example.module, example.subject, example.name, example.attribute)
    return any(fnmatchcase(name, pattern) or fnmatchcase(name, f"paddle.{pattern}") for name in names)


def _problem(example: Example, outcome: Observations | Failure, expected: Observations) -> str | None:
    if isinstance(outcome, Failure):
        return outcome.reason
    spoilt = _INPUTS_THAT_PADDLE_SPOILS.get(example.attribute)
    return next(differences(outcome, {label: seen for label, seen in expected.items() if label != spoilt}), None)


def judge(expectations: Expectations, at_once: int) -> Verdicts:
    """Runs, on what `paddle` means in this process, the examples that are not left out."""
    examples = [example for example, expected in expectations.items() if not isinstance(expected, Failure)]
    outcomes = run_isolated([partial(observe, example, 0) for example in examples], at_once)
    return {each: _problem(each, outcome, expectations[each]) for each, outcome in zip(examples, outcomes, strict=True)}


def tally(verdicts: Verdicts) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = {}
    for example, problem in verdicts.items():
        count = counts.setdefault(example.module, {"passed": 0, "total": 0})
        count["passed"] += problem is None
        count["total"] += 1
    return counts


class PassingList:
    """The names of the examples that must go on passing, one on each line of a file."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._names = set(file.read_text().split())

    def _in_scope(self, chosen: Iterable[Example] | None) -> set[str]:
        return self._names if chosen is None else self._names & {example.name for example in chosen}

    def regressions(self, verdicts: Verdicts, chosen: Iterable[Example] | None) -> Sequence[str]:
        """With `chosen` None, every listed name counts, even one whose example is gone or left out."""
        return sorted(self._in_scope(chosen) - passing_names(verdicts))

    def update(self, verdicts: Verdicts, chosen: Iterable[Example] | None) -> None:
        self._names = (self._names - self._in_scope(chosen)) | passing_names(verdicts)
        self._file.write_text("".join(f"{name}\n" for name in sorted(self._names)))


def passing_names(verdicts: Verdicts) -> set[str]:
    return {example.name for example, problem in verdicts.items() if problem is None}
