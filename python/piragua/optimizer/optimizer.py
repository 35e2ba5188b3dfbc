"""What all optimizers share: parameter groups, state, and the step in both modes."""

import dataclasses
import functools
import numbers
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from piragua import _C_ops, tensor
from piragua._core import DataType, Operation, Program, Tensor, Value
from piragua._methods.eager import as_stored_tensor
from piragua.autograd.grad_mode import no_grad
from piragua.autograd.ir_backward import append_backward
from piragua.framework import mode
from piragua.framework.dtype import HALF_TYPES
from piragua.framework.program import is_input, parameters_of
from piragua.nn.clip import ClipGradBase
from piragua.optimizer.lr import LRScheduler
from piragua.optimizer.rate import Rate
from piragua.regularizer import L2Decay, WeightDecayRegularizer
from piragua.static.inputs import create_state
from piragua.utils import unique_name

Pairs = list[tuple[Any, Any]]

_SCHEDULER_KEY = "LR_Scheduler"
_MASTERS_KEY = "master_weights"


@dataclasses.dataclass
class State:
    """What an optimizer keeps for one parameter."""

    parameter: Any
    # A float32 copy of a half-precision parameter, which takes the updates.
    master: Any = None
    accumulators: dict[str, Any] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class Accumulator:
    """The shape and first value of a tensor that an optimizer keeps for a parameter."""

    shape: list[int]
    initial: float = 0.0


def _keep(name: str, shape: list[int], dtype: DataType, initial: Callable[[], Any]) -> Any:
    """A tensor that lasts from step to step, in the current mode."""
    if mode.in_pir_mode():
        return create_state(unique_name.generate(name), shape, dtype, initial)
    kept = initial()
    # Eager state shares no scope, so its names need not count up, and a checkpoint fits any new optimizer.
    kept.name = f"{name}_0"
    return kept


def _first_contents(parameter: Any) -> Any:
    """The parameter, as the startup program can read it."""
    if isinstance(parameter, Tensor):
        return parameter
    declared = mode.default_main_program().find(parameter.name)
    return _C_ops.parameter(parameter.name, parameter.shape, parameter.dtype) if declared is None else declared


def _in_program_of(loss: Value, listed: Any) -> Value | None:
    """A listed parameter as a value of the program of `loss`; None for a parameter that the program does not use."""
    if isinstance(listed, str):
        return loss.block.var(listed)
    if not isinstance(listed, Value):
        raise TypeError(f"a static program is trained on Values or their names, not {type(listed).__name__}")
    return listed if listed.program is loss.program else loss.program.find(listed.name)


def _computations(program: Program) -> list[Operation]:
    return [operation for operation in program.operations() if not is_input(operation)]


def _contents(kept: Any) -> Any:
    return kept.get_value() if isinstance(kept, Value) else kept


