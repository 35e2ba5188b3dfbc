"""What all optimizers share: parameter groups, the learning rate, and the step in both modes."""

import numbers
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from piragua import tensor
from piragua._core import DataType, Operation, Program, Tensor, Value
from piragua.autograd.grad_mode import no_grad
from piragua.autograd.ir_backward import append_backward
from piragua.framework import mode
from piragua.framework.origin import naming_the_file
from piragua.framework.program import Block, is_input, parameters_of
from piragua.framework.tracing import current_trace
from piragua.nn.clip import ClipGradBase
from piragua.optimizer.lr import LRScheduler
from piragua.optimizer.rate import Rate
from piragua.optimizer.settings import Setting
from piragua.optimizer.state import Accumulator, State, StateKeeper
from piragua.regularizer import L2Decay, WeightDecayRegularizer

Pairs = list[tuple[Any, Any]]

_SCHEDULER_KEY = "LR_Scheduler"


def _in_program_of(loss: Value, listed: Any) -> Value | None:
    """A listed parameter as a value of the program of `loss`; None for a parameter that the program does not use."""
    if isinstance(listed, str):
        return loss.block.var(listed)
    if not isinstance(listed, Value):
        raise TypeError(f"a static program is trained on Values or their names, not {type(listed).__name__}")
    return listed if listed.program is loss.program else loss.program.find(listed.name)


def _computations(program: Program) -> list[Operation]:
    return [operation for operation in program.operations() if not is_input(operation)]


