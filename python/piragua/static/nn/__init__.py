"""Layers and control flow as functions."""

from typing import TYPE_CHECKING

from piragua._missing import missing_name_hook, names_of
from piragua.static.nn.branches import case as case
from piragua.static.nn.branches import cond as cond
from piragua.static.nn.branches import switch_case as switch_case
from piragua.static.nn.common import *
from piragua.static.nn.control_flow import while_loop as while_loop
from piragua.static.nn.convolutions import *
from piragua.static.nn.norms import *

if not TYPE_CHECKING:
    __all__ = ["case", "cond", "switch_case", "while_loop"]
    __all__ += names_of(__name__, "common convolutions norms")
__getattr__ = missing_name_hook(__name__)
