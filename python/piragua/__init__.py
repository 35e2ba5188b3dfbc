"""Piragua runs PaddlePaddle programs: `import piragua as paddle`."""

# ruff: noqa: F401, I001
# What is imported here is the public namespace. `a as a` tells type checkers so.

import importlib.util
from math import e as e, inf as inf, nan as nan, pi as pi
from typing import TYPE_CHECKING, Any

# The methods of Tensor and Value come first: all that follows may use them.
from piragua import _methods  # isort: skip
from piragua import (
    _C_ops,
    autograd,
    base,
    device,
    fft,
    framework,
    linalg,
    metric,
    nn,
    optimizer,
    pir,
    pir_utils,
    signal,
    static,
    tensor,
    utils,
    version,
)
from piragua._alias import alias_paddle as alias_paddle
from piragua._core import DataType as _DataType, Size as Size, Tensor as Tensor
from piragua._methods.printing import set_printoptions as set_printoptions
from piragua._missing import add_missing_name_hooks, missing_name_hook
from piragua._paths import add_paddles_paths
from piragua._readers import batch as batch
from piragua.autograd import (
    enable_grad as enable_grad,
    grad as grad,
    is_grad_enabled as is_grad_enabled,
    no_grad as no_grad,
    set_grad_enabled as set_grad_enabled,
)
from piragua.base.data_feeder import check_shape as check_shape
from piragua.device import (
    CPUPlace as CPUPlace,
    CUDAPinnedPlace as CUDAPinnedPlace,
    CUDAPlace as CUDAPlace,
    CustomPlace as CustomPlace,
    IPUPlace as IPUPlace,
    XPUPinnedPlace as XPUPinnedPlace,
    XPUPlace as XPUPlace,
    device_guard as device_guard,
    get_cudnn_version as get_cudnn_version,
    get_default_device as get_default_device,
    get_device as get_device,
    is_compiled_with_cinn as is_compiled_with_cinn,
    is_compiled_with_cuda as is_compiled_with_cuda,
    is_compiled_with_custom_device as is_compiled_with_custom_device,
    is_compiled_with_distribute as is_compiled_with_distribute,
    is_compiled_with_ipu as is_compiled_with_ipu,
    is_compiled_with_rocm as is_compiled_with_rocm,
    is_compiled_with_xpu as is_compiled_with_xpu,
    set_default_device as set_default_device,
    set_device as set_device,
)
from piragua.framework import (
    ParamAttr as ParamAttr,
    get_default_dtype as get_default_dtype,
    in_dynamic_mode as in_dynamic_mode,
    set_default_dtype as set_default_dtype,
)
from piragua.framework.flags import (
    disable_signal_handler as disable_signal_handler,
    get_flags as get_flags,
    set_flags as set_flags,
)
from piragua.framework.limits import finfo as finfo, iinfo as iinfo
from piragua.framework.mode import disable_static as disable_static, enable_static as enable_static
from piragua.framework.parameter import LazyGuard as LazyGuard
from piragua.framework.random import (
    Generator as Generator,
    get_cuda_rng_state as get_cuda_rng_state,
    get_rng_state as get_rng_state,
    seed as seed,
    set_cuda_rng_state as set_cuda_rng_state,
    set_rng_state as set_rng_state,
)
from piragua.nn.functional import (
    adaptive_avg_pool1d as adaptive_avg_pool1d,
    conv1d as conv1d,
    conv2d as conv2d,
    conv3d as conv3d,
    group_norm as group_norm,
    layer_norm as layer_norm,
)
from piragua.static.parameters import create_parameter as create_parameter
from piragua.utils.dlpack import from_dlpack as from_dlpack, to_dlpack as to_dlpack

if TYPE_CHECKING:
    from piragua.tensor import *  # type: ignore[no-redef]  # `tensor` is a module and a function

    # These are loaded on demand, by `__getattr__`.
    from piragua import amp as amp, distributed as distributed, io as io, jit as jit, vision as vision
    from piragua import callbacks as callbacks, distribution as distribution, hub as hub, incubate as incubate
    from piragua import inference as inference, profiler as profiler, regularizer as regularizer
    from piragua.amp import autocast as autocast, is_autocast_enabled as is_autocast_enabled
    from piragua.amp import get_autocast_dtype as get_autocast_dtype, get_autocast_cpu_dtype as get_autocast_cpu_dtype
    from piragua.amp import get_autocast_gpu_dtype as get_autocast_gpu_dtype
    from piragua.distributed.parallel import DataParallel as DataParallel
    from piragua.framework.io import *
    from piragua.hapi import Model as Model, flops as flops, summary as summary
globals().update(tensor.top_level_functions)

# Programs compare this with Paddle's releases. Our own version is `version.piragua`.
__version__ = version.full_version
__git_commit__ = version.commit

newaxis = None
manual_seed = seed
ger = tensor.outer
swapaxes = swapdims = tensor.transpose

dtype = _DataType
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

add_paddles_paths(__name__)
add_missing_name_hooks(__name__)

# By name, the module that has it.
_LOADED_ON_DEMAND = {
    **dict.fromkeys(["async_save", "clear_async_save_task_queue", "load", "save"], "framework.io"),
    **dict.fromkeys(["Model", "flops", "summary"], "hapi"),
    **dict.fromkeys(["autocast", "is_autocast_enabled", "get_autocast_dtype"], "amp"),
    **dict.fromkeys(["get_autocast_cpu_dtype", "get_autocast_gpu_dtype"], "amp"),
    "DataParallel": "distributed",
}


def __getattr__(name: str) -> Any:
    if name in _LOADED_ON_DEMAND:
        return getattr(importlib.import_module(f"{__name__}.{_LOADED_ON_DEMAND[name]}"), name)
    # The modules that few programs use are imported on demand.
    if name.isidentifier() and not name.startswith("_") and importlib.util.find_spec(f"{__name__}.{name}"):
        return importlib.import_module(f"{__name__}.{name}")
    return missing_name_hook(__name__)(name)
