"""Layers and control flow as functions."""

from piragua._missing import missing_name_hook
from piragua.static.nn.branches import case, cond, switch_case
from piragua.static.nn.common import fc
from piragua.static.nn.control_flow import while_loop

__all__ = ["case", "cond", "fc", "switch_case", "while_loop"]
__getattr__ = missing_name_hook(__name__)
