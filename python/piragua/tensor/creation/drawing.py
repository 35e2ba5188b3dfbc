"""Filling a tensor with draws that Paddle files under creation."""

import math

from piragua import _C_ops
from piragua._typing import Tensor
from piragua.device.current import follows_operands
from piragua.tensor._arguments import deliver
from piragua.tensor.manipulation._checks import values_for

__all__ = ["cauchy_", "geometric_"]


def _uniform_like(x: Tensor) -> Tensor:
    return _C_ops.uniform(_C_ops.shape64(x), x.dtype, 0.0, 1.0)


@follows_operands
def cauchy_(x: Tensor, loc: float = 0, scale: float = 1, name: str | None = None) -> Tensor:
    """Fills `x` from the Cauchy distribution whose quartiles are `loc - scale` and `loc + scale`."""
    return deliver(_C_ops.tan((_uniform_like(x) - 0.5) * math.pi) * scale + loc, x)


@follows_operands
def geometric_(x: Tensor, probs: float | Tensor, name: str | None = None) -> Tensor:
    """Fills `x` with waiting times. As in Paddle they are not rounded: their ceilings count trials up to a success."""
    chances = _C_ops.cast(values_for(x, probs), x.dtype)
    return deliver(_C_ops.log1p(-_uniform_like(x)) / _C_ops.log1p(-chances), x)
