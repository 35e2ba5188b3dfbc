"""Transforms as objects. The random ones draw from Python's and NumPy's generators, in the order that Paddle does."""

from typing import TYPE_CHECKING

from piragua._missing import names_of
from piragua.vision.transforms.transforms.base import *
from piragua.vision.transforms.transforms.colors import *
from piragua.vision.transforms.transforms.framing import *
from piragua.vision.transforms.transforms.warps import *

if not TYPE_CHECKING:
    __all__ = names_of(__name__, "base colors framing warps")
