"""Adam with decoupled weight decay."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from piragua import _C_ops
from piragua.optimizer.adam import TwoMoments
from piragua.optimizer.lr import LRScheduler
from piragua.optimizer.settings import Setting, operands, require_scalar
from piragua.optimizer.state import State


class AdamW(TwoMoments):
    """Adam, with a decay that shrinks each parameter by learning_rate * weight_decay of itself before the step.

    The betas, epsilon and weight_decay may be one-element tensors, and parameter groups may replace them.
    `lr_ratio(parameter)` scales the rate of a parameter, and `apply_decay_param_fun(name)` says whether it decays.
    `multi_precision` keeps a float32 copy of half-precision parameters. With `amsgrad` the step is divided by the
    largest second moment so far. `lazy_mode` concerns sparse gradients; all are dense here.
    """

    type = "adamw"
    _weight_decay = Setting()
    _lazy_mode = Setting()
    _groups_replace_regularizers = False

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
        settings = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon, "lazy_mode": lazy_mode}
        super().__init__(
            learning_rate, parameters, weight_decay, grad_clip, name, multi_precision=multi_precision, settings=settings
        )

    def _check_decay(self, settings: Mapping[str, Any]) -> None:
        require_scalar(settings, "weight_decay")

    def _regularizer(self, settings: Mapping[str, Any]) -> None:
        """The decay is part of the update, and stays out of the moments."""

    def _update(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> None:
        parameter = state.parameter
        _C_ops.adamw_(
            *self._adam_operands(state, gradient, rate, settings),
            1.0 if self._lr_ratio is None else self._lr_ratio(parameter),
            *operands(parameter, settings, "weight_decay"),
            self._apply_decay_param_fun is None or bool(self._apply_decay_param_fun(parameter.name)),
        )
