"""Each row of the op table, exported with unknown sizes, against its reference: on Paddle, and on our own import."""

import os
import warnings

import pytest

from ops.table import ROWS
from parity.exporting import ExportedRow, run_on_paddle

NOT_EXPORTED = {"combinations", "combinations with replacement", "frexp", "matrix_exp", "view_dtype"}
# A saved model holds no collective.
NOT_EXPORTED |= {"dist_all_reduce, and the others", "dist_mean_gradients"}
NOT_EXPORTED |= {"sync_batch_norm", "sync_batch_norm differentiated"}
# How many heads share keys must be known when a program is built.
NEEDS_SIZES = {"attention with a mask, causal, and with shared heads"}
# Paddle gives the position of any of the equal columns, and we give the first.
DIFFERS_IN_PADDLE = {"unique columns"}
STRIDE = 1 if os.environ.get("PIRAGUA_TEST_FULL") == "1" else 6
FIRST = int(os.environ.get("PIRAGUA_TEST_SEED", "0")) % STRIDE
CHOSEN = {row.name: row for row in [row for row in ROWS if row.name not in NOT_EXPORTED][FIRST::STRIDE]}


@pytest.fixture(scope="module")
def exported(paddle_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        rows = {
            name: ExportedRow(row, folder / str(i), hides_sizes=name not in NEEDS_SIZES)
            for i, (name, row) in enumerate(CHOSEN.items())
        }
    results = run_on_paddle(paddle_python, folder)
    return {name: (row, results[str(i)]["executor"]) for i, (name, row) in enumerate(rows.items())}


@pytest.mark.parametrize("name", CHOSEN)
def test_an_exported_row_gives_its_reference(exported, name):
    row, theirs = exported[name]
    row.check(row.read_back())
    assert not isinstance(theirs, str), theirs
    if name not in DIFFERS_IN_PADDLE:
        row.check(theirs[0])


@pytest.mark.parametrize("row", [row for row in ROWS if row.name in NOT_EXPORTED], ids=lambda row: row.name)
def test_the_others_are_refused_by_name(row, tmp_path):
    with pytest.raises(NotImplementedError, match=f"because of these: .*{row.name.split()[0]}"):
        ExportedRow(row, tmp_path / "row")
