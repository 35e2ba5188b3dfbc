"""Measures of a model's predictions."""

from typing import TYPE_CHECKING

from piragua._missing import missing_name_hook, names_of
from piragua.metric.metrics import *

if not TYPE_CHECKING:
    __all__ = names_of(__name__, "metrics")
__getattr__ = missing_name_hook(__name__)
