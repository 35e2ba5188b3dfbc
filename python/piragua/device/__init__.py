"""Places, the current device, and what each device has: streams, events and memory."""

# ruff: noqa: F401
# What is imported here is the public namespace.

from piragua._missing import make_callable, missing_name_hook
from piragua.device import cuda, xpu
from piragua.device.current import (
    Device,
    current_device,
    device_guard,
    get_default_device,
    get_device,
    set_default_device,
    set_device,
    start_on_chosen_device,
)
from piragua.device.generator import get_rng_state, manual_seed, set_rng_state
from piragua.device.memory import (
    empty_cache,
    max_memory_allocated,
    max_memory_reserved,
    memory_allocated,
    memory_reserved,
    reset_max_memory_allocated,
    reset_max_memory_reserved,
    reset_peak_memory_stats,
)
from piragua.device.places import (
    CPUPlace,
    CUDAPinnedPlace,
    CUDAPlace,
    CustomPlace,
    IPUPlace,
    Place,
    XPUPinnedPlace,
    XPUPlace,
    to_place,
)
from piragua.device.queries import (
    device_count,
    get_all_custom_device_type,
    get_all_device_type,
    get_available_custom_device,
    get_available_device,
    get_cudnn_version,
    get_device_capability,
    get_device_name,
    get_device_properties,
    is_available,
    is_bf16_supported,
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_ipu,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
)
from piragua.device.streams import Event, Stream, current_stream, set_stream, stream_guard, synchronize

device = device_guard
manual_seed_all = manual_seed


def is_compiled_with_distribute() -> bool:
    return False


start_on_chosen_device()
make_callable(__name__, Device)
__getattr__ = missing_name_hook(__name__)
