"""The manual lists exactly the ops that a device leaves to the host."""

import re
from pathlib import Path

import numpy as np
import pytest

import piragua as paddle
from ops.table import ROWS
from ops.table.draws import DRAWS
from piragua import _core
from piragua.testing import ops_reached

MANUAL = Path(__file__).parents[2] / "docs/devices.md"
# The manual speaks of constants and of collectives apart.
APART = {"assign_value", "prim.exchange", "prim.start_bucket", "prim.finish_bucket"}
ON_HOST = set(_core.ops_without_device_form()) - APART


def test_the_manual_lists_every_op_that_goes_through_the_host():
    section = MANUAL.read_text().split("## Ops that go through the host")[1].split("\n## ")[0]
    table = [line for line in section.splitlines() if line.startswith("|")][2:]
    reached, users = set(), set()
    for case in ROWS + [draw.as_case() for draw in DRAWS]:
        if found := ops_reached(case, case.dtypes[0]) & ON_HOST:
            reached |= found
            users |= {op.rstrip("_") for op in case.covered_ops}
    assert reached == ON_HOST
    assert sorted(re.findall(r"`(\w+)`", "".join(table))) == sorted(users)


@pytest.mark.parametrize(("function", "calls"), [(paddle.linalg.inv, 1), (paddle.cumsum, 0)])
def test_calls_through_the_host_are_counted(function, calls, place):
    before = _core.counters()["calls_through_host"]
    assert function(paddle.to_tensor(np.eye(2, dtype="float32"), place=place)).place == place
    assert _core.counters()["calls_through_host"] - before == calls
    assert all(external in _core.ops_without_device_form() for _, external in _core.ops_run_through_host())
