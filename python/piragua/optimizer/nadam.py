"""NAdam."""

from collections.abc import Iterable, Mapping
from typing import Any

from piragua import _C_ops
from piragua.optimizer.adam import TwoMoments
from piragua.optimizer.lr import LRScheduler
from piragua.optimizer.settings import Setting, operands, require_within
from piragua.optimizer.state import Accumulator, State

_POWERS = ("momentum_decay_pow", "beta2_pow", "mu_product")


class NAdam(TwoMoments):
    """Adam with Nesterov momentum, which rises from beta1 / 2 to beta1 at a pace that `momentum_decay` sets."""

    type = "nadam"
    _momentum_decay = Setting()

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.002,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        momentum_decay: float = 0.004,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        if isinstance(learning_rate, int | float) and not learning_rate >= 0:
            raise ValueError(f"learning_rate cannot be negative, but it is {learning_rate}")
        settings = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon, "momentum_decay": momentum_decay}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, settings=settings)

    def _check_settings(self, settings: Mapping[str, Any]) -> None:
        super()._check_settings(settings)
        require_within(settings, "momentum_decay")

    def _layout(self, parameter: Any, settings: Mapping[str, Any]) -> dict[str, Accumulator]:
        # Each power is one number, but Paddle's checkpoints have it in the parameter's shape.
        powers = dict.fromkeys(_POWERS, Accumulator(parameter.shape, 1.0))
        return powers | dict.fromkeys(["moment1", "moment2"], Accumulator(parameter.shape))

    def _update(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> None:
        kept = [state.accumulators[kind] for kind in (*_POWERS, "moment1", "moment2")]
        numbers = operands(state.parameter, settings, "beta1", "beta2", "epsilon", "momentum_decay")
        _C_ops.nadam_(state.parameter, gradient, rate, *kept, state.master, *numbers)
