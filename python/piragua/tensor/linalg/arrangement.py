"""Transposes and diagonals."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from piragua import _C_ops
from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.tensor._arguments import become
from piragua.tensor._calling_forms import INTEGERS, takes_loose_sizes

__all__ = ["diagonal", "matrix_transpose", "permute", "t", "t_", "trace", "transpose", "transpose_"]


def _swap_axes(x: Tensor, dim0: int, dim1: int, name: str | None = None) -> Tensor:
    perm = list(range(x.ndim))
    if not (-x.ndim <= dim0 < x.ndim and -x.ndim <= dim1 < x.ndim):
        raise IndexError(f"transpose: axes {dim0} and {dim1} must both be in range for the shape {x.shape}")
    perm[dim0], perm[dim1] = perm[dim1], perm[dim0]
    return _C_ops.transpose(x, perm)


def _or_two_axes(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @functools.wraps(function)
    def choosing(*args: Any, **kwargs: Any) -> Tensor:
        if "dim1" in kwargs or (len(args) > 2 and isinstance(args[1], INTEGERS) and isinstance(args[2], INTEGERS)):
            return _swap_axes(*args, **kwargs)
        return function(*args, **kwargs)

    return choosing


@aliases(input="x", axis0="dim0", axis1="dim1")
@_or_two_axes
def transpose(x: Tensor, perm: Sequence[int], name: str | None = None) -> Tensor:
    """Axis i of the result is axis `perm[i]` of `x`. `transpose(x, dim0, dim1)` swaps two axes."""
    return _C_ops.transpose(x, perm)


def transpose_(x: Tensor, perm: Sequence[int], name: str | None = None) -> Tensor:
    """Gives `x` itself another order of axes."""
    return become(x, _C_ops.transpose(x, perm))


@takes_loose_sizes
def permute(input: Tensor, dims: Sequence[int]) -> Tensor:
    """`transpose`, whose axes may also be given one by one."""
    return _C_ops.transpose(input, dims)


def matrix_transpose(x: Tensor, name: str | None = None) -> Tensor:
    """Swaps the last two axes."""
    if x.ndim < 2:
        raise ValueError(f"matrix_transpose takes at least 2 axes, but the shape is {x.shape}")
    return _swap_axes(x, -2, -1)


def t(input: Tensor, name: str | None = None) -> Tensor:
    """The transpose of a matrix. A vector or a 0-d tensor stays as it is."""
    if input.ndim > 2:
        raise ValueError(f"t takes at most 2 axes, but the shape is {input.shape}; use transpose")
    return _C_ops.transpose(input, (1, 0)) if input.ndim == 2 else input


def t_(input: Tensor, name: str | None = None) -> Tensor:
    """Makes a matrix its own transpose."""
    return input if input.ndim < 2 else become(input, t(input))


@aliases(input="x", dim1="axis1", dim2="axis2")
def diagonal(x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None) -> Tensor:
    """A view whose last axis replaces the two given. A positive `offset` moves along `axis2`."""
    return _C_ops.diagonal(x, offset, axis1, axis2)


@aliases(input="x")
def trace(x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None) -> Tensor:
    """The sum of what `diagonal` selects."""
    return _C_ops.trace(x, offset, axis1, axis2)
