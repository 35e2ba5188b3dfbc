"""Limited-memory BFGS."""

import functools
import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

import numpy as np

from piragua import _C_ops, _core, tensor
from piragua._core import Tensor
from piragua.autograd.grad_mode import enable_grad, no_grad
from piragua.framework import mode
from piragua.optimizer.line_search import Trial, WolfeSearch
from piragua.optimizer.lr import LRScheduler
from piragua.optimizer.optimizer import Optimizer

# A pair of a move and a change of the gradient with less curvature than this would spoil the estimate.
_LEAST_CURVATURE = 1e-10


def _largest(vector: Any) -> float:
    return float(tensor.max(tensor.abs(vector)))


def _restored(saved: Any) -> Any:
    """An entry of a checkpoint, in which a tensor may have become an array, or a pair of a name and an array."""
    if isinstance(saved, list):
        return [_restored(each) for each in saved]
    if isinstance(saved, tuple):
        saved = saved[-1]
    return tensor.to_tensor(np.array(saved)) if isinstance(saved, Tensor | np.ndarray) else saved


def _moved_beside(kept: Any, other: Tensor) -> Any:
    """An entry of the state, with its tensors on the device of `other`."""
    if isinstance(kept, list):
        return [_moved_beside(each, other) for each in kept]
    return _core.beside(kept, other) if isinstance(kept, Tensor) else kept


