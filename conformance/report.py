"""Chooses examples, judges Piragua's runs of them, and keeps the lists of those that pass and fail."""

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
# Paddle's answer differs between processors, so a verdict from one machine would be a regression on another.
_ASK_ABOUT_THE_PROCESSOR = {"paddle.amp.is_bfloat16_supported"}


def on_any_machine(expectations: Expectations) -> Expectations:
    left_out = Failure("Paddle's result depends on the processor")
    return {each: left_out if each.name in _ASK_ABOUT_THE_PROCESSOR else seen for each, seen in expectations.items()}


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


class NameList:
    """The names of examples, one on each line of a file."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.names = set(file.read_text().split())

    def _in_scope(self, chosen: Iterable[Example] | None) -> set[str]:
        return self.names if chosen is None else self.names & {example.name for example in chosen}

    def replace(self, names: set[str], chosen: Iterable[Example] | None) -> None:
        """The examples that were not chosen keep their places."""
        self.names = (self.names - self._in_scope(chosen)) | names
        self._file.write_text("".join(f"{name}\n" for name in sorted(self.names)))


class PassingList(NameList):
    """The examples that must go on passing."""

    def regressions(self, verdicts: Verdicts, chosen: Iterable[Example] | None) -> Sequence[str]:
        """With `chosen` None, every listed name counts, even one whose example is gone or left out."""
        return sorted(self._in_scope(chosen) - passing_names(verdicts))

    def update(self, verdicts: Verdicts, chosen: Iterable[Example] | None) -> None:
        self.replace(passing_names(verdicts), chosen)


def passing_names(verdicts: Verdicts) -> set[str]:
    return {example.name for example, problem in verdicts.items() if problem is None}


def failing_names(verdicts: Verdicts) -> set[str]:
    return {example.name for example, problem in verdicts.items() if problem is not None}
