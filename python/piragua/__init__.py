"""Piragua runs PaddlePaddle programs: `import piragua as paddle`."""

# ruff: noqa: F401
# What is imported here is the public namespace.

import importlib
from typing import Any

# The methods of Tensor and Value come first: all that follows may use them.
from piragua import _methods  # isort: skip
from piragua import (
    _C_ops,
    autograd,
    base,
    device,
    framework,
    metric,
    nn,
    optimizer,
    pir,
    pir_utils,
    static,
    tensor,
    utils,
    version,
)
from piragua._alias import alias_paddle
from piragua._core import DataType as dtype
from piragua._core import Tensor
from piragua._methods.printing import set_printoptions
from piragua._missing import missing_name_hook
from piragua.autograd import enable_grad, grad, is_grad_enabled, no_grad, set_grad_enabled
from piragua.device import (
    CPUPlace,
    CUDAPlace,
    get_device,
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_distribute,
    is_compiled_with_ipu,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
    set_device,
)
from piragua.framework import ParamAttr, get_default_dtype, in_dynamic_mode, set_default_dtype
from piragua.framework.mode import disable_static, enable_static
from piragua.framework.random import get_rng_state, seed, set_rng_state
from piragua.static.parameters import create_parameter
from piragua.tensor import *

# Programs compare this with Paddle's releases. Our own version is `version.piragua`.
__version__ = version.full_version

bool = dtype.BOOL
uint8 = dtype.UINT8
int8 = dtype.INT8
int16 = short = dtype.INT16
int32 = int = dtype.INT32
int64 = long = dtype.INT64
float16 = half = dtype.FLOAT16
bfloat16 = dtype.BFLOAT16
float32 = float = dtype.FLOAT32
float64 = double = dtype.FLOAT64
complex64 = cfloat = dtype.COMPLEX64
complex128 = cdouble = dtype.COMPLEX128


def __getattr__(name: str) -> Any:
    if name == "testing":
        return importlib.import_module("piragua.testing")
    return missing_name_hook(__name__)(name)
