"""Making tensors."""

from typing import TYPE_CHECKING

from piragua._missing import names_of
from piragua.tensor.creation.copying import *
from piragua.tensor.creation.copying import tensor as tensor
from piragua.tensor.creation.drawing import *
from piragua.tensor.creation.filling import *
from piragua.tensor.creation.matrices import *
from piragua.tensor.creation.ranges import *

if not TYPE_CHECKING:
    __all__ = names_of(__name__, "copying drawing filling matrices ranges")
