"""Clipping the gradients that eager parameters hold."""

import math
from collections.abc import Iterable
from typing import Any

from piragua import tensor
from piragua._core import Tensor
from piragua.autograd.grad_mode import no_grad
from piragua.framework.mode import follows_eager_rules
from piragua.tensor import linalg


def _with_gradients(function: str, parameters: Any) -> list[Any]:
    if not follows_eager_rules():
        raise RuntimeError(f"{function} works in eager mode only; in a program, give the optimizer a grad_clip")
    return [each for each in ([parameters] if isinstance(parameters, Tensor) else parameters) if each.grad is not None]


def clip_grad_norm_(
    parameters: Iterable[Tensor] | Tensor, max_norm: float, norm_type: float = 2.0, error_if_nonfinite: bool = False
) -> Any:
    """Scales the gradients so that together they have a norm of at most `max_norm`, and returns the norm before."""
    if norm_type not in (0, 1, 2, math.inf):
        raise ValueError(f"clip_grad_norm_: norm_type must be 0, 1, 2 or infinity, not {norm_type}")
    clipped = _with_gradients("clip_grad_norm_", parameters)
    if not clipped:
        return tensor.to_tensor(0.0)
    with no_grad():
        norms = tensor.stack([linalg.vector_norm(each.grad, norm_type) for each in clipped])
        total = linalg.vector_norm(norms, norm_type)
        if error_if_nonfinite and not math.isfinite(float(total)):
            raise RuntimeError(f"the gradients cannot be clipped, since their norm is {float(total)}")
        factor = tensor.clip(float(max_norm) / (total + 1e-6), max=1.0)
        for each in clipped:
            each.grad = each.grad * factor
    return total


def clip_grad_value_(parameters: Iterable[Tensor] | Tensor, clip_value: float) -> None:
    """Confines each element of the gradients to [-clip_value, clip_value]."""
    with no_grad():
        for each in _with_gradients("clip_grad_value_", parameters):
            each.grad = tensor.clip(each.grad, -float(clip_value), float(clip_value))
