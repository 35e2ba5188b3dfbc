"""Pooling layers."""

from typing import TYPE_CHECKING

from piragua._missing import names_of
from piragua.nn.layer.pooling.adaptive import *
from piragua.nn.layer.pooling.sliding import *

if not TYPE_CHECKING:
    __all__ = names_of(__name__, "adaptive sliding")