class Optimizer(StateKeeper):
    """The base of all optimizers. A subclass gives the `_layout` of its state and defines `_update`.

    `parameters` is a list of parameters, or of groups: dicts with "params" and settings of their own. A group's
    "learning_rate" (by default 1) multiplies the optimizer's, in place of the factor in each ParamAttr. In static
    mode `parameters` may be None, for all those of the program.

    A subclass that was written for Paddle overrides `_create_accumulators`, `_append_optimize_op` and `_finish_update`.
    """

    _grad_clip = Setting()
    # Whether a group's weight_decay takes the place of the regularizer in each ParamAttr.
    _groups_replace_regularizers = True

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
        *,
        multi_precision: bool = False,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        if isinstance(parameters, Tensor | Value | dict):
            raise TypeError(f"parameters must be a list of parameters or of groups, not {type(parameters).__name__}")
        if parameters is None and mode.in_dynamic_mode():
            raise AttributeError("an optimizer needs `parameters` in eager mode, such as model.parameters()")
        self._rate = Rate(learning_rate)
        super().__init__(name, multi_precision)
        # The rate of the step that is being taken.
        self._step_rate: Any = None
        self._auxiliary_vars: dict[str, Any] = {}
        self._defaults = {
            "learning_rate": None,
            "weight_decay": weight_decay,
            "grad_clip": grad_clip,
            **(settings or {}),
        }
        self._current_settings = self._defaults
        self._check_settings(self._defaults)
        # All are keyed by identity, since == on tensors compares their contents.
        self._parameters: dict[int, Any] | None = None if parameters is None else {}
        self._settings: dict[int, dict[str, Any]] = {}
        self._param_groups: list[dict[str, Any]] = []
        entries = [] if parameters is None else list(parameters)
        if entries and isinstance(entries[0], dict):
            for group in entries:
                self._add_param_group(group)
        else:
            self._defaults["params"] = entries
            self._enrol(self._defaults)

    @property
    def _learning_rate(self) -> float | LRScheduler:
        return self._rate.source

    @_learning_rate.setter
    def _learning_rate(self, source: float | LRScheduler) -> None:
        if "_rate" in vars(self):
            self._rate.replace(source)

    @property
    def regularization(self) -> Any:
        return self._regularizer(self._defaults)

    @regularization.setter
    def regularization(self, regularizer: Any) -> None:
        self._defaults["weight_decay"] = regularizer

    @property
    def _parameter_list(self) -> list[Any] | None:
        return None if self._parameters is None else list(self._parameters.values())

    def _add_param_group(self, group: Any) -> None:
        if not isinstance(group, dict) or "params" not in group:
            raise TypeError("each parameter group must be a dict with the key 'params'")
        members = [group["params"]] if isinstance(group["params"], Tensor | Value) else list(group["params"])
        unknown = [key for key in group if key not in (*self._defaults, "params", "name")]
        if unknown and not self._is_users_subclass():
            warnings.warn(f"{type(self).__name__} has no setting named {unknown} for a parameter group", stacklevel=4)
        settings = {**self._defaults, "learning_rate": 1.0, **group, "params": members}
        self._check_settings(settings)
        self._enrol(settings)

    def _enrol(self, settings: dict[str, Any]) -> None:
        members = settings["params"]
        for member in members:
            if not isinstance(member, Tensor | Value | str):
                raise TypeError(f"an optimizer updates tensors, not {type(member).__name__}")
            if id(member) in self._settings:
                raise ValueError(f"{getattr(member, 'name', member)} is in more than one parameter group")
        self._param_groups.append(settings)
        for member in members:
            self._settings[id(member)] = settings
            if self._parameters is not None:
                self._parameters[id(member)] = member

    def _check_settings(self, settings: Mapping[str, Any]) -> None:
        """Checks the optimizer's own settings, and those of each group."""
        if not isinstance(settings["grad_clip"], ClipGradBase | None):
            raise TypeError(f"grad_clip must be one of nn.ClipGradBy..., not {type(settings['grad_clip']).__name__}")
        self._check_decay(settings)

    def _check_decay(self, settings: Mapping[str, Any]) -> None:
        if not isinstance(settings["weight_decay"], numbers.Real | WeightDecayRegularizer | None):
            raise TypeError(f"weight_decay must be a number or a regularizer, not {settings['weight_decay']!r}")

    def _regularizer(self, settings: Mapping[str, Any]) -> Any:
        """What `weight_decay` adds to the gradients of parameters that have no regularizer of their own."""
        decay = self._defaults["weight_decay"] if settings["weight_decay"] is None else settings["weight_decay"]
        if isinstance(decay, numbers.Real):
            return L2Decay(float(decay)) if decay else None
        return decay

    def _layout(self, parameter: Any, settings: Mapping[str, Any]) -> dict[str, Accumulator]:
        """The accumulators of a parameter, under Paddle's names."""
        return {}

    def _layout_for(self, parameter: Any) -> dict[str, Accumulator]:
        return self._layout(parameter, self._settings_for(parameter))

    def _update(self, state: State, gradient: Any, rate: Any, settings: Mapping[str, Any]) -> None:
        """Calls the ops that update one parameter in place."""
        raise NotImplementedError(f"{type(self).__name__} does not define its update")

    def get_lr(self) -> float:
        return self._rate()

    def set_lr(self, value: float) -> None:
        """Changes a constant rate. A static program uses the new one from its next run."""
        if not isinstance(value, int | float):
            raise TypeError(f"the learning rate must be a number, not {type(value).__name__}")
        if isinstance(self._rate.source, LRScheduler):
            raise RuntimeError("set_lr would conflict with this optimizer's LRScheduler")
        self._rate.replace(float(value))

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        if not isinstance(scheduler, LRScheduler):
            raise TypeError(f"set_lr_scheduler takes an LRScheduler, not {type(scheduler).__name__}")
        self._rate.replace(scheduler)

    def _settings_for(self, parameter: Any) -> dict[str, Any]:
        settings = self._settings.get(id(parameter))
        if settings is not None:
            return settings
        # A static parameter may have been listed by its name, or as its twin in another program.
        for group in self._param_groups if isinstance(parameter, Value) else ():
            if any(getattr(member, "name", member) == parameter.name for member in group["params"]):
                return group
        return self._defaults

    def _regularizer_of(self, parameter: Any) -> Any:
        settings = self._settings_for(parameter)
        if settings is not self._defaults and self._groups_replace_regularizers:
            return self._regularizer(settings)
        return getattr(parameter, "regularizer", None) or self._regularizer(settings)

    def _regularized(self, parameter: Any, gradient: Any) -> Any:
        regularizer = self._regularizer_of(parameter)
        if regularizer is None:
            return gradient
        if not isinstance(regularizer, WeightDecayRegularizer):
            raise TypeError(f"the regularizer of {parameter.name} is {type(regularizer).__name__}, not such as L2Decay")
        weights = parameter if parameter.dtype == gradient.dtype else parameter.astype(gradient.dtype)
        return gradient + regularizer(weights, gradient, None)

    def _prepared_groups(self, pairs: Pairs) -> list[tuple[dict[str, Any], Pairs]]:
        """Each group's settings and final gradients. As in Paddle, a group is clipped by itself."""
        groups: dict[int, tuple[dict[str, Any], Pairs]] = {}
        for pair in pairs:
            settings = self._settings_for(pair[0])
            groups.setdefault(id(settings), (settings, []))[1].append(pair)
        for settings, members in groups.values():
            clipped = members if settings["grad_clip"] is None else settings["grad_clip"](members)
            members[:] = [(parameter, self._regularized(parameter, gradient)) for parameter, gradient in clipped]
        return list(groups.values())

    def _apply(self, pairs: Pairs, rate: Any) -> None:
        block = Block(mode.default_main_program())
        with no_grad():
            # Whatever can be refused is refused before the first parameter changes.
            groups = self._prepared_groups(pairs)
            if pairs and isinstance(pairs[0][0], Tensor):
                self._follow(pairs[0][0])
            self._step_rate = rate
            try:
                for settings, members in groups:
                    self._step_group(block, settings, members)
            finally:
                self._current_settings, self._step_rate = self._defaults, None

    def _step_group(self, block: Any, settings: dict[str, Any], pairs: Pairs) -> None:
        def wrapped(contents: Any) -> Any:
            """Paddle's hooks get what belongs to a group inside a copy of its settings."""
            return contents if settings is self._defaults else {**settings, "params": contents}

        self._current_settings = settings
        self._create_accumulators(block, wrapped([parameter for parameter, _ in pairs]))
        for pair in pairs:
            self._append_optimize_op(block, wrapped(pair))
        self._finish_update(block, wrapped(pairs))

    def _update_param_group(self, parameters: Any) -> Any:
        """What a hook was given, without the settings of its group."""
        return parameters["params"] if isinstance(parameters, dict) else parameters

    def _create_accumulators(self, block: Any, parameters: Any) -> None:
        for parameter in Optimizer._update_param_group(self, parameters):
            self._state_of(parameter)

    def _append_optimize_op(self, block: Any, param_and_grad: Any) -> None:
        parameter, gradient = Optimizer._update_param_group(self, param_and_grad)
        self._update(self._state_of(parameter), gradient, self._rate_for(parameter), self._settings_for(parameter))

    def _finish_update(self, block: Any, parameters_and_grads: Any) -> None:
        """Called after the last parameter of a group is updated."""

    def _rate_for(self, parameter: Any) -> Any:
        rate = self._rate() if self._step_rate is None else self._step_rate
        factor = self._settings_for(parameter)["learning_rate"]
        if factor is None:
            factor = getattr(parameter, "optimize_attr", {}).get("learning_rate", 1.0)
        return rate if factor == 1 else rate * factor

    def _create_param_lr(self, param_and_grad: Any) -> Any:
        """The rate of one parameter, as a 0-d tensor."""
        rate, is_double = self._rate_for(param_and_grad[0]), param_and_grad[0].dtype is DataType.FLOAT64
        return tensor.full([], rate, "float64" if is_double else "float32") if isinstance(rate, float) else rate

    def _global_learning_rate(self, program: Program | None = None) -> Any:
        """The rate as a 0-d tensor. In static mode it is the program's input, or None before `minimize`."""
        if isinstance(self._step_rate, Tensor | Value):
            return self._step_rate
        if mode.in_pir_mode():
            return self._rate.declared_in(mode.default_main_program() if program is None else program)
        return tensor.full([], self._rate(), "float32")

    def _set_auxiliary_var(self, key: str, val: Any) -> None:
        self._auxiliary_vars[key] = val

    def _get_auxiliary_var(self, key: str) -> Any:
        return self._auxiliary_vars.get(key)

    def _apply_optimize(
        self, loss: Any, startup_program: Program | None, params_grads: Any, param_group_idx: int = 0
    ) -> list[Operation]:
        """What a subclass's own `step` calls. Each parameter's group is known without the index."""
        with mode.program_guard(mode.default_main_program(), startup_program):
            return self.apply_gradients(Optimizer._update_param_group(self, params_grads))

    def apply_gradients(self, params_grads: Iterable[tuple[Any, Any]]) -> list[Operation]:
        """Takes one step with the given (parameter, gradient) pairs. In static mode it returns the new ops."""
        pairs = [pair for pair in params_grads if pair[1] is not None and not pair[0].stop_gradient]
        if not pairs or isinstance(pairs[0][0], Tensor):
            self._apply(pairs, self._rate())
            return []
        program = pairs[0][1].program
        is_double = any(parameter.dtype is DataType.FLOAT64 for parameter, _ in pairs)
        earlier = len(_computations(program))
        with mode.appending_to(program, role="optimize"):
            self._apply(pairs, self._rate.declare(DataType.FLOAT64 if is_double else DataType.FLOAT32))
        return _computations(program)[earlier:]

    def _eager_pairs(self, parameters: Iterable[Any] | None) -> Pairs:
        trained = (self._parameter_list or []) if parameters is None else parameters
        pairs = ((parameter, parameter.grad) for parameter in trained if not parameter.stop_gradient)
        return [pair for pair in pairs if pair[1] is not None]

    def step(self) -> None:
        """Updates every parameter that has a gradient."""
        mode.require_dynamic_mode("Optimizer.step")
        self._apply(self._eager_pairs(None), self._rate())

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Replaces the parameters' gradients by zeros, or by None."""
        mode.require_dynamic_mode("Optimizer.clear_grad")
        for parameter in self._parameter_list or ():
            parameter.clear_gradient(set_to_zero)

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        self.clear_grad(set_to_zero)

    def zero_grad(self, set_to_none: bool = True) -> None:
        self.clear_grad(set_to_zero=not set_to_none)

    def backward(
        self,
        loss: Any,
        startup_program: Any = None,
        parameters: Any = None,
        no_grad_set: Any = None,
        callbacks: Any = None,
    ) -> Pairs:
        """The (parameter, gradient) pairs. Static mode appends the gradients; eager mode takes the existing ones."""
        if not isinstance(loss, Tensor | Value):
            raise AssertionError(f"loss must be a Tensor or a Value, not {type(loss).__name__}")
        if isinstance(loss, Tensor) or current_trace() is not None:
            excluded = {getattr(item, "name", item) for item in no_grad_set or ()}
            return [pair for pair in self._eager_pairs(parameters) if not excluded or pair[0].name not in excluded]
        if any(size != 1 for size in loss.shape):
            raise AssertionError(f"loss must have one element, but its shape is {loss.shape}; take its mean or sum")
        listed = self._parameter_list if parameters is None else parameters
        if listed is None:
            listed = parameters_of(loss.program)
        candidates = [_in_program_of(loss, item) for item in listed]
        trained = [parameter for parameter in candidates if parameter is not None and not parameter.stop_gradient]
        return [pair for pair in append_backward(loss, trained, no_grad_set, callbacks) if pair[1] is not None]

    def minimize(
        self, loss: Any, startup_program: Program | None = None, parameters: Any = None, no_grad_set: Any = None
    ) -> tuple[list[Operation], Pairs]:
        """Appends the gradients of `loss` and one step to its program, and returns (new ops, (parameter, gradient)s).

        In eager mode it takes a step with the gradients that `loss.backward()` left.
        """
        pairs = self.backward(loss, startup_program, parameters, no_grad_set)
        return self._apply_optimize(loss, startup_program, pairs), pairs

    def state_dict(self) -> dict[str, Any]:
        """The accumulators by name, the master weights and the schedule. Static state is read from the scope."""
        saved = self._saved_state()
        if isinstance(self._rate.source, LRScheduler):
            saved[_SCHEDULER_KEY] = self._rate.source.state_dict()
        return saved

    @naming_the_file
    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Continues from what `state_dict` gave, for parameters of the same names. A fault changes nothing."""
        given = dict(state_dict)
        schedule = given.pop(_SCHEDULER_KEY, None)
        install = self._prepare_restore(given, self._parameter_list or ())
        if schedule is not None and isinstance(self._rate.source, LRScheduler):
            self._rate.source.set_state_dict(schedule)
        install()

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        self.set_state_dict(state_dict)
