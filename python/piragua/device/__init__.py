"""Places, the current device, and what each device has: streams, events and memory."""

# ruff: noqa: F401, I001
# What is imported here is the public namespace. `a as a` tells type checkers so.

from piragua._missing import make_callable, missing_name_hook
from piragua.device import cuda, xpu
from piragua.device.current import (
    Device as Device,
    current_device as current_device,
    device_guard as device_guard,
    get_default_device as get_default_device,
    get_device as get_device,
    set_default_device as set_default_device,
    set_device as set_device,
    start_on_chosen_device,
)
from piragua.device.generator import (
    get_rng_state as get_rng_state,
    manual_seed as manual_seed,
    set_rng_state as set_rng_state,
)
from piragua.device.memory import (
    empty_cache as empty_cache,
    max_memory_allocated as max_memory_allocated,
    max_memory_reserved as max_memory_reserved,
    memory_allocated as memory_allocated,
    memory_reserved as memory_reserved,
    reset_max_memory_allocated as reset_max_memory_allocated,
    reset_max_memory_reserved as reset_max_memory_reserved,
    reset_peak_memory_stats as reset_peak_memory_stats,
)
from piragua.device.places import (
    CPUPlace as CPUPlace,
    CUDAPinnedPlace as CUDAPinnedPlace,
    CUDAPlace as CUDAPlace,
    CustomPlace as CustomPlace,
    IPUPlace as IPUPlace,
    Place as Place,
    XPUPinnedPlace as XPUPinnedPlace,
    XPUPlace as XPUPlace,
    to_place as to_place,
)
from piragua.device.queries import (
    device_count as device_count,
    get_all_custom_device_type as get_all_custom_device_type,
    get_all_device_type as get_all_device_type,
    get_available_custom_device as get_available_custom_device,
    get_available_device as get_available_device,
    get_cudnn_version as get_cudnn_version,
    get_device_capability as get_device_capability,
    get_device_name as get_device_name,
    get_device_properties as get_device_properties,
    is_available as is_available,
    is_bf16_supported as is_bf16_supported,
    is_compiled_with_cinn as is_compiled_with_cinn,
    is_compiled_with_cuda as is_compiled_with_cuda,
    is_compiled_with_custom_device as is_compiled_with_custom_device,
    is_compiled_with_ipu as is_compiled_with_ipu,
    is_compiled_with_rocm as is_compiled_with_rocm,
    is_compiled_with_xpu as is_compiled_with_xpu,
)
from piragua.device.streams import (
    Event as Event,
    Stream as Stream,
    current_stream as current_stream,
    set_stream as set_stream,
    stream_guard as stream_guard,
    synchronize as synchronize,
)

device = device_guard
manual_seed_all = manual_seed


def is_compiled_with_distribute() -> bool:
    """Every build has `distributed`. `distributed.is_available` tells whether there is an MPI for it."""
    return True


start_on_chosen_device()
make_callable(__name__, Device)
__getattr__ = missing_name_hook(__name__)
