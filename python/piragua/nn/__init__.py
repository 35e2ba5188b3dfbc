"""Layers, and the functions and initializers behind them."""

from piragua._missing import missing_name_hook, names_of
from piragua.framework.parameter import Parameter
from piragua.nn import functional, initializer
from piragua.nn.layer import loss
from piragua.nn.layer.activation import *
from piragua.nn.layer.common import *
from piragua.nn.layer.container import *
from piragua.nn.layer.conv import *
from piragua.nn.layer.distance import *
from piragua.nn.layer.layers import *
from piragua.nn.layer.loss import *
from piragua.nn.layer.norm import *
from piragua.nn.layer.pooling import *
from piragua.nn.layer.rnn import *
from piragua.nn.layer.transformer import *
from piragua.nn.layer.vision import *

_MODULES = "activation common container conv distance layers loss norm pooling rnn transformer vision"
__all__ = ["Parameter", "functional", "initializer", "loss"]
__all__ += names_of(f"{__name__}.layer", _MODULES)
__getattr__ = missing_name_hook(__name__)
