"""Linear algebra on batches of matrices, which stand in the last two axes."""

from typing import TYPE_CHECKING

from piragua._missing import missing_name_hook, names_of
from piragua.tensor.linalg.arrangement import *
from piragua.tensor.linalg.factorizations import *
from piragua.tensor.linalg.norms import *
from piragua.tensor.linalg.products import *
from piragua.tensor.linalg.solvers import *
from piragua.tensor.linalg.statistics import *

if not TYPE_CHECKING:
    __all__ = names_of(__name__, "arrangement factorizations norms products solvers statistics")
__getattr__ = missing_name_hook(__name__)
