"""Normalisation layers."""

from typing import TYPE_CHECKING

from piragua._missing import names_of
from piragua.nn.layer.norm.by_batch import *
from piragua.nn.layer.norm.by_batch import _BatchNormBase as _BatchNormBase
from piragua.nn.layer.norm.by_sample import *
from piragua.nn.layer.norm.by_sample import _InstanceNormBase as _InstanceNormBase

if not TYPE_CHECKING:
    __all__ = names_of(__name__, "by_batch by_sample")
