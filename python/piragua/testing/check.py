"""Runs the trials of a row."""

import functools
import re
from collections.abc import Iterable
from typing import Any

from piragua import _core
from piragua.device.current import making_on
from piragua.framework.dtype import dtype_name
from piragua.testing import modes
from piragua.testing.case import OpCase
from piragua.testing.compare import expect_result, expect_type
from piragua.testing.dtypes import decode, encode
from piragua.testing.gradients import (
    check_first_gradients,
    check_second_gradients,
    differentiate,
    expect_same_gradients,
)
from piragua.testing.modes import Operand
from piragua.testing.samples import Sample
from piragua.testing.trials import Trial, all_trials, default_trials, device_trials, highest_order, is_full_run

_MOST_FAILURES_SHOWN = 12
_OP_IN_TEXT = re.compile(r"^\s*(?:%[^=\n]* = )?([\w.]+)\(", re.MULTILINE)


def _operands(sample: Sample, order: int) -> list[Operand]:
    """The inputs, then the cotangents of the first gradient and those of the second, as far as they are needed."""
    operands = [
        Operand(encode(values, sample.input_dtypes[i]), order > 0 and i in sample.sources, spec.known_axes)
        for i, (values, spec) in enumerate(zip(sample.inputs, sample.case.inputs, strict=True))
    ]
    if order > 0:
        for target, values in zip(sample.targets, sample.cotangents, strict=True):
            operands.append(Operand(encode(values, sample.result_dtypes[target]), needs_gradient=order > 1))
    if order > 1:
        for source, values in zip(sample.sources, sample.directions, strict=True):
            operands.append(Operand(encode(values, sample.input_dtypes[source])))
    return operands


def _compute(sample: Sample, order: int, operands: list[Any]) -> list[Any]:
    """The results, then the first gradients, then the second ones."""
    inputs, rest = operands[: len(sample.inputs)], operands[len(sample.inputs) :]
    cotangents, directions = rest[: len(sample.targets)], rest[len(sample.targets) :]
    returned = sample.case.function(*inputs)
    results = list(returned) if isinstance(returned, list | tuple) else [returned]
    if len(results) != len(sample.results):
        raise AssertionError(f"there are {len(results)} results, not {len(sample.results)}")
    for i, result in enumerate(results):
        expect_type(
            f"result {i}", dtype_name(result.dtype), result.shape, sample.result_dtypes[i], sample.results[i].shape
        )
    if order == 0:
        return results
    sources = [inputs[i] for i in sample.sources]
    first = differentiate([results[i] for i in sample.targets], cotangents, sources, keeps_graph=order > 1)
    second = differentiate(first, directions, sources + cotangents, keeps_graph=False) if order > 1 else []
    return results + first + second


def _compare_with_cpu(sample: Sample, order: int, arrays: list[Any]) -> None:
    """The CPU's interpreter compiles nothing. Each side may be as far from the reference as the row allows."""
    with making_on("cpu"):
        theirs: list[Any] = modes.run(
            functools.partial(_compute, sample, order), _operands(sample, order), "interpreted"
        )
    for i, dtype in enumerate(sample.result_dtypes):
        what, ulps = f"beside the CPU's, result {i}", 2 * sample.case.ulps
        expect_result(what, arrays[i], decode(theirs[i]), dtype, ulps, sample.magnitudes[i])
    if order > 0:
        gradients = slice(len(sample.results), len(sample.results) + len(sample.sources))
        expect_same_gradients(sample, arrays[gradients], theirs[gradients])


def _run_trial(case: OpCase, trial: Trial) -> None:
    sample = Sample(case, trial.dtype, trial.variant)
    computation = functools.partial(_compute, sample, trial.order)
    arrays = modes.run(computation, _operands(sample, trial.order), trial.mode, trial.variant)
    everything = list(arrays)
    for i, expected in enumerate(sample.results):
        array = arrays.pop(0)
        assert array is not None
        expect_result(f"result {i}", array, expected, sample.result_dtypes[i], case.ulps, sample.magnitudes[i])
    if trial.order > 0:
        check_first_gradients(sample, arrays[: len(sample.sources)])
    if trial.order > 1:
        check_second_gradients(sample, arrays[len(sample.sources) :])
    if _core.current_device() is not None:
        _compare_with_cpu(sample, min(trial.order, 1), everything)


def check_op(case: OpCase, trials: Iterable[Trial] | None = None) -> None:
    """Raises an AssertionError that lists the trials in which the op raises or disagrees with its reference.

    Values, dtypes and shapes are compared, for results and gradients alike. Without `trials` it runs
    `default_trials(case)`, or `all_trials(case)` if PIRAGUA_TEST_FULL=1 is in the environment.

    It runs on the current device. Unless that is the CPU, the trials are `device_trials(case)` by default, and results
    and first gradients are compared with the CPU's too.
    """
    if trials is None and _core.current_device() is not None:
        trials = device_trials(case)
    if trials is None:
        trials = all_trials(case) if is_full_run() else default_trials(case)
    chosen = list(trials)
    if not chosen:
        raise ValueError(f"{case.name}: there is no trial to run")
    failures: list[tuple[Trial, Exception]] = []
    for trial in chosen:
        try:
            _run_trial(case, trial)
        except Exception as error:
            failures.append((trial, error))
    if failures:
        lines = [f"  {trial}: {type(error).__name__}: {error}" for trial, error in failures[:_MOST_FAILURES_SHOWN]]
        summary = f"{case.name} fails {len(failures)} of {len(chosen)} trials:"
        raise AssertionError("\n".join([summary, *lines])) from failures[0][1]


def ops_reached(case: OpCase, dtype: str, hides_sizes: bool = False) -> set[str]:
    """The ops that stand in the row's program, gradients included, at any stage of compilation. Nothing runs."""
    sample, order = Sample(case, dtype, "ordinary"), highest_order(case, dtype)
    operands = _operands(sample, order)
    program, results = modes.trace(functools.partial(_compute, sample, order), operands, hides_sizes)
    feeds = modes.name_feeds([operand.array for operand in operands])
    fetches = [result for result in results if result is not None]
    stages = _core.Executor("unfused").stages(program, feeds, fetches, _core.Scope())
    return {name for text in (str(program), *stages.values()) for name in _OP_IN_TEXT.findall(text)} & set(_core.ops)
