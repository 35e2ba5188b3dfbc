"""Adadelta."""

from collections.abc import Iterable, Mapping
from typing import Any

from piragua import _C_ops
from piragua.optimizer.lr import LRScheduler
from piragua.optimizer.optimizer import Optimizer
from piragua.optimizer.settings import Setting, operands, require_within
from piragua.optimizer.state import Accumulator, State


class Adadelta(Optimizer):
    """Scales the gradient by the ratio of the recent size of the steps to that of the gradients. Both fade by `rho`."""

    type = "adadelta"
    _epsilon = Setting()
    _rho = Setting()

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        epsilon: float = 1e-6,
        rho: float = 0.95,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        settings = {"epsilon": epsilon, "rho": rho}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, settings=settings)

    def _check_settings(self, settings: Mapping[str, Any]) -> None:
        super()._check_settings(settings)
        require_within(settings, "epsilon", "rho")

    def _layout(self, parameter: Any, settings: Mapping[str, Any]) -> dict[str, Accumulator]:
        return dict.fromkeys(["_avg_squared_grad", "_avg_squared_update"], Accumulator(parameter.shape))

    def _update(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> None:
        means = state.accumulators["_avg_squared_grad"], state.accumulators["_avg_squared_update"]
        numbers = operands(state.parameter, settings, "rho", "epsilon")
        _C_ops.adadelta_(state.parameter, gradient, *means, rate, state.master, *numbers)
