"""Lamb."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from piragua import _C_ops
from piragua.optimizer.adam import TwoMoments, power_of
from piragua.optimizer.lr import LRScheduler
from piragua.optimizer.settings import Setting, operands, require_within
from piragua.optimizer.state import State


class Lamb(TwoMoments):
    """Adam with decoupled decay, whose step for each parameter is scaled to learning_rate times the parameter's norm.

    A parameter for which `exclude_from_weight_decay_fn` is true does not decay. The step of a parameter that does not
    decay is scaled only with `always_adapt`.
    """

    type = "lamb"
    _lamb_weight_decay = Setting()
    _exclude_from_weight_decay_fn = Setting()

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-6,
        parameters: Iterable[Any] | None = None,
        grad_clip: Any = None,
        exclude_from_weight_decay_fn: Callable[[Any], bool] | None = None,
        multi_precision: bool = False,
        always_adapt: bool = False,
        name: str | None = None,
    ) -> None:
        self.always_adapt = always_adapt
        settings = {
            "beta1": beta1,
            "beta2": beta2,
            "epsilon": epsilon,
            "lamb_weight_decay": lamb_weight_decay,
            "exclude_from_weight_decay_fn": exclude_from_weight_decay_fn,
        }
        super().__init__(
            learning_rate, parameters, None, grad_clip, name, multi_precision=multi_precision, settings=settings
        )

    def _check_settings(self, settings: Mapping[str, Any]) -> None:
        super()._check_settings(settings)
        require_within(settings, "lamb_weight_decay")

    def _update(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> None:
        parameter, is_excluded = state.parameter, settings["exclude_from_weight_decay_fn"]
        moments = state.accumulators["moment1"], state.accumulators["moment2"]
        powers = power_of(state, settings, "beta1"), power_of(state, settings, "beta2")
        numbers = operands(parameter, settings, "lamb_weight_decay", "beta1", "beta2", "epsilon")
        if is_excluded is not None and is_excluded(parameter):
            numbers[0] = 0.0
        tensors = parameter, gradient, rate, *moments, *powers, state.master
        _C_ops.lamb_(*tensors, None, *numbers, bool(self.always_adapt))
