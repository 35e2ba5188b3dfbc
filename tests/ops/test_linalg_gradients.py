"""Second gradients of the linear algebra and Fourier ops, on the interpreter, where they compile nothing."""

import dataclasses

import pytest

from ops.table import fourier, linalg, matmul, vector_norms
from piragua.testing import check_op
from piragua.testing.trials import Trial, highest_order

CASES = [
    dataclasses.replace(case, order=2)
    for module in (fourier, linalg, matmul, vector_norms)
    for case in [row for row in module.ROWS if row.order < 2] + module.VARIANTS
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_to_the_second_order(case):
    widest = [dtype for dtype in ("float64", "complex128") if dtype in case.dtypes] or case.dtypes[:1]
    trials = [Trial(dtype, "interpreted", "ordinary", highest_order(case, dtype)) for dtype in widest]
    if case.shapes("empty") is not None:
        trials.append(trials[0]._replace(variant="empty"))
    check_op(case, trials)
