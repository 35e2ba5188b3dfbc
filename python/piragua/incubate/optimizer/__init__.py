"""Optimizers that Paddle still counts as experimental."""

from piragua._missing import missing_name_hook
from piragua.incubate.optimizer.lookahead import LookAhead
from piragua.incubate.optimizer.modelaverage import ModelAverage
from piragua.optimizer.lbfgs import LBFGS

__all__ = ["LBFGS", "LookAhead", "ModelAverage"]
__getattr__ = missing_name_hook(__name__)
