"""Functions that pad, resample or rearrange images."""

from typing import TYPE_CHECKING

from piragua._missing import names_of
from piragua.nn.functional.vision.padding import *
from piragua.nn.functional.vision.rearranging import *
from piragua.nn.functional.vision.resampling import *

if not TYPE_CHECKING:
    __all__ = names_of(__name__, "padding rearranging resampling")
