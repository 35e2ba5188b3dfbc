"""The ops and layers of object detectors."""

from typing import TYPE_CHECKING

from piragua._missing import names_of
from piragua.vision.ops.blocks import ConvNormActivation as ConvNormActivation
from piragua.vision.ops.boxes import *
from piragua.vision.ops.files import *
from piragua.vision.ops.sampling import *

if not TYPE_CHECKING:
    __all__ = names_of(__name__, "boxes files sampling")