class Optimizer:
    """The base of all optimizers. A subclass names its `_accumulators` and defines `_update`.

    `parameters` is a list of parameters, or of groups: dicts with "params" and settings of their own. A group's
    "learning_rate" (by default 1) multiplies the optimizer's, in place of the factor in each ParamAttr. In static
    mode `parameters` may be None, for all those of the program.
    """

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
        self._multi_precision = multi_precision
        self._defaults = {
            "learning_rate": None,
            "weight_decay": weight_decay,
            "grad_clip": grad_clip,
            **(settings or {}),
        }
        self._check_settings(self._defaults)
        # All are keyed by identity, since == on tensors compares their contents.
        self._parameters: dict[int, Any] | None = None if parameters is None else {}
        self._settings: dict[int, dict[str, Any]] = {}
        self._states: dict[int, State] = {}
        self._param_groups: list[dict[str, Any]] = []
        entries = [] if parameters is None else list(parameters)
        if entries and isinstance(entries[0], dict):
            for group in entries:
                self._add_param_group(group)
        else:
            self._add_param_group({"params": entries, "learning_rate": None})

    @property
    def _learning_rate(self) -> float | LRScheduler:
        return self._rate.source

    @property
    def _grad_clip(self) -> Any:
        return self._defaults["grad_clip"]

    @property
    def _parameter_list(self) -> list[Any] | None:
        return None if self._parameters is None else list(self._parameters.values())

    def _add_param_group(self, group: Any) -> None:
        if not isinstance(group, dict) or "params" not in group:
            raise TypeError("each parameter group must be a dict with the key 'params'")
        members = [group["params"]] if isinstance(group["params"], Tensor | Value) else list(group["params"])
        if unknown := [key for key in group if key not in (*self._defaults, "params", "name")]:
            warnings.warn(f"{type(self).__name__} has no setting named {unknown} for a parameter group", stacklevel=4)
        settings = {**self._defaults, "learning_rate": 1.0, **group, "params": members}
        self._check_settings(settings)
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

    def _regularizer(self, settings: Mapping[str, Any]) -> Any:
        """What `weight_decay` adds to the gradients of parameters that have no regularizer of their own."""
        decay = settings["weight_decay"]
        if isinstance(decay, numbers.Real):
            return L2Decay(float(decay)) if decay else None
        return decay

    def _accumulators(self, parameter: Any, settings: Mapping[str, Any]) -> dict[str, Accumulator]:
        return {}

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

    def _new_state(self, parameter: Any) -> State:
        state, owner = State(parameter), parameter.name
        is_half = parameter.dtype in HALF_TYPES
        dtype = DataType.FLOAT32 if is_half else parameter.dtype
        if is_half and self._multi_precision:
            state.master = _keep(
                f"{owner}_fp32_master", parameter.shape, dtype, lambda: tensor.cast(_first_contents(parameter), dtype)
            )
            owner = state.master.name
        for kind, accumulator in self._accumulators(parameter, self._settings_for(parameter)).items():
            fill = functools.partial(tensor.full, accumulator.shape, accumulator.initial, dtype)
            state.accumulators[kind] = _keep(f"{owner}_{kind}", accumulator.shape, dtype, fill)
        return state

    def _clipped(self, pairs: Pairs) -> Pairs:
        """As in Paddle, each group is clipped by itself."""
        if all(settings["grad_clip"] is None for settings in (self._defaults, *self._param_groups)):
            return pairs
        groups: dict[int, tuple[Any, Pairs]] = {}
        for pair in pairs:
            settings = self._settings_for(pair[0])
            groups.setdefault(id(settings), (settings["grad_clip"], []))[1].append(pair)
        return [pair for clip, members in groups.values() for pair in (members if clip is None else clip(members))]

    def _regularized(self, parameter: Any, gradient: Any) -> Any:
        regularizer = getattr(parameter, "regularizer", None) or self._regularizer(self._settings_for(parameter))
        if regularizer is None:
            return gradient
        if not isinstance(regularizer, WeightDecayRegularizer):
            raise TypeError(f"the regularizer of {parameter.name} is {type(regularizer).__name__}, not such as L2Decay")
        return gradient + regularizer(parameter, gradient, None)

    def _apply(self, pairs: Pairs, rate: Any) -> None:
        with no_grad():
            # Whatever can be refused is refused before the first parameter changes.
            pairs = [
                (parameter, self._regularized(parameter, gradient)) for parameter, gradient in self._clipped(pairs)
            ]
            for parameter, _ in pairs:
                if id(parameter) not in self._states:
                    self._states[id(parameter)] = self._new_state(parameter)
            for parameter, gradient in pairs:
                settings = self._settings_for(parameter)
                factor = settings["learning_rate"]
                if factor is None:
                    factor = getattr(parameter, "optimize_attr", {}).get("learning_rate", 1.0)
                self._update(self._states[id(parameter)], gradient, rate if factor == 1 else rate * factor, settings)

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

    clear_gradients = clear_grad

    def backward(
        self, loss: Any, startup_program: Any = None, parameters: Any = None, no_grad_set: Any = None
    ) -> Pairs:
        """The (parameter, gradient) pairs. Static mode appends the gradients; eager mode takes the existing ones."""
        if not isinstance(loss, Tensor | Value):
            raise AssertionError(f"loss must be a Tensor or a Value, not {type(loss).__name__}")
        if isinstance(loss, Tensor):
            excluded = {getattr(item, "name", item) for item in no_grad_set or ()}
            return [pair for pair in self._eager_pairs(parameters) if not excluded or pair[0].name not in excluded]
        if any(size != 1 for size in loss.shape):
            raise AssertionError(f"loss must have one element, but its shape is {loss.shape}; take its mean or sum")
        listed = self._parameter_list if parameters is None else parameters
        if listed is None:
            listed = parameters_of(loss.program)
        candidates = [_in_program_of(loss, item) for item in listed]
        trained = [parameter for parameter in candidates if parameter is not None and not parameter.stop_gradient]
        return [pair for pair in append_backward(loss, trained, no_grad_set) if pair[1] is not None]

    def minimize(
        self, loss: Any, startup_program: Program | None = None, parameters: Any = None, no_grad_set: Any = None
    ) -> tuple[list[Operation], Pairs]:
        """Appends the gradients of `loss` and one step to its program, and returns (new ops, (parameter, gradient)s).

        In eager mode it takes a step with the gradients that `loss.backward()` left.
        """
        pairs = self.backward(loss, startup_program, parameters, no_grad_set)
        with mode.program_guard(mode.default_main_program(), startup_program):
            return self.apply_gradients(pairs), pairs

    def state_dict(self) -> dict[str, Any]:
        """The accumulators by name, the master weights and the schedule. Static state is read from the scope."""
        states = self._states.values()
        saved: dict[str, Any] = {}
        for state in states:
            for kept in state.accumulators.values():
                if kept.name in saved:
                    raise ValueError(f"state is saved by name, but two parameters are named {state.parameter.name}")
                saved[kept.name] = _contents(kept)
        masters = {state.parameter.name: _contents(state.master) for state in states if state.master is not None}
        if masters:
            saved[_MASTERS_KEY] = masters
        if isinstance(self._rate.source, LRScheduler):
            saved[_SCHEDULER_KEY] = self._rate.source.state_dict()
        return saved

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Continues from what `state_dict` gave, for parameters of the same names. A fault changes nothing."""
        given = dict(state_dict)
        schedule, masters = given.pop(_SCHEDULER_KEY, None), dict(given.pop(_MASTERS_KEY, {}))
        states = dict(self._states)
        with no_grad():
            for parameter in self._parameter_list or ():
                if isinstance(parameter, Tensor) and not parameter.stop_gradient and id(parameter) not in states:
                    states[id(parameter)] = self._new_state(parameter)

        updates = []
        for state in states.values():
            names = [kept.name for kept in state.accumulators.values()]
            if any(name in given for name in names):
                if missing := [name for name in names if name not in given]:
                    raise AssertionError(f"the state dict has only a part of a parameter's state; it lacks {missing}")
                updates += [(kept, given.pop(kept.name)) for kept in state.accumulators.values()]
            if state.master is not None and state.parameter.name in masters:
                updates.append((state.master, masters.pop(state.parameter.name)))
        if given or masters:
            raise AssertionError(f"these entries belong to no parameter of this optimizer: {[*given, *masters]}")
        updates = [(kept, as_stored_tensor(np.array(contents), kept)) for kept, contents in updates]

        if schedule is not None and isinstance(self._rate.source, LRScheduler):
            self._rate.source.set_state_dict(schedule)
        for kept, contents in updates:
            kept.set_value(contents)
        self._states = states
