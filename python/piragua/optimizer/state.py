"""The tensors that an optimizer keeps from step to step, and its checkpoints."""

import collections
import dataclasses
import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from piragua import _C_ops, _core, tensor
from piragua._core import DataType, Tensor, Value
from piragua._methods.eager import as_stored_tensor
from piragua.autograd.grad_mode import no_grad
from piragua.device.current import follows_operands
from piragua.framework import mode
from piragua.framework.dtype import HALF_TYPES
from piragua.framework.tracing import outlives_traces
from piragua.static.inputs import create_state
from piragua.static.lasting import in_current_program
from piragua.utils import unique_name

MASTERS_KEY = "master_weights"
# The attributes that a first step fills, so that a trace can guard them only afterwards.
STATE_TABLES = ("_states", "_accumulators", "_master_weights", "_accumulators_holder", "_already_create_accumulator")
# What tells apart the states of one parameter in several optimizers of a process.
_SERIAL_NUMBER = re.compile(r"(?<=_fp32_master)_\d+|_\d+$")


@dataclasses.dataclass
class State:
    """What an optimizer keeps for one parameter."""

    parameter: Any
    # A float32 copy of a half-precision parameter, which takes the updates.
    master: Any = None
    accumulators: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def tensors(self) -> list[Any]:
        return [kept for kept in (self.master, *self.accumulators.values()) if kept is not None]

    @property
    def owner(self) -> str:
        """The name that those of the accumulators start with."""
        return str((self.parameter if self.master is None else self.master).name)


@dataclasses.dataclass(frozen=True)
class Accumulator:
    """A tensor that an optimizer keeps for a parameter: by default in its dtype, but of at least 32 bits."""

    shape: list[int]
    initial: float = 0.0
    dtype: DataType | None = None


def keep(name: str, shape: list[int], dtype: DataType, initial: Callable[[], Any]) -> Any:
    """A tensor that lasts from step to step, in the current mode."""
    if mode.in_pir_mode():
        return create_state(unique_name.generate(name), shape, dtype, initial)
    kept = initial()
    # Eager state shares no scope, so its names need not count up, and a checkpoint fits any new optimizer.
    kept.name = f"{name}_0"
    return kept


def _contents(kept: Any) -> Any:
    return kept.get_value() if isinstance(kept, Value) else kept


def stem_of(name: Any) -> str:
    return _SERIAL_NUMBER.sub("", str(name))


def saved_array(contents: Any) -> Any:
    """A copy of a checkpoint's entry: a tensor, an array, or a pair of a name and an array."""
    is_named_pair = isinstance(contents, tuple) and len(contents) == 2 and isinstance(contents[0], str)
    return np.array(contents[1] if is_named_pair else contents)


def _fitted(contents: Any, kept: Any) -> Tensor:
    """New contents for `kept`. Paddle keeps some state in half precision that has 32 bits here."""
    given = _core.from_numpy(saved_array(contents))
    if given.dtype in HALF_TYPES and kept.dtype is DataType.FLOAT32:
        with mode.mode_guard(static=False):
            given = _C_ops.cast(given, kept.dtype)
    return as_stored_tensor(given, kept)


