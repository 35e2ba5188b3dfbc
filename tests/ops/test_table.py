"""Every row of the op table."""

import pytest

from ops.table import ROWS
from piragua.testing import check_op


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_row(row):
    check_op(row)
