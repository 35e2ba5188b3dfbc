import os

import pytest

from piragua.testing.trials import is_full_run

MODES = ["eager", "unknown sizes", "to_static"]


def each_in_a_mode(names):
    """Parametrizes `name` and `prepare`: with every mode in a full run, else with one that PIRAGUA_TEST_SEED picks."""
    shift = sum(os.environ.get("PIRAGUA_TEST_SEED", "0").encode())
    pairs = [
        (mode, name)
        for position, name in enumerate(names)
        for mode in (MODES if is_full_run() else [MODES[(position + shift) % len(MODES)]])
    ]
    return pytest.mark.parametrize(("prepare", "name"), pairs, indirect=["prepare"])
