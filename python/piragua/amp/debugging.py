"""Finds NaNs and infinities."""

import enum
import functools
from collections.abc import Callable
from typing import Any

from piragua import tensor as ops
from piragua._core import DataType
from piragua._missing import missing_name_hook
from piragua._typing import Tensor
from piragua.amp.auto_cast import casting_by
from piragua.framework.mode import require_dynamic_mode
from piragua.utils.nest import flatten

__all__ = ["DebugMode", "check_layer_numerics", "check_numerics"]
__getattr__ = missing_name_hook(__name__)

_LARGEST_FLOAT16 = 65504.0


class DebugMode(enum.Enum):
    """What `check_numerics` prints. Only the first raises too."""

    CHECK_NAN_INF_AND_ABORT = 0
    CHECK_NAN_INF = 1
    CHECK_ALL_FOR_OVERFLOW = 2
    CHECK_ALL = 3


def check_numerics(
    tensor: Tensor, op_type: str, var_name: str, debug_mode: DebugMode = DebugMode.CHECK_NAN_INF_AND_ABORT
) -> tuple[Tensor, Tensor]:
    """The counts of NaNs, infinities and zeros; and the largest, least and mean element. The names label the report."""
    require_dynamic_mode("check_numerics")
    with casting_by(None):
        x = tensor.detach()
        counts = ops.stack([ops.isnan(x).sum(), ops.isinf(x).sum(), (x == 0).sum()])
        values = ops.stack([x.max(), x.min(), x.mean()]).astype(DataType.FLOAT32) if x.size else ops.zeros([3])
    (nans, infinities, zeros), (largest, least, mean) = counts.tolist(), values.tolist()
    report = (
        f"op={op_type}, tensor={var_name}, numel={x.size}, num_nan={nans}, num_inf={infinities}, num_zero={zeros}, "
        f"max={largest:e}, min={least:e}, mean={mean:e}"
    )
    if (nans or infinities) and debug_mode is DebugMode.CHECK_NAN_INF_AND_ABORT:
        raise RuntimeError(f"there are NaNs or infinities: {report}")
    overflows = debug_mode is DebugMode.CHECK_ALL_FOR_OVERFLOW and max(largest, -least) > _LARGEST_FLOAT16
    if nans or infinities or overflows or debug_mode is DebugMode.CHECK_ALL:
        print(f"[PRECISION] {report}")
    return counts, values


def check_layer_numerics(func: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a layer's `forward` raise if a float that it takes or gives is NaN or infinite."""

    def check(nest: Any, side: str) -> None:
        for position, item in enumerate(flatten(nest)):
            if isinstance(item, Tensor) and item.is_floating_point():
                check_numerics(item, func.__qualname__, f"{side} {position}")

    @functools.wraps(func)
    def checking(self: Any, *args: Any, **kwargs: Any) -> Any:
        check([args, kwargs], "input")
        result = func(self, *args, **kwargs)
        check(result, "output")
        return result

    return checking
