"""Mixed precision. As in Paddle, eager code on the CPU stays in float32; `FLAGS_enable_cpu_amp` changes that."""

from typing import Any

from piragua._missing import missing_name_hook
from piragua.amp import debugging
from piragua.amp.amp_lists import black_list, white_list
from piragua.amp.auto_cast import amp_guard, auto_cast, autocast, get_autocast_dtype, is_autocast_enabled
from piragua.amp.decoration import amp_decorate, decorate
from piragua.amp.grad_scaler import AmpScaler, GradScaler
from piragua.amp.policy import is_enabled_on_cpu
from piragua.device import to_place

__all__ = [
    "AmpScaler",
    "GradScaler",
    "amp_decorate",
    "amp_guard",
    "auto_cast",
    "autocast",
    "black_list",
    "debugging",
    "decorate",
    "get_autocast_cpu_dtype",
    "get_autocast_dtype",
    "get_autocast_gpu_dtype",
    "is_autocast_enabled",
    "is_bfloat16_supported",
    "is_float16_supported",
    "white_list",
]
__getattr__ = missing_name_hook(__name__)

get_autocast_cpu_dtype = get_autocast_gpu_dtype = get_autocast_dtype


def is_float16_supported(device: Any = None) -> bool:
    """Whether `auto_cast` to float16 takes effect in eager mode."""
    return not to_place(device).is_cpu_place() or is_enabled_on_cpu()


def is_bfloat16_supported(device: Any = None) -> bool:
    to_place(device)
    return True
