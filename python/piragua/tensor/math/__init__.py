"""Arithmetic, elementwise functions and reductions."""

from piragua._missing import missing_name_hook, names_of
from piragua.tensor.math.arithmetic import *
from piragua.tensor.math.broadcasting import *
from piragua.tensor.math.cumulative import *
from piragua.tensor.math.elementwise import *
from piragua.tensor.math.reduction import *
from piragua.tensor.math.selection import *
from piragua.tensor.math.special import *
from piragua.tensor.ops import *

__all__ = names_of(__name__, "arithmetic broadcasting cumulative elementwise reduction selection special")
__getattr__ = missing_name_hook(__name__)
