"""Adamax."""

from collections.abc import Iterable, Mapping
from typing import Any

from piragua import _C_ops
from piragua.optimizer.adam import TwoMoments, first_power, power_of
from piragua.optimizer.lr import LRScheduler
from piragua.optimizer.settings import operands
from piragua.optimizer.state import Accumulator, State


class Adamax(TwoMoments):
    """Adam with a fading maximum of the gradient's size in place of its root mean square."""

    type = "adamax"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        settings = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, settings=settings)

    def _layout(self, parameter: Any, settings: Mapping[str, Any]) -> dict[str, Accumulator]:
        moments = dict.fromkeys(["moment", "inf_norm"], Accumulator(parameter.shape))
        return moments | {"beta1_pow_acc": first_power(settings["beta1"])}

    def _update(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> None:
        kept, power = state.accumulators, power_of(state, settings, "beta1")
        numbers = operands(state.parameter, settings, "beta1", "beta2", "epsilon")
        _C_ops.adamax_(state.parameter, gradient, rate, kept["moment"], kept["inf_norm"], power, state.master, *numbers)
        _C_ops.scale_(power, numbers[0], 0.0, True)
