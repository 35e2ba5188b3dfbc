"""Adam with decoupled weight decay."""

import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from piragua import _C_ops, tensor
from piragua._core import Tensor, Value
from piragua.optimizer.lr import LRScheduler
from piragua.optimizer.optimizer import Accumulator, Optimizer, State

# A Value has no contents yet when the startup program runs, so its power starts at beta^0 and the first step sets it.
_NO_STEP_YET = 1.0


def _setting_for(parameter: Any, setting: Any) -> Any:
    """A program cannot refer to an eager tensor, so it takes the present contents."""
    return float(setting) if isinstance(setting, Tensor) and isinstance(parameter, Value) else setting


def _start_power(power: Any, beta: Value) -> None:
    first = tensor.reshape(beta.astype(power.dtype), [1])
    _C_ops.assign_out_(tensor.where(power == _NO_STEP_YET, first, power), power)


class AdamW(Optimizer):
    """Adam, with a decay that shrinks each parameter by learning_rate * weight_decay of itself before the step.

    The betas, epsilon and weight_decay may be one-element tensors, and parameter groups may replace them.
    `lr_ratio(parameter)` scales the rate of a parameter, and `apply_decay_param_fun(name)` says whether it decays.
    `multi_precision` keeps a float32 copy of half-precision parameters. With `amsgrad` the step is divided by the
    largest second moment so far. `lazy_mode` concerns sparse gradients; all are dense here.
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = 0.01,
        use_lowprecision_moment: bool = False,
        lr_ratio: Callable[[Any], float] | None = None,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: Any = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        if use_lowprecision_moment:
            raise NotImplementedError("use_lowprecision_moment is not supported: moments have at least 32 bits")
        for argument, function in (("lr_ratio", lr_ratio), ("apply_decay_param_fun", apply_decay_param_fun)):
            if function is not None and not callable(function):
                raise AssertionError(f"{argument} must be callable, not {type(function).__name__}")
        self._lr_ratio = lr_ratio
        self._apply_decay_param_fun = apply_decay_param_fun
        self._amsgrad = amsgrad
        settings = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        super().__init__(
            learning_rate, parameters, weight_decay, grad_clip, name, multi_precision=multi_precision, settings=settings
        )

    def _check_settings(self, settings: Mapping[str, Any]) -> None:
        super()._check_settings(settings)
        for name in ("beta1", "beta2", "epsilon", "weight_decay"):
            setting = settings[name]
            if setting is None and name != "weight_decay":
                raise AssertionError(f"{name} cannot be None")
            if not isinstance(setting, numbers.Real | Tensor | Value):
                raise TypeError(f"{name} must be a number or a tensor, not {type(setting).__name__}")
            if isinstance(setting, Tensor | Value) and any(size != 1 for size in setting.shape):
                raise ValueError(f"{name} must have one element, but its shape is {setting.shape}")
            if isinstance(setting, Value):
                continue
            if name.startswith("beta") and not 0 <= float(setting) < 1:
                raise ValueError(f"{name} must be in [0, 1), but it is {float(setting)}")
            if name == "epsilon" and not float(setting) >= 0:
                raise ValueError(f"epsilon cannot be negative, but it is {float(setting)}")

    def _regularizer(self, settings: Mapping[str, Any]) -> None:
        """The decay is part of the update, and stays out of the moments."""

    def _accumulators(self, parameter: Any, settings: Mapping[str, Any]) -> dict[str, Accumulator]:
        moments = ["moment1", "moment2", "moment2_max"] if self._amsgrad else ["moment1", "moment2"]
        accumulators = dict.fromkeys(moments, Accumulator(parameter.shape))
        for name in ("beta1", "beta2"):
            beta = settings[name]
            accumulators[f"{name}_pow_acc"] = Accumulator([1], _NO_STEP_YET if isinstance(beta, Value) else float(beta))
        return accumulators

    def _update(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> None:
        parameter, kept = state.parameter, state.accumulators
        for name in ("beta1", "beta2"):
            if isinstance(settings[name], Value):
                _start_power(kept[f"{name}_pow_acc"], settings[name])
        _C_ops.adamw_(
            parameter,
            gradient,
            rate,
            kept["moment1"],
            kept["moment2"],
            kept.get("moment2_max"),
            kept["beta1_pow_acc"],
            kept["beta2_pow_acc"],
            state.master,
            None,
            _setting_for(parameter, settings["beta1"]),
            _setting_for(parameter, settings["beta2"]),
            _setting_for(parameter, settings["epsilon"]),
            1.0 if self._lr_ratio is None else self._lr_ratio(parameter),
            _setting_for(parameter, settings["weight_decay"]),
            self._apply_decay_param_fun is None or bool(self._apply_decay_param_fun(parameter.name)),
        )
