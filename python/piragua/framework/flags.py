"""Paddle's global flags."""

import os
from collections.abc import Sequence
from typing import Any

from piragua.framework.tracing import current_trace

# These tune Paddle's allocator, kernels and messages. They can be set and read back, and change no result.
_TUNING: dict[str, Any] = {
    "FLAGS_allocator_strategy": "auto_growth",
    "FLAGS_benchmark": False,
    "FLAGS_call_stack_level": 1,
    "FLAGS_conv_workspace_size_limit": 512,
    "FLAGS_cpu_deterministic": False,
    "FLAGS_cudnn_batchnorm_spatial_persistent": False,
    "FLAGS_cudnn_deterministic": False,
    "FLAGS_cudnn_exhaustive_search": False,
    "FLAGS_eager_delete_tensor_gb": 0.0,
    "FLAGS_embedding_deterministic": 0,
    "FLAGS_fast_eager_deletion_mode": True,
    "FLAGS_fraction_of_cpu_memory_to_use": 1.0,
    "FLAGS_fraction_of_gpu_memory_to_use": 0.92,
    "FLAGS_gpu_memory_limit_mb": 0,
    "FLAGS_initial_cpu_memory_in_mb": 500,
    "FLAGS_max_inplace_grad_add": 0,
    "FLAGS_memory_fraction_of_eager_deletion": 1.0,
    "FLAGS_paddle_num_threads": 1,
    "FLAGS_sort_sum_gradient": False,
    "FLAGS_use_autotune": False,
    "FLAGS_use_mkldnn": False,
    "FLAGS_use_onednn": False,
    "FLAGS_use_system_allocator": False,
}
# These would change what a program does, and have one value here.
_FIXED: dict[str, Any] = {"FLAGS_check_nan_inf": False, "FLAGS_enable_pir_api": True, "FLAGS_use_stride_kernel": True}
# These are Piragua's own, and start from the environment variable of their name.
_OWN: dict[str, Any] = {
    name: os.environ.get(name, "").strip().lower() in ("1", "true") for name in ["FLAGS_enable_cpu_amp"]
}


def _value_of(name: str) -> Any:
    for table in (_OWN, _TUNING, _FIXED):
        if name in table:
            if (trace := current_trace()) is not None:
                trace.watcher.watch(table)
            return table[name]
    raise ValueError(f"Piragua has no flag {name!r}")


def get_flags(flags: str | Sequence[str]) -> dict[str, Any]:
    """The values of one flag or several, by name."""
    if not isinstance(flags, str | list | tuple):
        raise TypeError(f"get_flags takes a name or a list of names, not {type(flags).__name__}")
    return {name: _value_of(name) for name in ([flags] if isinstance(flags, str) else flags)}


def set_flags(flags: dict[str, Any]) -> None:
    """Sets all of these flags, or none."""
    if not isinstance(flags, dict):
        raise TypeError(f"set_flags takes a dict, not {type(flags).__name__}")
    for name, value in flags.items():
        if _value_of(name) != value and name in _FIXED:
            raise NotImplementedError(f"{name} is always {_FIXED[name]} in Piragua")
        if name in _OWN and value not in (True, False):
            raise TypeError(f"{name} is True or False, not {value!r}")
    for table in (_OWN, _TUNING):
        table.update({name: value for name, value in flags.items() if name in table})


def disable_signal_handler() -> None:
    """Asks for what is always so: Piragua installs no signal handlers."""
