"""The functions behind the layers."""

from typing import TYPE_CHECKING

from piragua._missing import missing_name_hook, names_of
from piragua.nn.functional.activation import *
from piragua.nn.functional.common import *
from piragua.nn.functional.conv import *
from piragua.nn.functional.distance import *
from piragua.nn.functional.extension import *
from piragua.nn.functional.flash_attention import *
from piragua.nn.functional.input import *
from piragua.nn.functional.loss import *
from piragua.nn.functional.norm import *
from piragua.nn.functional.pooling import *
from piragua.nn.functional.vision import *
from piragua.tensor.ops import sigmoid as sigmoid
from piragua.tensor.ops import tanh as tanh
from piragua.tensor.ops import tanh_ as tanh_

logsigmoid = log_sigmoid

if not TYPE_CHECKING:
    _MODULES = "activation common conv distance extension flash_attention input loss norm pooling vision"
    __all__ = ["logsigmoid", "sigmoid", "tanh", "tanh_"]
    __all__ += names_of(__name__, _MODULES)
__getattr__ = missing_name_hook(__name__)