class StateKeeper:
    """The part of an optimizer that makes, saves and restores its state.

    Piragua's optimizers describe their state in `_layout`. A subclass that was written for Paddle calls
    `_add_accumulator` and `_get_accumulator`.
    """

    def __init__(self, name: str | None, multi_precision: bool) -> None:
        self._name = name
        self._multi_precision = multi_precision
        # Keyed by the parameter's identity, since == on tensors compares their contents.
        self._states: dict[int, State] = {}
        # The same tensors, as Paddle files them: by kind and owner, and by the parameter's name.
        self._accumulators: dict[str, dict[str, Any]] = collections.defaultdict(dict)
        self._master_weights: dict[str, Any] = {}
        # Restored entries that wait for a subclass's `_add_accumulator`.
        self._accumulators_holder: dict[str, Any] = {}
        self._already_create_accumulator: set[str] = set()

    def _layout_for(self, parameter: Any) -> dict[str, Accumulator]:
        raise NotImplementedError

    def _is_users_subclass(self) -> bool:
        return not type(self).__module__.startswith("piragua.")

    def _is_dtype_fp16_or_bf16(self, dtype: Any) -> bool:
        return dtype in HALF_TYPES

    def _titled(self, kind: str) -> str:
        return kind if self._name is None else f"{self._name}_{kind}"

    def _new_accumulator(self, owner: str, kind: str, accumulator: Accumulator, dtype: DataType) -> Any:
        dtype = dtype if accumulator.dtype is None else accumulator.dtype
        fill = functools.partial(tensor.full, accumulator.shape, accumulator.initial, dtype)
        return keep(f"{owner}_{self._titled(kind)}", accumulator.shape, dtype, fill)

    def _new_master(self, parameter: Any) -> Any:
        def widened() -> Any:
            return tensor.cast(in_current_program(parameter), DataType.FLOAT32)

        with no_grad():
            return keep(f"{parameter.name}_fp32_master", parameter.shape, DataType.FLOAT32, widened)

    @follows_operands
    def _new_state(self, parameter: Any) -> State:
        is_half = parameter.dtype in HALF_TYPES
        state = State(parameter, self._new_master(parameter) if is_half and self._multi_precision else None)
        for kind, accumulator in self._layout_for(parameter).items():
            dtype = DataType.FLOAT32 if is_half else parameter.dtype
            state.accumulators[kind] = self._new_accumulator(state.owner, kind, accumulator, dtype)
        return state

    def _file(self, state: State) -> State:
        self._states[id(state.parameter)] = state
        if state.master is not None:
            self._master_weights[state.parameter.name] = state.master
        for kind, kept in state.accumulators.items():
            self._accumulators[self._titled(kind)][state.owner] = kept
        return state

    @outlives_traces
    def _state_of(self, parameter: Any) -> State:
        """Made at its first use."""
        return self._states.get(id(parameter)) or self._file(self._new_state(parameter))

    @outlives_traces
    def _follow(self, parameter: Tensor) -> None:
        """If this parameter has left its state on another device, takes each state to where its parameter is."""
        state = self._states.get(id(parameter))
        if (
            state is None
            or next(iter(state.accumulators.values()), parameter if state.master is None else state.master)._device
            is parameter._device
        ):
            return
        for state in self._states.values():
            for kept in state.tensors:
                kept._rebind(_core.beside(kept, state.parameter))

    @outlives_traces
    def _create_master_weight(self, param: Any) -> Any:
        state = self._state_of(param)
        if state.master is None:
            state.master = self._new_master(param)
        return self._file(state).master

    @outlives_traces
    @follows_operands
    def _add_accumulator(
        self,
        name: str,
        param: Any,
        dtype: Any = None,
        fill_value: float = 0.0,
        shape: Sequence[int] | None = None,
        type: Any = None,
        device: Any = None,
    ) -> Any:
        """The accumulator `name` of a parameter or master weight. It is dense and beside it, whatever is asked."""
        if (existing := self._accumulators[self._titled(name)].get(param.name)) is not None:
            return existing
        accumulator = Accumulator(list(param.shape if shape is None else shape), fill_value)
        kept = self._new_accumulator(param.name, name, accumulator, _core.to_dtype(dtype or param.dtype))
        if (key := stem_of(kept.name)) in self._accumulators_holder:
            kept.set_value(_fitted(self._accumulators_holder[key][1], kept))
            del self._accumulators_holder[key]
        mastered = (state for state in self._states.values() if state.master is param)
        state = next(mastered, None) or self._state_of(param)
        state.accumulators[name] = self._accumulators[self._titled(name)][param.name] = kept
        return kept

    def _get_accumulator(self, name: str, param: Any) -> Any:
        kept = self._accumulators.get(self._titled(name), {}).get(param.name)
        if kept is None:
            raise LookupError(f"{type(self).__name__} keeps no accumulator {name!r} for {param.name}")
        return kept

    def _get_accumulator_master(self, name: str, param: Any) -> Any:
        return self._get_accumulator(name, self._master_weights.get(param.name, param))

    def get_opti_var_name_list(self) -> list[str]:
        """The names of the accumulators."""
        return [kept.name for state in self._states.values() for kept in state.accumulators.values()]

    def _saved_state(self) -> dict[str, Any]:
        states = self._states.values()
        saved = dict(self._accumulators_holder.values())
        for state in states:
            for kept in state.accumulators.values():
                if kept.name in saved:
                    raise ValueError(f"state is saved by name, but two parameters are named {state.parameter.name}")
                saved[kept.name] = _contents(kept)
        masters = {state.parameter.name: _contents(state.master) for state in states if state.master is not None}
        if masters:
            saved[MASTERS_KEY] = masters
        return saved

    def _prepare_restore(self, saved: Mapping[str, Any], parameters: Iterable[Any]) -> Callable[[], None]:
        """Checks what `_saved_state` gave, and returns a function that installs it and cannot fail."""
        masters = dict(saved.get(MASTERS_KEY, {}))
        given = {stem_of(name): (name, contents) for name, contents in saved.items() if name != MASTERS_KEY}
        unseen = (each for each in parameters if isinstance(each, Tensor) and id(each) not in self._states)
        restored: list[State] = []
        updates: list[tuple[Any, Tensor]] = []
        for state in [*self._states.values(), *map(self._new_state, unseen)]:
            found, accumulators = [], state.accumulators.values()
            if any(stem_of(kept.name) in given for kept in accumulators):
                if missing := [kept.name for kept in accumulators if stem_of(kept.name) not in given]:
                    raise AssertionError(f"the state dict has only a part of a parameter's state; it lacks {missing}")
                found = [(kept, given.pop(stem_of(kept.name))[1]) for kept in accumulators]
            if state.master is not None and state.parameter.name in masters:
                found.append((state.master, masters.pop(state.parameter.name)))
            if found:
                restored.append(state)
                updates += [(kept, _fitted(contents, kept)) for kept, contents in found]
        if masters or (given and not self._is_users_subclass()):
            strangers = [*(name for name, _ in given.values()), *masters]
            raise AssertionError(f"these entries belong to no parameter of this optimizer: {strangers}")

        def install() -> None:
            for kept, contents in updates:
                kept.set_value(contents)
            for state in restored:
                self._file(state)
            self._accumulators_holder = given

        return install
