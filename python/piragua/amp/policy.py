"""What the core needs to know to cast the operands of each op."""

import functools
from typing import NamedTuple

from piragua._core import DataType, current_device, to_dtype
from piragua.amp.amp_lists import black_list, ops_named, white_list
from piragua.framework import mode
from piragua.framework.flags import get_flags

CPU_FLAG = "FLAGS_enable_cpu_amp"
INERT_ON_CPU = f"has no effect on the CPU, as in Paddle; set_flags({{'{CPU_FLAG}': True}}) gives it one"


class Policy(NamedTuple):
    """The core reads these by position."""

    half: DataType
    lowered: frozenset[str]
    raised: frozenset[str]
    # What the ops in neither set run in. None is the widest dtype among their operands.
    others: DataType | None
    # Of these only the first operand is cast.
    norms: frozenset[str] = frozenset({"batch_norm", "layer_norm"})


def is_enabled_on_cpu() -> bool:
    return bool(get_flags(CPU_FLAG)[CPU_FLAG])


def is_building_by_hand() -> bool:
    """A traced function must compute what it does in eager mode, so it follows eager mode's rules."""
    return not mode.follows_eager_rules()


def takes_effect() -> bool:
    return is_building_by_hand() or current_device() is not None or is_enabled_on_cpu()


@functools.lru_cache(maxsize=64)
def make_policy(
    level: str, dtype: str, white: frozenset[str], black: frozenset[str], promotes: bool, is_static: bool
) -> Policy:
    if both := white & black:
        raise ValueError(f"{sorted(both)} must not be in both custom_white_list and custom_black_list")
    lowered = (ops_named(white_list()[dtype][level]) | ops_named(white)) - ops_named(black)
    raised = ops_named(black_list()[dtype][level]) | ops_named(black)
    # In Paddle's programs a linear layer is a product and a sum, and each has a precision of its own.
    if is_static or "matmul" not in lowered:
        lowered -= {"linear"}
    half = to_dtype(dtype)
    others = DataType.FLOAT32 if level == "OD" else half if level == "O2" and not promotes else None
    return Policy(half, lowered, raised, others)
