"""`backward()`, `paddle.grad`, `grad` and `stop_gradient` inside a trace."""

import enum
from typing import Any

from piragua import _C_ops, _core
from piragua._core import Value
from piragua.framework.tracing import refuse
from piragua.jit.places import Place
from piragua.jit.storage import detached, needs_gradient
from piragua.jit.values import INEXACT, Slot, notes, raw_ops

# The answers of `_core.gradient_state`.
_NONE, _CLEARED, _PRESENT = 1, 2, 4


class Change(enum.IntEnum):
    """What a `grad` holds where that takes no computing. The first three are those of `_core.TracedFunction`."""

    REMOVED = 0
    ZERO = 1
    ZERO_IF_PRESENT = 2
    UNTOUCHED = 3


class _Gradient(Place):
    def __init__(self, gradients: "Gradients", leaf: Value) -> None:
        self._gradients, self._leaf = gradients, leaf
        self.name, self.key = "a gradient", (id(leaf), "grad")
        self.original = gradients.state_of(leaf)

    def get(self) -> Any:
        return self._gradients.get(self._leaf)

    def set(self, value: Any) -> None:
        self._gradients.states[id(self._leaf)] = (self._leaf, Change.REMOVED if value is None else value)


class Gradients:
    def __init__(self, trace: Any) -> None:
        self._trace = trace
        self.states: dict[int, tuple[Value, Any]] = {}
        self.leaves: list[Value] = []
        self.has_run_backward = False
        self._zeros: dict[int, Value] = {}

    def state_of(self, leaf: Value) -> Any:
        state = self.states.get(id(leaf), (leaf, Change.UNTOUCHED))[1]
        return Change.ZERO if id(state) in self._zeros and notes(state).version == 0 else state

    def get(self, leaf: Value) -> Any:
        state, slot = self.states.get(id(leaf), (leaf, Change.UNTOUCHED))[1], notes(leaf).slot
        if state is Change.UNTOUCHED or state is Change.ZERO_IF_PRESENT:
            found = _core.gradient_state(slot.tensor) if slot else _NONE
            if slot:
                slot.gradient_states &= found if found == _NONE or state is Change.UNTOUCHED else _CLEARED | _PRESENT
            if slot and found == _PRESENT and state is Change.UNTOUCHED:
                return self._as_input(slot)
            state = Change.REMOVED if found == _NONE else Change.ZERO
        if state is Change.ZERO:
            with raw_ops(gradients=False):
                state = _C_ops.full_like(leaf, 0)
            self._zeros[id(state)] = state
            if not self._trace.depth:
                self.states[id(leaf)] = (leaf, state)
        return None if state is Change.REMOVED else state

    @staticmethod
    def _as_input(slot: Slot) -> Any:
        if slot.gradient is None:
            with raw_ops():
                slot.gradient = _C_ops.data(f"{slot.index}@GRAD", slot.shape, slot.tensor.dtype)
        return slot.gradient

    def set(self, leaf: Value, state: Any) -> None:
        place = _Gradient(self, leaf)
        if self._trace.depth:
            self._trace.gradient_places.setdefault(place.key, place)
        place.set(state)

    def clear(self, leaf: Value, set_to_zero: bool) -> None:
        state = self.state_of(leaf)
        if not set_to_zero or state is Change.REMOVED:
            self.set(leaf, Change.REMOVED)
        elif state is not Change.ZERO_IF_PRESENT:
            self.set(leaf, Change.ZERO_IF_PRESENT if state is Change.UNTOUCHED else Change.ZERO)

    def _accumulate(self, leaf: Value, gradient: Value) -> None:
        state, slot = self.state_of(leaf), notes(leaf).slot
        if slot and state is Change.UNTOUCHED:
            # No gradient and a cleared one are the same here, so the first step's trace serves the others.
            if _core.gradient_state(slot.tensor) == _PRESENT:
                state = self.get(leaf)
            else:
                slot.gradient_states &= _NONE | _CLEARED
        if isinstance(state, Value):
            with raw_ops(gradients=False):
                gradient = _C_ops.add(self._trace.storage.read(state), gradient)
        self.set(leaf, gradient)

    def _differentiate(self, outputs: Any, cotangents: Any, inputs: list[Value], blocked: Any, records: bool) -> Any:
        trace = self._trace
        if trace.depth and any(notes(each).version for each in inputs):
            refuse("inside control flow on tensors, no gradient can be taken for a tensor that was changed in place")
        targets = [trace.read(each) for each in outputs]
        weights = [None if each is None else trace.read(each) for each in cotangents]
        stops = [trace.lift(each) for each in blocked]
        with raw_ops(records):
            found = trace.program.gradients(targets, weights, inputs, stops)
        return [None if notes(value).stops else gradient for value, gradient in zip(inputs, found, strict=True)]

    def grad(self, outputs: Any, cotangents: Any, inputs: Any, blocked: Any, _retain: bool, create_graph: bool) -> Any:
        values = [self._trace.lift(each) for each in inputs]
        for slot in filter(None, (notes(each).slot for each in values)):
            slot.is_differentiated = True
            self._require_plain_leaves(slot)
        return self._differentiate(outputs, cotangents, values, blocked, create_graph)

    def _require_plain_leaves(self, differentiated: Slot) -> None:
        """The history of another input might lead to the one that is differentiated."""
        for slot in self._trace.slots:
            if slot is differentiated or slot.value is None or slot.stop_gradient or slot.is_plain_leaf:
                continue
            if not slot.tensor.is_leaf:
                refuse("a gradient is taken where a tensor from outside has a history")
            slot.is_plain_leaf = not _core.has_history_or_hooks(slot.tensor)

    def backward(self, outputs: Any, cotangents: Any, _retain_graph: bool) -> list[Any]:
        """Returns the tensors from outside that it has reached."""
        if self._trace.depth:
            refuse("backward() cannot stand inside control flow that depends on tensors")
        self.has_run_backward = True
        outputs = [self._trace.lift(each) for each in outputs]
        leaves, reached = [leaf for leaf in self.leaves if not leaf.stop_gradient], []
        for leaf, gradient in zip(leaves, self._differentiate(outputs, cotangents, leaves, [], False), strict=True):
            if gradient is None:
                continue
            if slot := notes(leaf).slot:
                if _core.has_history_or_hooks(slot.tensor):
                    refuse("backward() reaches a tensor from outside that has a history or a gradient hook")
                slot.is_plain_leaf = True
                reached.append(slot.tensor)
            self._accumulate(leaf, gradient)
        return reached

    def set_stop_gradient(self, value: Value, stops: bool) -> None:
        own = notes(value)
        if own.slot and self._trace.depth:
            refuse("inside control flow on tensors, stop_gradient cannot be set for a tensor from outside")
        if own.slot:
            own.slot.new_stop_gradient = stops
        if needs_gradient(value) or stops or value.dtype not in INEXACT:
            own.stops = stops and needs_gradient(value)
            return
        if own.slot and own.is_read:
            refuse("a tensor from outside starts to need a gradient after it was used")
        if not own.slot:
            with raw_ops():
                _C_ops.assign_out_(detached(value), value)
        _core.set_needs_gradient(value)
        own.is_leaf = True
        self.leaves.append(value)

    def changes(self) -> list[tuple[int, Any]]:
        """For `_core.TracedFunction`."""
        changes = []
        for slot in self._trace.slots:
            state = Change.UNTOUCHED if slot.value is None else self.state_of(slot.value)
            if state is Change.UNTOUCHED and slot.gradient is not None and notes(slot.gradient).version:
                state = slot.gradient
            if state is not Change.UNTOUCHED:
                changes.append((slot.index, self._trace.read(state) if isinstance(state, Value) else int(state)))
        return changes
