"""No registered op goes untested, and no row claims an op that it does not run."""

import collections

import pytest

from ops.table import ROWS
from ops.table.draws import DRAWS
from piragua import _core
from piragua.testing import ops_reached

CASES = ROWS + [draw.as_case() for draw in DRAWS]
# These need a second process, so tests/distributed has them.
NEED_A_PEER = {"dist_send", "dist_recv"}
MUST_BE_TESTED = {name for name, op in _core.ops.items() if not op.is_structural} - NEED_A_PEER
PRIMITIVES = {name for name in MUST_BE_TESTED if name.startswith("prim.")}


def test_rows_have_names_of_their_own():
    assert [name for name, count in collections.Counter(case.name for case in CASES).items() if count > 1] == []


def test_every_op_has_a_row():
    assert sorted(MUST_BE_TESTED - PRIMITIVES - {name for case in CASES for name in case.covered_ops}) == []


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_row_runs_the_ops_that_it_names(case):
    assert set(case.covered_ops) <= ops_reached(case, case.dtypes[0])


def test_every_primitive_is_reached_by_a_row():
    unreached = set(PRIMITIVES)
    for hides_sizes in (False, True):
        for case in CASES:
            if unreached:
                unreached -= ops_reached(case, case.dtypes[0], hides_sizes)
    assert sorted(unreached) == []
