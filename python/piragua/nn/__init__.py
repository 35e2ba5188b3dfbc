"""Layers, and the functions and initializers behind them."""

from typing import TYPE_CHECKING

from piragua._missing import missing_name_hook, names_of
from piragua.framework.parameter import Parameter as Parameter
from piragua.nn import attention, clip, decode, functional, init, initializer, parameter, utils
from piragua.nn.clip import *
from piragua.nn.decode import *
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
from piragua.nn.modules.container import ModuleDict as ModuleDict
from piragua.nn.modules.container import ModuleList as ModuleList
from piragua.nn.modules.module import Module as Module
from piragua.nn.utils import spectral_norm as spectral_norm

SiLU = Silu
HuberLoss = SmoothL1Loss

if not TYPE_CHECKING:
    _MODULES = "activation common container conv distance layers loss norm pooling rnn transformer vision"
    __all__ = ["HuberLoss", "Module", "ModuleDict", "ModuleList", "Parameter", "SiLU"]
    __all__ += ["attention", "clip", "functional", "init", "initializer", "loss", "parameter", "utils", *clip.__all__]
    __all__ += ["decode", *decode.__all__]
    __all__ += names_of(f"{__name__}.layer", _MODULES)
__getattr__ = missing_name_hook(__name__)
