"""Random tensors. A `seed` other than 0 fixes the numbers and leaves the global generator alone."""

from typing import Any

from piragua import _C_ops
from piragua._core import DataType
from piragua._typing import DTypeLike, Number, ShapeLike, Tensor
from piragua.tensor._arguments import deliver, deliver_new, dtype_or_default

__all__ = ["bernoulli", "normal", "normal_", "rand", "randint", "randn", "standard_normal", "uniform", "uniform_"]


def uniform(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    min: float = 0,
    max: float = 1.0,
    seed: int = 0,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    """Uniform in [min, max)."""
    result = _C_ops.uniform(shape, dtype_or_default(dtype), min, max, seed or None)
    return deliver_new(result, out, device, requires_grad)


def uniform_(x: Tensor, min: float = 0, max: float = 1.0, seed: int = 0, name: str | None = None) -> Tensor:
    """Fills `x` uniformly from [min, max)."""
    return deliver(_C_ops.uniform(_C_ops.shape64(x), x.dtype, min, max, seed or None), x)


def rand(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Uniform in [0, 1)."""
    return deliver_new(_C_ops.uniform(shape, dtype_or_default(dtype), 0.0, 1.0), out, device, requires_grad, pin_memory)


def gaussian(
    shape: ShapeLike,
    mean: Number = 0.0,
    std: float = 1.0,
    seed: int = 0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    """Normally distributed."""
    result = _C_ops.gaussian(shape, mean, std, dtype_or_default(dtype), seed or None)
    return deliver_new(result, out, device, requires_grad)


def standard_normal(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    """Normal, with mean 0 and variance 1."""
    return deliver_new(_C_ops.gaussian(shape, 0.0, 1.0, dtype_or_default(dtype)), out, device, requires_grad)


def randn(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Normal, with mean 0 and variance 1."""
    return deliver_new(
        _C_ops.gaussian(shape, 0.0, 1.0, dtype_or_default(dtype)), out, device, requires_grad, pin_memory
    )


def normal(
    mean: Number | Tensor = 0.0,
    std: float | Tensor = 1.0,
    shape: ShapeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Normally distributed. If `mean` or `std` is a tensor, the two give the shape by broadcasting."""
    if isinstance(mean, Tensor) or isinstance(std, Tensor):
        if shape is not None:
            raise ValueError("normal takes no shape when mean or std is a tensor")
        both = _C_ops.add(mean, std)
        return deliver(_C_ops.gaussian(_C_ops.shape64(both), 0.0, 1.0, both.dtype) * std + mean, out)
    if shape is None:
        raise ValueError("normal needs a shape when mean and std are numbers")
    dtype = DataType.COMPLEX64 if isinstance(mean, complex) else None
    return gaussian(shape, mean, std, dtype=dtype, out=out)


def normal_(x: Tensor, mean: Number = 0.0, std: float = 1.0, name: str | None = None) -> Tensor:
    """Fills `x` from a normal distribution."""
    return deliver(_C_ops.gaussian(_C_ops.shape64(x), mean, std, x.dtype), x)


def randint(
    low: int = 0,
    high: int | None = None,
    shape: ShapeLike = (1,),
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Integers from [low, high), all equally likely; a single bound is the upper one."""
    if high is None:
        low, high = 0, low
    if low >= high:
        raise ValueError(f"randint needs low < high, but they are {low} and {high}")
    return _C_ops.randint(low, high, shape, DataType.INT64 if dtype is None else dtype)


def bernoulli(x: Tensor, p: float | None = None, name: str | None = None) -> Tensor:
    """Ones with the probabilities in `x`, or with `p` throughout, and zeros otherwise."""
    return _C_ops.bernoulli(x if p is None else _C_ops.full_like(x, p))
