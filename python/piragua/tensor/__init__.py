"""The functions on tensors."""

from typing import TYPE_CHECKING

from piragua._missing import make_callable, missing_name_hook, names_of
from piragua.tensor.array import *
from piragua.tensor.attribute import *
from piragua.tensor.compat_softmax import *
from piragua.tensor.creation import *
from piragua.tensor.creation import copying
from piragua.tensor.einsum import *
from piragua.tensor.linalg import *
from piragua.tensor.logic import *
from piragua.tensor.manipulation import *
from piragua.tensor.math import *
from piragua.tensor.ops import *
from piragua.tensor.random import *
from piragua.tensor.search import *
from piragua.tensor.stat import *

_NAMES = names_of(
    __name__, "array attribute compat_softmax creation einsum linalg logic manipulation math ops random search stat"
)
if not TYPE_CHECKING:
    __all__ = _NAMES

# Every other function is a method of Tensor and Value too.
_FUNCTIONS_ONLY = """
    BFloat16Tensor BoolTensor ByteTensor CharTensor DoubleTensor FloatTensor HalfTensor IntTensor LongTensor ShortTensor
    arange array_length array_read array_write as_tensor asarray assign bernoulli binomial cartesian_prod cat clone
    column_stack complex concatenate create_array crop dstack einsum empty empty_like eye fill_constant from_numpy full
    full_like hstack linspace log_normal logspace meshgrid normal ones ones_like pdist poisson rand rand_like randint
    randint_like randn randn_like randperm range row_stack searchsorted shape standard_gamma standard_normal
    tensor_array_to_tensor to_tensor tril_indices triu_indices uniform vstack zeros zeros_like
""".split()
# Every other function is a name of the package itself too.
_NOT_AT_THE_TOP = """
    array_length array_read array_write cholesky_inverse cholesky_solve cond corrcoef cov create_array det eig eigh
    eigvals fill_constant householder_product inv lstsq lu lu_solve lu_unpack matrix_exp matrix_norm matrix_power
    matrix_rank multi_dot ormqr pca_lowrank pinv qr slogdet solve svd svd_lowrank svdvals
    tensor_array_to_tensor triangular_solve vector_norm
""".split()

tensor_method_names = [name for name in _NAMES if name not in _FUNCTIONS_ONLY]
top_level_functions = {name: globals()[name] for name in _NAMES if name not in _NOT_AT_THE_TOP}
make_callable(__name__, copying.tensor)
__getattr__ = missing_name_hook(__name__)
