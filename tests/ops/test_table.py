"""Every row of the op table."""

import pytest

from ops.table import ROWS
from piragua.testing import check_op


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_row(row, monkeypatch):
    # On OpenCL, PoCL's optimiser would take most of the time.
    monkeypatch.setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable")
    check_op(row)
