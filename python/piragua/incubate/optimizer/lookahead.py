"""Lookahead."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from piragua import _C_ops, tensor
from piragua._core import DataType
from piragua.optimizer.optimizer import Optimizer, Pairs
from piragua.optimizer.state import Accumulator, State
from piragua.static.lasting import overwrite

_SLOW_KEY = re.compile(r"_slow_\d+$")
_STEPS_KEY = re.compile(r"_lookahead_step_\d+$")


class LookAhead(Optimizer):
    """After every `k` steps of `inner_optimizer`, slow weights move by the share `alpha` of their way to the
    parameters, and the parameters start again from there. The slow weights start as the parameters after one step.
    """

    type = "lookahead"

    def __init__(self, inner_optimizer: Optimizer, alpha: float = 0.5, k: int = 5, name: str | None = None) -> None:
        if not isinstance(inner_optimizer, Optimizer):
            raise AssertionError(f"inner_optimizer must be an optimizer, not {type(inner_optimizer).__name__}")
        if not 0 <= alpha <= 1:
            raise AssertionError(f"alpha must be in [0, 1], but it is {alpha}")
        if not isinstance(k, int) or k <= 0:
            raise AssertionError(f"k must be a positive integer, but it is {k!r}")
        self.inner_optimizer = inner_optimizer
        self.alpha = alpha
        self.k = k
        super().__init__(float(alpha), inner_optimizer._parameter_list, name=name)

    def _regularized(self, parameter: Any, gradient: Any) -> Any:
        return gradient

    def _layout(self, parameter: Any, settings: Mapping[str, Any]) -> dict[str, Accumulator]:
        return {"slow": Accumulator(parameter.shape), "lookahead_step": Accumulator([], 0, DataType.INT64)}

    def _update(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> None:
        slow, steps = state.accumulators["slow"], state.accumulators["lookahead_step"]
        master = self.inner_optimizer._master_weights.get(state.parameter.name)
        fast = state.parameter.astype(slow.dtype) if master is None else master
        start = tensor.where(steps == 0, fast, slow)
        _C_ops.assign_out_(steps + 1, steps)
        is_due, met = steps % self.k == 0, tensor.lerp(start, fast, float(self.alpha))
        overwrite(slow, tensor.where(is_due, met, start))
        weights = tensor.where(is_due, met, fast)
        for target in (state.parameter,) if master is None else (master, state.parameter):
            overwrite(target, weights)

    def step(self) -> None:
        self.inner_optimizer.step()
        super().step()

    def minimize(
        self, loss: Any, startup_program: Any = None, parameters: Any = None, no_grad_set: Any = None
    ) -> tuple[list[Any], Pairs]:
        operations, pairs = self.inner_optimizer.minimize(loss, startup_program, parameters, no_grad_set)
        return operations + self._apply_optimize(loss, startup_program, pairs), pairs

    def state_dict(self) -> dict[str, Any]:
        """With the state of the inner optimizer."""
        return self.inner_optimizer.state_dict() | super().state_dict()

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        own = {key: saved for key, saved in state_dict.items() if _SLOW_KEY.search(key) or _STEPS_KEY.search(key)}
        # Paddle does not save the count, and starts it again.
        if not any(map(_STEPS_KEY.search, own)):
            own |= {_SLOW_KEY.sub("_lookahead_step_0", key): np.zeros([], "int64") for key in own}
        install = self._prepare_restore(own, self._parameter_list or ())
        self.inner_optimizer.set_state_dict({key: saved for key, saved in state_dict.items() if key not in own})
        install()
