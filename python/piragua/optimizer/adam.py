"""Adam, and what the optimizers that descend from it share."""

from collections.abc import Iterable, Mapping
from typing import Any

from piragua import _C_ops, tensor
from piragua._core import Value
from piragua.optimizer.lr import LRScheduler
from piragua.optimizer.optimizer import Optimizer
from piragua.optimizer.settings import Setting, operands, require_given, require_within
from piragua.optimizer.state import Accumulator, State

# A Value has no contents yet when the startup program runs, so its power starts at beta^0 and the first step sets it.
_NO_STEP_YET = 1.0


class TwoMoments(Optimizer):
    """An optimizer that keeps running means of the gradient and of its size, which fade by `beta1` and `beta2`.

    The betas and epsilon may be one-element tensors, and parameter groups may replace them.
    """

    _moment1_acc_str = "moment1"
    _moment2_acc_str = "moment2"
    _moment2_acc_max_str = "moment2_max"
    _beta1_pow_acc_str = "beta1_pow_acc"
    _beta2_pow_acc_str = "beta2_pow_acc"
    _beta1 = Setting()
    _beta2 = Setting()
    _epsilon = Setting()
    _amsgrad = False

    def _check_settings(self, settings: Mapping[str, Any]) -> None:
        super()._check_settings(settings)
        require_given(settings, "beta1", "beta2", "epsilon")
        require_within(settings, "beta1", "beta2", below=1)
        require_within(settings, "epsilon")

    def _layout(self, parameter: Any, settings: Mapping[str, Any]) -> dict[str, Accumulator]:
        moments = ["moment1", "moment2", "moment2_max"] if self._amsgrad else ["moment1", "moment2"]
        powers = {f"{name}_pow_acc": first_power(settings[name]) for name in ("beta1", "beta2")}
        return dict.fromkeys(moments, Accumulator(parameter.shape)) | powers

    def _adam_operands(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> list[Any]:
        """Those that `adam_` and `adamw_` have in common."""
        kept = state.accumulators
        moments = kept["moment1"], kept["moment2"], kept.get("moment2_max")
        powers = power_of(state, settings, "beta1"), power_of(state, settings, "beta2")
        numbers = operands(state.parameter, settings, "beta1", "beta2", "epsilon")
        return [state.parameter, gradient, rate, *moments, *powers, state.master, None, *numbers]


def first_power(beta: Any) -> Accumulator:
    return Accumulator([1], _NO_STEP_YET if isinstance(beta, Value) else float(beta))


def power_of(state: State, settings: Mapping[str, Any], name: str) -> Any:
    """The accumulator that holds a beta to the power of this step's number."""
    power, beta = state.accumulators[f"{name}_pow_acc"], settings[name]
    if isinstance(beta, Value):
        first = tensor.reshape(beta.astype(power.dtype), [1])
        _C_ops.assign_out_(tensor.where(power == _NO_STEP_YET, first, power), power)
    return power


class Adam(TwoMoments):
    """Steps along the mean gradient, divided by the root of the mean squared gradient.

    `weight_decay` is added to the gradients. `multi_precision` keeps a float32 copy of half-precision parameters.
    With `amsgrad` the step is divided by the largest second moment so far. `lazy_mode` concerns sparse gradients, and
    `use_multi_tensor` how Paddle launches its kernels; neither changes a result here.
    """

    type = "adam"
    _lazy_mode = Setting()

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        self._amsgrad = amsgrad
        settings = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon, "lazy_mode": lazy_mode}
        super().__init__(
            learning_rate, parameters, weight_decay, grad_clip, name, multi_precision=multi_precision, settings=settings
        )

    def _update(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> None:
        _C_ops.adam_(*self._adam_operands(state, gradient, rate, settings))
