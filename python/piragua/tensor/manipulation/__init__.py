"""Changing shapes and dtypes, slicing, joining, gathering and scattering."""

from typing import TYPE_CHECKING

from piragua._missing import names_of
from piragua.tensor.array import tensor_array_to_tensor as tensor_array_to_tensor
from piragua.tensor.manipulation.distinct import *
from piragua.tensor.manipulation.gathering import *
from piragua.tensor.manipulation.joining import *
from piragua.tensor.manipulation.overwriting import *
from piragua.tensor.manipulation.reshaping import *
from piragua.tensor.manipulation.scattering import *
from piragua.tensor.manipulation.views import *

if not TYPE_CHECKING:
    __all__ = names_of(__name__, "distinct gathering joining overwriting reshaping scattering views")
