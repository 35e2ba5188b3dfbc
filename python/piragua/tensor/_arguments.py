"""Arguments that many functions share."""

import functools
from collections.abc import Callable
from typing import Any

from piragua import _C_ops, _core
from piragua._typing import Axes, DTypeLike, Tensor
from piragua.device import to_place


def dtype_or_default(dtype: DTypeLike | None) -> DTypeLike:
    return _core.default_dtype() if dtype is None else dtype


def every_axis_if_none(axis: Axes | None) -> Axes:
    """To an op, an empty list means every axis."""
    return () if axis is None else axis


def takes_loose_sizes(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Lets `function(x, 2, 3)` stand for `function(x, [2, 3])`."""

    @functools.wraps(function)
    def gathering(*args: Any, **kwargs: Any) -> Tensor:
        if len(args) > 2 and not isinstance(args[-1], str | None):
            return function(args[0], args[1:], **kwargs)
        return function(*args, **kwargs)

    return gathering


def deliver(result: Tensor, out: Tensor | None) -> Tensor:
    """The result itself, or `out` after the result is written into it."""
    return result if out is None else _C_ops.assign_out_(result, out)


def deliver_new(
    result: Tensor, out: Tensor | None, device: Any, requires_grad: bool, pin_memory: bool = False
) -> Tensor:
    """`deliver` for the functions that create tensors."""
    if device is not None:
        to_place(device)
    if pin_memory:
        raise RuntimeError("pin_memory needs a GPU, and this build of Piragua runs on the CPU only")
    result = deliver(result, out)
    if requires_grad:
        result.stop_gradient = False
    return result
