"""The combinations of dtype, mode, inputs and gradient order that a row is checked in."""

import os
import random
from collections.abc import Iterator
from typing import NamedTuple

from piragua.testing.case import OpCase
from piragua.testing.dtypes import INEXACT

MODES = ("eager", "static", "unknown sizes", "unfused", "interpreted")
STRIDED = ("transposed", "stepped")
VARIANTS = ("ordinary", "0-d", "empty", *STRIDED)

_SLICE_SIZE = 4


class Trial(NamedTuple):
    """One run of a row: `mode` is one of MODES, `variant` one of VARIANTS, and `order` the highest gradient taken."""

    dtype: str
    mode: str
    variant: str = "ordinary"
    order: int = 0

    def __str__(self) -> str:
        return f"{self.dtype}, {self.mode}, {self.variant} inputs, gradient order {self.order}"


def is_full_run() -> bool:
    """Whether PIRAGUA_TEST_FULL asks for every combination."""
    return os.environ.get("PIRAGUA_TEST_FULL", "0") not in ("", "0")


def highest_order(case: OpCase, dtype: str) -> int:
    has_gradient = any(spec.differentiable and (spec.dtype or dtype) in INEXACT for spec in case.inputs)
    return case.order if has_gradient else 0


def _trials_of(case: OpCase, dtype: str) -> Iterator[Trial]:
    highest = highest_order(case, dtype)
    for variant in VARIANTS:
        if case.shapes(variant) is None or (variant in STRIDED and not case.inputs):
            continue
        # A program's feeds are made dense before any mode sees them, so one static mode serves for strided inputs.
        for mode in MODES[:2] if variant in STRIDED else MODES:
            # Each order fuses into other kernels; a higher one checks the results of the lower ones too.
            lowest = 0 if variant == "ordinary" and mode in MODES[:3] else highest
            for order in range(lowest, highest + 1):
                yield Trial(dtype, mode, variant, order)


def _generator_for(case: OpCase) -> random.Random:
    return random.Random(f"{case.name} {os.environ.get('PIRAGUA_TEST_SEED', '0')}")


def all_trials(case: OpCase) -> list[Trial]:
    return [trial for dtype in case.dtypes for trial in _trials_of(case, dtype)]


def device_trials(case: OpCase) -> list[Trial]:
    """A device compiles slowly, so this is one trial: the first dtype and its gradient, in a mode that the seed picks.

    In a full run it is `default_trials`, but for the interpreter's, which never reach a device.
    """
    if is_full_run():
        return [trial for trial in default_trials(case) if trial.mode != "interpreted"]
    mode = _generator_for(case).choice(MODES[:3])
    return [Trial(case.dtypes[0], mode, "ordinary", min(highest_order(case, case.dtypes[0]), 1))]


def default_trials(case: OpCase) -> list[Trial]:
    """The row's first two dtypes in every mode but "unfused", and a seeded slice of the other combinations.

    PIRAGUA_TEST_SEED picks another slice.
    """
    first, second = case.dtypes[0], case.dtypes[:2][-1]
    first_order, second_order = highest_order(case, first), highest_order(case, second)
    always = {
        Trial(first, "eager", "ordinary", min(first_order, 1)),
        Trial(first, "static", "ordinary", first_order),
        Trial(second, "eager", "ordinary", second_order),
        Trial(second, "unknown sizes", "ordinary", second_order),
        *(Trial(first, "interpreted", variant, first_order) for variant in VARIANTS),
    }
    trials = all_trials(case)
    others = [trial for trial in trials if trial not in always]
    generator = _generator_for(case)
    return [trial for trial in trials if trial in always] + generator.sample(others, min(_SLICE_SIZE, len(others)))
