"""Blocks in which ops choose their own precision."""

import contextlib
import threading
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from piragua import _core
from piragua.amp.amp_lists import HALVES
from piragua.amp.policy import INERT_ON_CPU, Policy, is_building_by_hand, make_policy, takes_effect
from piragua.framework.dtype import dtype_name


class _Latest(threading.local):
    """The dtype of the last block that took effect. A scaler is used after the block has ended."""

    dtype: str | None = None


latest = _Latest()


def half_name(dtype: Any) -> str:
    name = dtype.lower() if isinstance(dtype, str) else dtype_name(_core.to_dtype(dtype))
    if name not in HALVES:
        raise ValueError(f"dtype must be 'float16' or 'bfloat16', not {dtype!r}")
    return name


def _names(listed: Iterable[str] | None, argument: str) -> frozenset[str]:
    names = frozenset(listed or ())
    if isinstance(listed, str) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"{argument} must be a list or set of the names of ops, not {listed!r}")
    return names


@contextlib.contextmanager
def casting_by(policy: Policy | None) -> Iterator[None]:
    previous = _core.auto_cast_state()
    _core.set_auto_cast_state(policy)
    try:
        yield
    finally:
        _core.set_auto_cast_state(previous)


@contextlib.contextmanager
def auto_cast(
    enable: bool = True,
    custom_white_list: Iterable[str] | None = None,
    custom_black_list: Iterable[str] | None = None,
    level: str = "O1",
    dtype: Any = "float16",
    use_promote: bool = True,
) -> Iterator[None]:
    """On this thread, ops of the white list run in `dtype`, and those of the black list in float32.

    The others follow their widest operand; at level "OD" they run in float32, and at "O2" without `use_promote` in
    `dtype`. "O2" has a shorter black list than "O1", and "O0" casts nothing.
    """
    level = level.upper()
    if level not in ("O0", "OD", "O1", "O2"):
        raise ValueError(f"level must be O0, OD, O1 or O2, not {level!r}")
    policy = None
    if enable and level != "O0":
        white, black = _names(custom_white_list, "custom_white_list"), _names(custom_black_list, "custom_black_list")
        policy = make_policy(level, half_name(dtype), white, black, bool(use_promote), is_building_by_hand())
        if takes_effect():
            latest.dtype = half_name(dtype)
        else:
            warnings.warn(f"auto_cast {INERT_ON_CPU}", stacklevel=3)
            policy = None
    with casting_by(policy):
        yield


amp_guard = auto_cast


def autocast(device_type: str | None, dtype: Any = "float16", enabled: bool = True, cache_enabled: bool = True) -> Any:
    """PyTorch's spelling of `auto_cast`. As in Paddle it applies to the current device, and no cast is cached."""
    return auto_cast(enabled, dtype=dtype)


def is_autocast_enabled(device_type: Any = None) -> bool:
    """Whether this thread's ops are being cast. As in Paddle, the answer is for the current device."""
    return _core.auto_cast_state() is not None


def get_autocast_dtype(device_type: Any = None) -> str:
    """The dtype that ops are being cast to; if they are not, the default one."""
    policy = _core.auto_cast_state()
    return "float16" if policy is None else dtype_name(policy.half)
