"""`PIRAGUA_RANDOM_SEEDS=FIRST:END` picks other functions."""

import os
import runpy

import numpy as np
import pytest

from jit.comparing import compare
from jit.random_functions import random_function

SEEDS = range(*map(int, os.environ.get("PIRAGUA_RANDOM_SEEDS", "0:8").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_values_and_gradients_equal_those_of_eager_mode(seed, tmp_path):
    path = tmp_path / "generated.py"
    path.write_text(source := random_function(seed))
    print(source)
    calls = np.random.default_rng(seed).normal(size=(4, 3, 3))
    compare(runpy.run_path(str(path))["function"], *calls, dtype="float64", tolerance=1e-9)
