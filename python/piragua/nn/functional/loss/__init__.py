"""Losses. `reduction` is "mean", "sum" or "none"."""

from typing import TYPE_CHECKING

from piragua._missing import names_of
from piragua.nn.functional.loss.alignment import *
from piragua.nn.functional.loss.binary import *
from piragua.nn.functional.loss.classes import *
from piragua.nn.functional.loss.margins import *
from piragua.nn.functional.loss.regression import *

if not TYPE_CHECKING:
    __all__ = names_of(__name__, "alignment binary classes margins regression")
