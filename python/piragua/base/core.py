"""What programs take from Paddle's compiled core."""

from piragua._core import DataType, Scope
from piragua._missing import missing_name_hook
from piragua.device import (
    CPUPlace,
    CUDAPlace,
    Place,
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_ipu,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
)

__all__ = [
    "CPUPlace",
    "CUDAPlace",
    "DataType",
    "Place",
    "Scope",
    "is_compiled_with_cinn",
    "is_compiled_with_cuda",
    "is_compiled_with_custom_device",
    "is_compiled_with_ipu",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
]
__getattr__ = missing_name_hook(__name__)