class LBFGS(Optimizer):
    """A quasi-Newton method over all parameters as one vector, for eager mode and full batches.

    A step makes up to `max_iter` iterations and about `max_eval` evaluations of the loss. It ends early when no element
    of the gradient exceeds `tolerance_grad`, or the loss or the parameters change by less than `tolerance_change`. The
    curvature is estimated from the last `history_size` moves. `line_search_fn` is None or "strong_wolfe".
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 1.0,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        rate = float(learning_rate) if isinstance(learning_rate, int) else learning_rate
        super().__init__(rate, parameters, weight_decay, grad_clip, name)
        if weight_decay or grad_clip is not None:
            warnings.warn("as in Paddle, LBFGS applies neither weight_decay nor grad_clip", stacklevel=2)
        if history_size < 1:
            raise ValueError(f"history_size must be positive, but it is {history_size}")
        self.max_iter = max_iter
        self.max_eval = max_iter * 5 // 4 if max_eval is None else max_eval
        self.tolerance_grad = tolerance_grad
        self.tolerance_change = tolerance_change
        self.history_size = history_size
        self.line_search_fn = line_search_fn
        # Under Paddle's names: the direction `d` and its step `alpha`, the moves `old_sk`, the changes of the gradient
        # `old_yk`, the reciprocals `ro` of their products, and the scale `H_diag` of the first estimate.
        self.state: dict[str, Any] = {}

    @property
    def learning_rate(self) -> float:
        return self.get_lr()

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        self.set_lr(rate)

    @property
    def _params(self) -> list[Any]:
        return self._parameter_list or []

    def _evaluate(self, closure: Callable[[], Any]) -> tuple[Any, Any]:
        """The loss, and all gradients as one vector."""
        with enable_grad():
            loss = closure()
        if loss is None:
            raise TypeError("the closure must return the loss")
        self.state["func_evals"] += 1
        parts = [tensor.zeros_like(each) if each.grad is None else each.grad for each in self._params]
        return loss, tensor.concat([tensor.reshape(part, [-1]) for part in parts])

    def _move(self, step: float, direction: Any) -> None:
        start = 0
        for parameter in self._params:
            end = start + math.prod(parameter.shape)
            _C_ops.sgd_(parameter, -step, tensor.reshape(direction[start:end], parameter.shape))
            start = end

    def _probe(self, closure: Callable[[], Any], origin: list[Any], direction: Any, step: float) -> Trial:
        self._move(step, direction)
        try:
            loss, gradient = self._evaluate(closure)
        finally:
            for parameter, contents in zip(self._params, origin, strict=True):
                tensor.assign(contents, parameter)
        return Trial(step, float(loss), gradient, float(tensor.dot(gradient, direction)))

    def _learn_curvature(self, gradient: Any) -> None:
        state = self.state
        change, move = gradient - state["prev_flat_grad"], state["d"] * float(state["alpha"])
        curvature = tensor.dot(change, move)
        if float(curvature) > _LEAST_CURVATURE:
            for key, newest in (("old_yk", change), ("old_sk", move), ("ro", 1.0 / curvature)):
                state[key] = [*state[key], newest][-self.history_size :]
            state["H_diag"] = curvature / tensor.dot(change, change)

    def _direction(self, gradient: Any) -> Any:
        """Minus the gradient, times the estimate of the inverse Hessian: the two-loop recursion."""
        history = list(zip(self.state["old_sk"], self.state["old_yk"], self.state["ro"], strict=True))
        direction, shares = -gradient, []
        for move, change, reciprocal in reversed(history):
            shares.append(tensor.dot(move, direction) * reciprocal)
            _C_ops.sgd_(direction, shares[-1], change)
        direction = direction * self.state["H_diag"]
        for move, change, reciprocal in history:
            _C_ops.sgd_(direction, tensor.dot(change, direction) * reciprocal - shares.pop(), move)
        return direction

    def _plan(self, loss: float, gradient: Any) -> tuple[Any, float]:
        """Starts an iteration: its direction, and the step to try first."""
        state, step = self.state, self.get_lr()
        if "d" in state:
            self._learn_curvature(gradient)
        else:
            state.update(old_yk=[], old_sk=[], ro=[], H_diag=tensor.ones([], gradient.dtype))
            step /= max(1.0, float(tensor.sum(tensor.abs(gradient))))
        direction = self._direction(gradient)
        state.update(n_iter=state["n_iter"] + 1, d=direction, alpha=step, prev_flat_grad=gradient, prev_loss=loss)
        return direction, step

    def _iterate(self, closure: Callable[[], Any], loss: float, gradient: Any) -> None:
        state = self.state
        last_evaluation = state["func_evals"] - 1 + self.max_eval
        for iteration in range(1, self.max_iter + 1):
            if _largest(gradient) <= self.tolerance_grad:
                return
            direction, step = self._plan(loss, gradient)
            slope, reach = float(tensor.dot(gradient, direction)), _largest(direction)
            if slope > -self.tolerance_change:
                return
            if self.line_search_fn is not None:
                probe = functools.partial(self._probe, closure, list(map(tensor.assign, self._params)), direction)
                step, loss, gradient, _ = WolfeSearch(probe, Trial(0.0, loss, gradient, slope), reach).run(step)
                state["alpha"] = step
            self._move(step, direction)
            if self.line_search_fn is None and iteration < self.max_iter:
                reached, gradient = self._evaluate(closure)
                loss = float(reached)
            stalls = (
                abs(step) * reach <= self.tolerance_change or abs(loss - state["prev_loss"]) < self.tolerance_change
            )
            if stalls or state["func_evals"] >= last_evaluation:
                return

    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        """`closure` clears the gradients, computes the loss, calls its `backward` and returns it.

        The result is the loss before the step.
        """
        mode.require_dynamic_mode("LBFGS.step")
        if self.line_search_fn not in (None, "strong_wolfe"):
            raise RuntimeError(f"line_search_fn must be None or 'strong_wolfe', not {self.line_search_fn!r}")
        self.state.setdefault("func_evals", 0)
        self.state.setdefault("n_iter", 0)
        with no_grad():
            loss, gradient = self._evaluate(closure)
            self.state.update({key: _moved_beside(kept, gradient) for key, kept in self.state.items()})
            self._iterate(closure, float(loss), gradient)
        return loss

    def minimize(
        self, loss: Any, startup_program: Any = None, parameters: Any = None, no_grad_set: Any = None
    ) -> NoReturn:
        raise NotImplementedError("LBFGS evaluates the loss many times, so it has no minimize; call step(closure)")

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"state": dict(self.state)}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        others = dict(state_dict)
        state = {key: _restored(saved) for key, saved in others.pop("state", {}).items()}
        count = sum(math.prod(parameter.shape) for parameter in self._params)
        if state.get("d") is not None and state["d"].shape != [count]:
            raise AssertionError(f"the state is for {state['d'].shape[0]} numbers, but the parameters hold {count}")
        super().set_state_dict(others)
        self.state = state
