"""Random tensors. A `seed` other than 0 fixes the numbers and leaves the global generator alone."""

from typing import Any

import numpy as np

from piragua import _C_ops
from piragua._core import DataType
from piragua._keywords import aliases
from piragua._typing import DTypeLike, Number, ShapeLike, Tensor
from piragua.device.current import follows_operands
from piragua.framework.dtype import numpy_dtype
from piragua.framework.random import Generator
from piragua.tensor._arguments import create, deliver, dtype_or_default
from piragua.tensor._calling_forms import takes_loose_shape
from piragua.tensor._elementwise import overwrite, takes_input

__all__ = [
    "bernoulli",
    "bernoulli_",
    "binomial",
    "exponential_",
    "log_normal",
    "log_normal_",
    "multinomial",
    "normal",
    "normal_",
    "poisson",
    "rand",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "random_",
    "randperm",
    "standard_gamma",
    "standard_normal",
    "uniform",
    "uniform_",
]

_DIGITS = {DataType.BOOL: 1, DataType.BFLOAT16: 8, DataType.FLOAT16: 11, DataType.FLOAT32: 24, DataType.FLOAT64: 53}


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
    return create(_C_ops.uniform, (shape, dtype_or_default(dtype), min, max, seed or None), out, device, requires_grad)


@aliases(**{"from": "min", "to": "max"})
@follows_operands
def uniform_(x: Tensor, min: float = 0, max: float = 1.0, seed: int = 0, name: str | None = None) -> Tensor:
    """Fills `x` uniformly from [min, max)."""
    return deliver(_C_ops.uniform(_C_ops.shape64(x), x.dtype, min, max, seed or None), x)


@takes_loose_shape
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
    return create(_C_ops.uniform, (shape, dtype_or_default(dtype), 0.0, 1.0), out, device, requires_grad, pin_memory)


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
    return create(
        _C_ops.gaussian, (shape, mean, std, dtype_or_default(dtype), seed or None), out, device, requires_grad
    )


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
    return create(_C_ops.gaussian, (shape, 0.0, 1.0, dtype_or_default(dtype)), out, device, requires_grad)


@takes_loose_shape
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
    return create(_C_ops.gaussian, (shape, 0.0, 1.0, dtype_or_default(dtype)), out, device, requires_grad, pin_memory)


@aliases(size="shape")
@follows_operands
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


@follows_operands
def gaussian_(x: Tensor, mean: Number = 0.0, std: float = 1.0, seed: int = 0, name: str | None = None) -> Tensor:
    """Fills `x` from a normal distribution."""
    return deliver(_C_ops.gaussian(_C_ops.shape64(x), mean, std, x.dtype, seed or None), x)


def normal_(x: Tensor, mean: Number = 0.0, std: float = 1.0, name: str | None = None) -> Tensor:
    """Fills `x` from a normal distribution."""
    return gaussian_(x, mean, std)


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


@follows_operands
def bernoulli_(x: Tensor, p: float | Tensor = 0.5, name: str | None = None) -> Tensor:
    """Fills `x` with ones, each with the probability `p`, and zeros. Beyond [0, 1], `p` acts as the nearer end."""
    levels = uniform(_C_ops.shape64(x), DataType.FLOAT64 if x.dtype == DataType.FLOAT64 else DataType.FLOAT32)
    return overwrite(x, _C_ops.cast(_C_ops.less_than(levels, p), x.dtype))


@follows_operands
def rand_like(
    input: Tensor,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    """`rand` in the shape of `input`, and by default in its dtype."""
    dtype = input.dtype if dtype is None else dtype
    return uniform(_C_ops.shape64(input), dtype, device=device, requires_grad=requires_grad)


@takes_input
@follows_operands
def randn_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    """`randn` in the shape of `x`, and by default in its dtype."""
    dtype = x.dtype if dtype is None else dtype
    return standard_normal(_C_ops.shape64(x), dtype, device=device, requires_grad=requires_grad)


@follows_operands
def randint_like(
    x: Tensor, low: int = 0, high: int | None = None, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """`randint` in the shape of `x`, cast to `dtype`, which by default is that of `x`."""
    return _C_ops.cast(randint(low, high, _C_ops.shape64(x)), x.dtype if dtype is None else dtype)


def random_(x: Tensor, from_: int = 0, to: int | None = None, *, generator: Generator | None = None) -> Tensor:
    """Fills `x` with integers from [from_, to). A single bound is the upper one; with none, the dtype gives it."""
    if not isinstance(generator, Generator | None):
        raise NotImplementedError("random_ draws from the global generator only")
    if to is None and from_ == 0:
        to = 2 ** _DIGITS[x.dtype] if x.dtype in _DIGITS else int(np.iinfo(numpy_dtype(x.dtype)).max)
    return deliver(randint_like(x, from_, to), x)


def randperm(
    n: int,
    dtype: DTypeLike = "int64",
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """The numbers from 0 to n - 1, shuffled."""
    return create(_C_ops.randperm, (n, dtype), out, device, requires_grad, pin_memory)


@takes_input
def multinomial(
    x: Tensor, num_samples: int = 1, replacement: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Positions on the last axis, drawn in proportion to the weights in `x`, as int64."""
    return deliver(_C_ops.multinomial(x, num_samples, replacement), out)


def poisson(x: Tensor, name: str | None = None) -> Tensor:
    """Counts of events at the rates in `x`, in its dtype."""
    return _C_ops.poisson(x)


def binomial(count: Tensor, prob: Tensor, name: str | None = None) -> Tensor:
    """How many of `count` trials succeed, each with the probability `prob`, as int64."""
    return _C_ops.binomial(count, prob)


def standard_gamma(x: Tensor, name: str | None = None) -> Tensor:
    """From gamma distributions of scale 1, with the shape parameters in `x`."""
    return _C_ops.standard_gamma(x)


def log_normal(
    mean: float | Tensor = 1.0, std: float | Tensor = 2.0, shape: ShapeLike | None = None, name: str | None = None
) -> Tensor:
    """The exponential of `normal`."""
    return _C_ops.exp(normal(mean, std, shape))


@follows_operands
def log_normal_(x: Tensor, mean: float = 1.0, std: float = 2.0, name: str | None = None) -> Tensor:
    """Fills `x` with the exponentials of normal numbers."""
    return deliver(_C_ops.exp(gaussian(_C_ops.shape64(x), mean, std, dtype=x.dtype)), x)


@aliases(lambd="lam")
def exponential_(x: Tensor, lam: float = 1.0, name: str | None = None) -> Tensor:
    """Fills `x` from the exponential distribution of rate `lam`."""
    return _C_ops.exponential_(x, lam)
