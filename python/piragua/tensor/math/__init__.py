"""Arithmetic, elementwise functions and reductions."""

# ruff: noqa: F401
# What is imported from outside this package lives at this path in Paddle.

from typing import TYPE_CHECKING

from piragua._missing import missing_name_hook, names_of
from piragua.tensor.linalg import addmm, addmm_, baddbmm, baddbmm_, diagonal, inner, inverse, kron, outer, trace
from piragua.tensor.logic import bitwise_left_shift, bitwise_left_shift_, bitwise_right_shift, bitwise_right_shift_
from piragua.tensor.math.arithmetic import *
from piragua.tensor.math.broadcasting import *
from piragua.tensor.math.cumulative import *
from piragua.tensor.math.elementwise import *
from piragua.tensor.math.reduction import *
from piragua.tensor.math.selection import *
from piragua.tensor.math.special import *
from piragua.tensor.ops import *

if not TYPE_CHECKING:
    __all__ = names_of(__name__, "arithmetic broadcasting cumulative elementwise reduction selection special")
__getattr__ = missing_name_hook(__name__)
