"""Running totals and differences along an axis. Where the axis may be None, that flattens the tensor."""

from piragua import _C_ops, _core
from piragua._core import DataType
from piragua._typing import DTypeLike, Tensor
from piragua.tensor._arguments import deliver
from piragua.tensor._axes import takes_input_and_dim
from piragua.tensor._elementwise import retype, takes_input

__all__ = [
    "cummax",
    "cummin",
    "cumprod",
    "cumprod_",
    "cumsum",
    "cumsum_",
    "cumulative_trapezoid",
    "diff",
    "logcumsumexp",
    "trapezoid",
    "vander",
]

_NARROW_INTEGERS = (DataType.UINT8, DataType.INT8, DataType.INT16, DataType.INT32, DataType.BOOL)


def _converted(x: Tensor, dtype: DTypeLike | None) -> Tensor:
    return x if dtype is None or _core.to_dtype(dtype) == x.dtype else _C_ops.cast(x, dtype)


def _along(x: Tensor, axis: int | None) -> tuple[Tensor, int]:
    return (_C_ops.flatten(x, 0, -1), 0) if axis is None else (x, axis)


def _keeps_type(x: Tensor, axis: int | None, dtype: DTypeLike | None) -> bool:
    return (axis is not None or x.ndim == 1) and (dtype is None or _core.to_dtype(dtype) == x.dtype)


@takes_input_and_dim
def cumsum(
    x: Tensor,
    axis: int | Tensor | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The running sum, after a cast to `dtype`. By default bool and integers are summed as int64."""
    if dtype is None and x.dtype in _NARROW_INTEGERS:
        dtype = DataType.INT64
    return deliver(_C_ops.cumsum(_converted(x, dtype), axis, axis is None), out)


def cumsum_(x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """`cumsum`, written into `x`, which by default keeps its dtype."""
    if _keeps_type(x, axis, dtype):
        return _C_ops.cumsum_(x, axis)
    return retype(x, _C_ops.cumsum(_converted(x, dtype), axis, axis is None))


@takes_input
def cumprod(
    x: Tensor,
    dim: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The running product, after a cast to `dtype`."""
    return deliver(_C_ops.cumprod(*_along(_converted(x, dtype), dim)), out)


def cumprod_(x: Tensor, dim: int | None = None, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """`cumprod`, written into `x`."""
    if _keeps_type(x, dim, dtype):
        return _C_ops.cumprod_(x, dim or 0)
    # The gradient reads the factors, so they must not be the ones that are overwritten.
    return retype(x, cumprod(_C_ops.assign(x), dim, dtype=dtype))


def cummax(
    x: Tensor, axis: int | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The largest element so far, and its last position, in `dtype`."""
    values, positions = _C_ops.cummax(*_along(x, axis), dtype)
    return values, positions


def cummin(
    x: Tensor, axis: int | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The smallest element so far, and its last position, in `dtype`."""
    values, positions = _C_ops.cummin(*_along(x, axis), dtype)
    return values, positions


def logcumsumexp(x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """log(cumsum(exp(x))), after a cast to `dtype`, without overflow."""
    return _C_ops.logcumsumexp(_converted(x, dtype), axis, axis is None)


@takes_input_and_dim
def diff(
    x: Tensor,
    n: int = 1,
    axis: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Each element less the one before it, `n` times over, after `prepend` and `append` are joined to `x`."""
    parts = [part for part in (prepend, x, append) if part is not None]
    return deliver(_C_ops.diff(x if len(parts) == 1 else _C_ops.concat(parts, axis), n, axis), out)


def trapezoid(
    y: Tensor, x: Tensor | None = None, dx: float | Tensor | None = None, axis: int = -1, name: str | None = None
) -> Tensor:
    """The integral of samples that are taken at `x`, or `dx` apart; by default they are 1 apart."""
    return _C_ops.trapezoid(y, x, dx, axis)


def cumulative_trapezoid(
    y: Tensor, x: Tensor | None = None, dx: float | Tensor | None = None, axis: int = -1, name: str | None = None
) -> Tensor:
    """`trapezoid` from the first sample up to each of the others."""
    return _C_ops.trapezoid(y, x, dx, axis, True)


def vander(x: Tensor, n: int | None = None, increasing: bool = False, name: str | None = None) -> Tensor:
    """A matrix whose columns are the first `n` powers of `x`, from the highest down unless `increasing`."""
    return _C_ops.vander(x, n, increasing)
