"""Gradient descent with momentum."""

from collections.abc import Iterable, Mapping
from typing import Any

from piragua import _C_ops
from piragua.optimizer.lr import LRScheduler
from piragua.optimizer.optimizer import Optimizer
from piragua.optimizer.settings import Setting, operands, require_within
from piragua.optimizer.state import Accumulator, State
from piragua.regularizer import L2Decay


class Momentum(Optimizer):
    """velocity = momentum * velocity + gradient, and parameter -= learning_rate * velocity.

    `use_nesterov` steps along the velocity that the next step would have with the same gradient. `rescale_grad`
    multiplies the gradient before L2 decay is added. `use_multi_tensor` changes no result.
    """

    type = "momentum"
    _velocity_acc_str = "velocity"
    _momentum = Setting()
    _use_nesterov = Setting()
    _rescale_grad = Setting()

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        momentum: float = 0.9,
        parameters: Iterable[Any] | None = None,
        use_nesterov: bool = False,
        weight_decay: Any = None,
        grad_clip: Any = None,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        settings = {"momentum": momentum, "use_nesterov": use_nesterov, "rescale_grad": rescale_grad}
        super().__init__(
            learning_rate, parameters, weight_decay, grad_clip, name, multi_precision=multi_precision, settings=settings
        )

    def _check_settings(self, settings: Mapping[str, Any]) -> None:
        super()._check_settings(settings)
        require_within(settings, "momentum", "rescale_grad")

    def _regularizer(self, settings: Mapping[str, Any]) -> Any:
        """Here alone, a group's None turns the optimizer's decay off."""
        return None if settings["weight_decay"] is None else super()._regularizer(settings)

    def _regularized(self, parameter: Any, gradient: Any) -> Any:
        """L2 decay is left to the op, which takes it from the master weight."""
        is_fused = type(self._regularizer_of(parameter)) is L2Decay
        return gradient if is_fused else super()._regularized(parameter, gradient)

    def _layout(self, parameter: Any, settings: Mapping[str, Any]) -> dict[str, Accumulator]:
        return {"velocity": Accumulator(parameter.shape)}

    def _update(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> None:
        parameter = state.parameter
        regularizer = self._regularizer_of(parameter)
        decay = ("l2_decay", regularizer._coeff) if type(regularizer) is L2Decay else ("", 0.0)
        momentum, rescale = operands(parameter, settings, "momentum", "rescale_grad")
        tensors = parameter, gradient, state.accumulators["velocity"], rate, state.master
        _C_ops.momentum_(*tensors, momentum, bool(settings["use_nesterov"]), *decay, state.master is not None, rescale)
