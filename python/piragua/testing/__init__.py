"""Checks an op against a NumPy reference in every mode and dtype, with its first and second gradients.

For example: `check_op(OpCase("log", paddle.log, np.log, [Input((3, 67), domain=(0.3, 4))]))`.
"""

from piragua.testing.case import Input, OpCase, fixed
from piragua.testing.check import check_op, ops_reached
from piragua.testing.trials import Trial, all_trials, default_trials, device_trials, is_full_run

__all__ = [
    "Input",
    "OpCase",
    "Trial",
    "all_trials",
    "check_op",
    "default_trials",
    "device_trials",
    "fixed",
    "is_full_run",
    "ops_reached",
]
