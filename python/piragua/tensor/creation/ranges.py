"""Evenly spaced numbers, and grids of them."""

import math
from typing import Any

import numpy as np

from piragua import _C_ops, _core
from piragua._core import DataType
from piragua._keywords import aliases
from piragua._typing import DTypeLike, Number, Tensor
from piragua.framework.dtype import FLOAT_TYPES
from piragua.tensor._arguments import create, dtype_or_default

__all__ = ["arange", "linspace", "logspace", "meshgrid", "range"]


def _is_fractional(number: Any) -> bool:
    return number.dtype in FLOAT_TYPES if isinstance(number, Tensor) else isinstance(number, float | np.floating)


def _check_bounds(start: float, end: float, step: float) -> None:
    if step == 0:
        raise ValueError("arange: the step must not be zero in the result's dtype")
    if not all(math.isfinite(number) for number in (start, end, step)):
        raise ValueError(f"arange: start, end and step must be finite, but they are {start}, {end} and {step}")


def _range_length(start: float, end: float, step: float, dtype: DataType) -> int:
    _check_bounds(start, end, step)
    if isinstance(step, int):
        return max(-int((start - end) // step), 0)
    # Rounding decides whether the last step reaches the end, so fractions are counted in the result's precision.
    if dtype is not DataType.FLOAT64 and any(bound % 1 for bound in (start, end, step)):
        with np.errstate(all="ignore"):
            count = float((np.float32(end) - np.float32(start)) / np.float32(step))
        if math.isfinite(count):
            return max(math.ceil(count), 0)
    return max(math.ceil((end - start) / step), 0)


def arange(
    start: float | Tensor = 0,
    end: float | Tensor | None = None,
    step: float | Tensor = 1,
    dtype: DTypeLike | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    name: str | None = None,
) -> Tensor:
    """The numbers from `start` up to but not including `end`; a single bound is the end."""
    bounds: list[Any] = [0, start, step] if end is None else [start, end, step]
    if dtype is None:
        dtype = _core.default_dtype() if any(_is_fractional(bound) for bound in bounds) else DataType.INT64
    length = None
    if not any(isinstance(bound, _core.Value) for bound in bounds):
        read = float if _core.to_dtype(dtype) in FLOAT_TYPES else int
        bounds = [read(bound) for bound in bounds]
        length = _range_length(bounds[0], bounds[1], bounds[2], _core.to_dtype(dtype))
    return create(_C_ops.arange, (*bounds, dtype, length), out, device, requires_grad, pin_memory)


@aliases(end="stop", steps="num")
def linspace(
    start: Number | Tensor,
    stop: Number | Tensor,
    num: int | Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    """`num` evenly spaced numbers, both ends included."""
    return create(_C_ops.linspace, (start, stop, num, dtype_or_default(dtype)), out, device, requires_grad)


def range(
    start: float | Tensor = 0,
    end: float | Tensor | None = None,
    step: float | Tensor = 1,
    dtype: DTypeLike | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    """As `arange`, but the end is included, and the result has the default float dtype."""
    bounds: list[Any] = [0, start, step] if end is None else [start, end, step]
    dtype = _core.to_dtype(dtype_or_default(dtype))
    # Whether the end is reached depends on rounding, so the steps are counted in the result's precision.
    counted_in = "float32" if dtype is DataType.FLOAT32 else "float64"
    if any(isinstance(bound, _core.Value) for bound in bounds):
        first, last, stride = (_C_ops.full((), bound, counted_in) for bound in bounds)
        length = _C_ops.cast(_C_ops.floor((last - first) / stride), DataType.INT64) + 1
    else:
        read = float if dtype in FLOAT_TYPES else int
        bounds = [read(bound) for bound in bounds]
        _check_bounds(*bounds)
        first, last, stride = np.array(bounds, counted_in)
        if (last - first) * stride < 0:
            raise RuntimeError(f"range: steps of {stride} lead away from {last}, starting at {first}")
        length = math.floor((last - first) / stride) + 1
    return create(_C_ops.arange, (*bounds, dtype, length), out, device, requires_grad)


def logspace(
    start: float | Tensor,
    stop: float | Tensor,
    num: int | Tensor,
    base: float | Tensor = 10.0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """`base` to the powers `linspace(start, stop, num)`."""
    return _C_ops.logspace(start, stop, num, base, dtype_or_default(dtype))


def meshgrid(*args: Any, name: str | None = None, indexing: str | None = None) -> list[Tensor]:
    """Each 1-d tensor, repeated along the axes of the others. "xy" indexing swaps the first two axes."""
    if indexing not in (None, "ij", "xy"):
        raise ValueError(f"meshgrid: indexing must be 'ij' or 'xy', not {indexing!r}")
    lines = list(args[0] if len(args) == 1 and isinstance(args[0], list | tuple) else args)
    if indexing != "xy":
        return _C_ops.meshgrid(lines)
    grids = _C_ops.meshgrid(lines[1::-1] + lines[2:])
    return grids[1::-1] + grids[2:]
