"""Adagrad."""

from collections.abc import Iterable, Mapping
from typing import Any

from piragua import _C_ops
from piragua.optimizer.lr import LRScheduler
from piragua.optimizer.optimizer import Optimizer
from piragua.optimizer.settings import Setting, operands, require_given, require_within
from piragua.optimizer.state import Accumulator, State


class Adagrad(Optimizer):
    """Divides each step by the root of the sum of all squared gradients so far."""

    type = "adagrad"
    _epsilon = Setting()
    initial_accumulator_value = Setting()

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        epsilon: float = 1e-6,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        settings = {"epsilon": epsilon, "initial_accumulator_value": initial_accumulator_value}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, settings=settings)

    def _check_settings(self, settings: Mapping[str, Any]) -> None:
        super()._check_settings(settings)
        require_given(settings, "epsilon")
        require_within(settings, "epsilon", "initial_accumulator_value")

    def _layout(self, parameter: Any, settings: Mapping[str, Any]) -> dict[str, Accumulator]:
        return {"moment": Accumulator(parameter.shape, settings["initial_accumulator_value"])}

    def _update(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> None:
        numbers = operands(state.parameter, settings, "epsilon")
        _C_ops.adagrad_(state.parameter, gradient, state.accumulators["moment"], rate, state.master, *numbers)
