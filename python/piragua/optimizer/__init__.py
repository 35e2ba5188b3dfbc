"""Optimizers, for eager and static mode."""

from piragua._missing import missing_name_hook
from piragua.optimizer import lr
from piragua.optimizer.adamw import AdamW
from piragua.optimizer.optimizer import Optimizer
from piragua.optimizer.sgd import SGD

__all__ = ["SGD", "AdamW", "Optimizer", "lr"]
__getattr__ = missing_name_hook(__name__)
