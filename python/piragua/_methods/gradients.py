"""The methods of eager tensors that have to do with their gradients."""

from collections.abc import Callable
from typing import Any

import numpy.typing as npt

from piragua import _core, tensor
from piragua._core import Tensor
from piragua.autograd.backward_mode import BackwardHook, backward
from piragua.framework.patching import extends


class GradNode:
    """The recorded call that made a tensor."""

    def __init__(self, name: str) -> None:
        self._name = name

    def name(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"<gradient of {self._name}>"


@extends(Tensor)
class _GradientMethods:
    def backward(self: Any, grad_tensor: Tensor | None = None, retain_graph: bool = False) -> None:
        """Adds the gradient of this tensor, weighted by `grad_tensor` or by ones, to the `grad` of each leaf."""
        if grad_tensor is None and BackwardHook.run is None:
            _core.backward((self,), (None,), bool(retain_graph))
        else:
            backward(self, [grad_tensor], retain_graph)

    def gradient(self: Any) -> npt.NDArray[Any] | None:
        """`grad` as a NumPy array."""
        return None if self.grad is None else self.grad.numpy()

    def _grad_ivar(self: Any) -> Tensor | None:
        return self.grad

    def clear_gradient(self: Any, set_to_zero: bool = True) -> None:
        """Replaces `grad`, if there is one, by zeros or by None."""
        if self.grad is not None:
            self.grad = tensor.zeros_like(self.detach()) if set_to_zero else None

    clear_grad = clear_gradient

    def register_hook(self: Any, hook: Callable[[Tensor], Tensor | None]) -> _core.HookHandle:
        """Calls `hook` with this tensor's gradient in each backward pass. A tensor that it returns is used instead.

        The handle's `remove()` ends that.
        """
        if self.stop_gradient:
            raise RuntimeError("a tensor that stops gradients cannot have a gradient hook")
        return _core.add_hook(self, hook)

    def detach_(self: Any) -> Tensor:
        """Forgets the history, and stops gradients."""
        self._take_history(self.detach())
        return self

    @property
    def grad_fn(self: Any) -> GradNode | None:
        """None for a leaf."""
        return None if self.is_leaf else GradNode(_core.maker_of(self))
