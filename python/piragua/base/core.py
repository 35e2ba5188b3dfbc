"""What programs take from Paddle's compiled core."""

from types import SimpleNamespace

from piragua._core import DataType, Scope, Size, Tensor
from piragua._missing import missing_name_hook
from piragua.device import (
    CPUPlace,
    CUDAPinnedPlace,
    CUDAPlace,
    CustomPlace,
    Place,
    XPUPlace,
    device_count,
    get_all_custom_device_type,
    get_all_device_type,
    get_available_custom_device,
    get_available_device,
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_ipu,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
)
from piragua.framework.dtype import VarDesc

eager = SimpleNamespace(Tensor=Tensor)

__all__ = [
    "CPUPlace",
    "CUDAPinnedPlace",
    "CUDAPlace",
    "CustomPlace",
    "DataType",
    "Place",
    "Scope",
    "Size",
    "VarDesc",
    "XPUPlace",
    "eager",
    "get_all_custom_device_type",
    "get_all_device_type",
    "get_available_custom_device",
    "get_available_device",
    "is_compiled_with_cinn",
    "is_compiled_with_cuda",
    "is_compiled_with_custom_device",
    "is_compiled_with_ipu",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
]
__getattr__ = missing_name_hook(__name__)


def get_cuda_device_count() -> int:
    return device_count("gpu")


def get_xpu_device_count() -> int:
    return device_count("xpu")


def get_custom_device_count(device_type: str) -> int:
    return device_count(device_type)


def set_prim_eager_enabled(value: bool) -> None:
    """Paddle needs this for higher derivatives. Here every gradient is made of ordinary ops, whatever is set."""
