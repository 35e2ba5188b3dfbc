"""No integer argument of any op, nor any element of an integer operand, crashes it or makes it spin."""

import itertools
import os
import random

import pytest

from faults.extremes import calls_of, faults_of, variations
from ops.table import ROWS
from piragua.testing.trials import is_full_run

TRIALS_BY_DEFAULT = 100


def trials():
    rows = random.Random(os.environ.get("PIRAGUA_TEST_SEED", "0")).sample(ROWS, len(ROWS))
    every = (trial for case in rows for call in calls_of(case) for trial in variations(call))
    return list(itertools.islice(every, None if is_full_run() else TRIALS_BY_DEFAULT))


@pytest.mark.parametrize("mode", ["eager", "static"])
def test_extreme_integers(mode):
    chosen = trials()
    assert len(chosen) >= TRIALS_BY_DEFAULT
    assert faults_of(chosen, mode) == []
