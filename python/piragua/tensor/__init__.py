"""The functions on tensors."""

from piragua._missing import missing_name_hook, names_of
from piragua.tensor.array import array_length as array_length
from piragua.tensor.array import array_read as array_read
from piragua.tensor.array import array_write as array_write
from piragua.tensor.array import create_array as create_array
from piragua.tensor.array import tensor_array_to_tensor as tensor_array_to_tensor
from piragua.tensor.attribute import *
from piragua.tensor.creation import *
from piragua.tensor.creation import fill_constant as fill_constant
from piragua.tensor.einsum import *
from piragua.tensor.linalg import *
from piragua.tensor.logic import *
from piragua.tensor.manipulation import *
from piragua.tensor.math import *
from piragua.tensor.ops import *
from piragua.tensor.random import *
from piragua.tensor.search import *
from piragua.tensor.stat import *

__all__ = names_of(__name__, "attribute creation einsum linalg logic manipulation math ops random search stat")
_FUNCTIONS_ONLY = {
    "arange",
    "assign",
    "bernoulli",
    "clone",
    "complex",
    "empty",
    "empty_like",
    "erf_",
    "expm1_",
    "eye",
    "full",
    "full_like",
    "linspace",
    "normal",
    "ones",
    "ones_like",
    "rand",
    "randint",
    "randn",
    "shape",
    "standard_normal",
    "to_tensor",
    "uniform",
    "zeros",
    "zeros_like",
}
tensor_method_names = [name for name in __all__ if name not in _FUNCTIONS_ONLY]
__getattr__ = missing_name_hook(__name__)
