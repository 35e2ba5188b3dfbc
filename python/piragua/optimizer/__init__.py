"""Optimizers, for eager and static mode."""

from piragua._missing import missing_name_hook
from piragua.optimizer import lr
from piragua.optimizer.adadelta import Adadelta
from piragua.optimizer.adagrad import Adagrad
from piragua.optimizer.adam import Adam
from piragua.optimizer.adamax import Adamax
from piragua.optimizer.adamw import AdamW
from piragua.optimizer.asgd import ASGD
from piragua.optimizer.lamb import Lamb
from piragua.optimizer.lbfgs import LBFGS
from piragua.optimizer.momentum import Momentum
from piragua.optimizer.nadam import NAdam
from piragua.optimizer.optimizer import Optimizer
from piragua.optimizer.radam import RAdam
from piragua.optimizer.rmsprop import RMSProp
from piragua.optimizer.rprop import Rprop
from piragua.optimizer.sgd import SGD

__all__ = [
    "ASGD",
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Lamb",
    "Momentum",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSProp",
    "Rprop",
    "lr",
]
__getattr__ = missing_name_hook(__name__)
