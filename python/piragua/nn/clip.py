"""Limits on gradients, for an optimizer's `grad_clip`. A parameter whose `need_clip` is False is left alone."""

from collections.abc import Iterable
from typing import Any

from piragua import _C_ops, tensor
from piragua._core import Tensor
from piragua.autograd.grad_mode import no_grad
from piragua.framework.dtype import HALF_TYPES

__all__ = ["ClipGradByGlobalNorm", "ClipGradByNorm", "ClipGradByValue"]

Pairs = list[tuple[Any, Any]]


def _is_clipped(parameter: Any) -> bool:
    return getattr(parameter, "need_clip", True) is not False


def clip_by_norm(x: Any, max_norm: float, name: str | None = None) -> Any:
    """x, scaled down if its Euclidean norm exceeds `max_norm`."""
    return _C_ops.clip_by_norm(x, max_norm)


def _squared_l2_norm(x: Any) -> Any:
    """Of shape [1], and in float32 for half precision, whose range the square would leave."""
    return _C_ops.squared_l2_norm(x.astype("float32") if x.dtype in HALF_TYPES else x)


def _rescaled(parameter: Any, gradient: Any, factor: Any) -> Any:
    """As in Paddle, an eager parameter's own `grad` shows the result."""
    scaled = gradient * factor
    own = parameter.grad if isinstance(parameter, Tensor) else None
    if own is not None and own.data_ptr() == gradient.data_ptr():
        parameter.grad = scaled
    return scaled


class ClipGradBase:
    """Called on (parameter, gradient) pairs, it returns them with new gradients."""

    def _dygraph_clip(self, params_grads: Pairs) -> Pairs:
        """What subclasses define, under Paddle's name. It serves both modes."""
        raise NotImplementedError(f"{type(self).__name__} does not define _dygraph_clip")

    def __call__(self, params_grads: Iterable[tuple[Any, Any]]) -> Pairs:
        with no_grad():
            return self._dygraph_clip([pair for pair in params_grads if pair[1] is not None])


class ClipGradByValue(ClipGradBase):
    """Confines each element to [min, max]; `min` is -max by default."""

    def __init__(self, max: float, min: float | None = None) -> None:
        if min is None and max <= 0:
            raise AssertionError(f"without min, max must be positive, but it is {max}")
        self.max = float(max)
        self.min = -self.max if min is None else float(min)

    def _dygraph_clip(self, params_grads: Pairs) -> Pairs:
        return [(p, tensor.clip(g, self.min, self.max) if _is_clipped(p) else g) for p, g in params_grads]

    def __str__(self) -> str:
        return f"ClipGradByValue(min={self.min}, max={self.max})"


class ClipGradByNorm(ClipGradBase):
    """Scales each gradient down to a norm of at most `clip_norm`."""

    def __init__(self, clip_norm: float) -> None:
        self.clip_norm = float(clip_norm)

    def _dygraph_clip(self, params_grads: Pairs) -> Pairs:
        return [(p, clip_by_norm(g, self.clip_norm) if _is_clipped(p) else g) for p, g in params_grads]

    def __str__(self) -> str:
        return f"ClipGradByNorm(clip_norm={self.clip_norm})"


class ClipGradByGlobalNorm(ClipGradBase):
    """Scales all gradients by one factor, so that together they have a norm of at most `clip_norm`.

    `group_name` is a label, and `auto_skip_clip` lets Paddle skip a factor of 1; neither changes the result.
    """

    def __init__(self, clip_norm: float, group_name: str = "default_group", auto_skip_clip: bool = False) -> None:
        self.clip_norm = float(clip_norm)
        self.group_name = group_name
        self.auto_skip_clip = auto_skip_clip

    def _dygraph_clip(self, params_grads: Pairs) -> Pairs:
        squares = [_squared_l2_norm(g) for p, g in params_grads if _is_clipped(p) and g is not None]
        if not squares:
            return params_grads
        norm = tensor.sqrt(sum(squares[1:], squares[0]))[0]
        factor = tensor.where(norm <= self.clip_norm, tensor.ones_like(norm), self.clip_norm / norm)
        return [(p, _rescaled(p, g, factor) if _is_clipped(p) else g) for p, g in params_grads if g is not None]

    def __str__(self) -> str:
        return f"ClipGradByGlobalNorm(clip_norm={self.clip_norm})"


# The names of older versions of Paddle.
GradientClipBase = ClipGradBase
GradientClipByValue = ClipGradByValue
GradientClipByNorm = ClipGradByNorm
GradientClipByGlobalNorm = ClipGradByGlobalNorm
