"""With PIRAGUA_GUARD_PAGES, generated code that leaves a buffer stops the process."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from piragua.testing.trials import is_full_run

# The first catches all but a read before the start.
EDGES = ["after", "before"] if is_full_run() else ["after"]
# Rows with a product, a reduction, a scatter and an external op.
FEW_ROWS = ["matmul", "softmax", "scatter", "cumsum"]

# A kernel reads a view that claims to start or to end one element outside a tensor.
STRAY_READ = """
    import ctypes, resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    x = paddle.ones([5])
    view = np.ctypeslib.as_array((ctypes.c_float * 5).from_address(x.data_ptr() + 4 * {shift}))
    report(paddle.from_dlpack(view).sum().item())
"""


@pytest.mark.parametrize(("edge", "shift"), [("after", 1), ("before", -1)])
def test_a_kernel_that_reads_outside_a_tensor_is_caught(child, edge, shift):
    assert child(STRAY_READ.format(shift=0), PIRAGUA_GUARD_PAGES=edge) == 5
    child(STRAY_READ.format(shift=shift), dies_of=signal.SIGSEGV, PIRAGUA_GUARD_PAGES=edge)


def test_a_sum_of_nothing_reads_nothing_ahead_of_its_loop(child):
    code = """
        paddle.enable_static()
        x, y = paddle.static.data("x", [-1, 1]), paddle.static.data("y", [-1])
        # Both of the first two elements are x[0], whatever the length of the sum.
        total = (x.expand([-1, 2]).flatten()[:2] * y[:2]).sum()
        feed = {"x": np.ones((0, 1), "float32"), "y": np.ones(0, "float32")}
        report(paddle.static.Executor().run(feed=feed, fetch_list=[total])[0].item())
    """
    assert child(code, PIRAGUA_GUARD_PAGES="after") == 0


def test_an_unknown_edge_is_refused(child):
    code = """
        try:
            paddle.ones([5])
        except ValueError as error:
            report(str(error))
    """
    assert "PIRAGUA_GUARD_PAGES must be after or before, not '1'" in child(code, PIRAGUA_GUARD_PAGES="1")


@pytest.mark.parametrize("edge", EDGES)
def test_the_op_table_stays_within_its_buffers(edge):
    table = Path(__file__).parents[1] / "ops" / "test_table.py"
    tests = [table] if is_full_run() else [f"{table}::test_row[{row}]" for row in FEW_ROWS]
    # The whole table in its default slice, since every buffer costs three system calls.
    environment = os.environ | {"PIRAGUA_GUARD_PAGES": edge, "PIRAGUA_TEST_FULL": "0"}
    command = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", *tests]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout[-3000:] + finished.stderr[:3000]
