"""RMSProp."""

from collections.abc import Iterable, Mapping
from typing import Any

from piragua import _C_ops
from piragua.optimizer.lr import LRScheduler
from piragua.optimizer.optimizer import Optimizer
from piragua.optimizer.settings import Setting, operands, require_within
from piragua.optimizer.state import Accumulator, State


class RMSProp(Optimizer):
    """Divides the gradient by sqrt(epsilon + its recent mean square), or with `centered` its recent variance."""

    type = "rmsprop"
    _rho = Setting()
    _epsilon = Setting()
    _momentum = Setting()
    _centered = Setting()

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        rho: float = 0.95,
        epsilon: float = 1e-6,
        momentum: float = 0.0,
        centered: bool = False,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        settings = {"rho": rho, "epsilon": epsilon, "momentum": momentum, "centered": centered}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, settings=settings)

    def _check_settings(self, settings: Mapping[str, Any]) -> None:
        super()._check_settings(settings)
        require_within(settings, "rho", "epsilon", "momentum")

    def _layout(self, parameter: Any, settings: Mapping[str, Any]) -> dict[str, Accumulator]:
        return dict.fromkeys(["momentum", "mean_square", "mean_grad"], Accumulator(parameter.shape))

    def _update(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> None:
        kept, centered = state.accumulators, bool(settings["centered"])
        tensors = kept["mean_square"], gradient, kept["momentum"], rate, kept["mean_grad"] if centered else None
        numbers = operands(state.parameter, settings, "epsilon", "rho", "momentum")
        _C_ops.rmsprop_(state.parameter, *tensors, state.master, *numbers, centered)
