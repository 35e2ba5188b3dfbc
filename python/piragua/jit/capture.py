"""Traces one call, and keeps what later calls need: the guards, the compiled program and the effects."""

import dataclasses
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from piragua import _core
from piragua._core import Program, Tensor, Value
from piragua.framework.tracing import Uncapturable, refuse
from piragua.jit import reporting, runtime
from piragua.jit.overrides import overridden
from piragua.jit.places import UNSET, Attribute
from piragua.jit.regions import Escaped
from piragua.jit.source import is_library_file
from piragua.jit.structures import Arguments, Builder, Outputs
from piragua.jit.trace import Trace


@dataclasses.dataclass
class Obstacle:
    """Why a call runs eagerly, and the user's line at which that showed."""

    reason: str
    file: str
    line: int
    cause: BaseException | None = None


@dataclasses.dataclass
class ConcreteProgram:
    """A traced program. `parameters` pairs each eager tensor that it reads, arguments apart, with its Value.

    `outputs` are those that are `returned`, and then what the function prints or leaves in attributes.
    """

    main_program: Program
    inputs: list[Value]
    outputs: list[Value]
    parameters: list[tuple[Tensor, Value]]
    returned: list[Value]


class Capture:
    """What one trace has left. With an `obstacle` it only knows which calls must run eagerly."""

    def __init__(self, function: Any, call: Any, specs: Any, tensors: list[Tensor], unrolls: bool = False) -> None:
        self.obstacle: Obstacle | None = None
        self._effects: list[tuple[Callable[..., Any], Builder, Builder]] = []
        self._flags: list[tuple[int, bool]] = []
        trace = Trace(unrolls)
        with overridden(), trace.active():
            try:
                self._record(trace, function, call, specs, tensors)
            except Escaped as escaped:
                self.obstacle = obstacle_from(escaped.__cause__ or escaped, function, trace.conflicts)
            except (Uncapturable, Exception) as error:
                self.obstacle = obstacle_from(error, function, trace.conflicts)
            finally:
                with trace.active(False):
                    for place in trace.written.values():
                        place.undo()
                    changed = trace.watcher.finish()
        if self.obstacle is None:
            try:
                if changed is not None:
                    refuse(f"it changes {changed} or an object from outside in a way that cannot be repeated")
                self._compile(trace)
            except (Uncapturable, Exception) as error:
                self.obstacle = obstacle_from(error, function, {})
        reporting.traces.report(1, lambda: "to_static traced the function at {}:{}".format(*definition_of(function)))
        reporting.traces.report(2, lambda: str(trace.program))
        self.could_unroll, self.has_collectives = trace.could_unroll, trace.has_collectives
        self._make_guards(trace)

    def _record(self, trace: Trace, function: Any, call: Any, specs: Any, tensors: list[Tensor]) -> None:
        arguments = Arguments(trace, call, specs, tensors)
        trace.watcher.meet(function)
        returned = runtime.callee(function)(*arguments.values[0], **arguments.values[1])
        arguments.require_unchanged()
        outputs = Outputs(trace)
        self._build = outputs.builder_for(returned)
        returned_values = list(outputs.values)
        effects = list(trace.deferred)
        for place in trace.written.values():
            # A variable is guarded, so one that holds what it did need not be set.
            if isinstance(place, Attribute) or place.get() is not place.original:
                effects.append((place.set, [place.get()], {}))
        self._effects = [(effect, *map(outputs.builder_for, given)) for effect, *given in effects]  # type: ignore[misc]
        self._gradient_changes = trace.gradients.changes()
        used = [slot for slot in trace.slots if slot.value is not None]
        self._flags = [(slot.index, slot.new_stop_gradient) for slot in used if slot.new_stop_gradient is not None]
        self.concrete = ConcreteProgram(
            trace.program,
            [slot.value for slot in used if slot.is_argument],
            outputs.values,
            [(slot.tensor, slot.value) for slot in used if not slot.is_argument],
            returned_values,
        )

    def _compile(self, trace: Trace) -> None:
        # A backward pass inside the function has used up the graph.
        is_differentiable = not trace.gradients.has_run_backward and (
            _core.is_grad_enabled() or any(not each.stop_gradient for each in self.concrete.outputs)
        )
        if is_differentiable and trace.loses_gradients(self.concrete.outputs):
            refuse("a result needs the gradient of a tensor that the function has changed in place under no_grad")
        saved = list(trace.costly.values()) if is_differentiable else []
        updated = [slot.value for slot in trace.updated_slots()]
        self._function = _core.TracedFunction(
            trace.program, self.concrete.outputs, saved, updated, self._gradient_changes, is_differentiable
        )
        self._distinct = trace.distinct_slots()
        self._rates: list[list[Any]] = [[rate, tensor, 0.0] for rate, tensor in trace.rates.items()]

    def _make_guards(self, trace: Trace) -> None:
        slots = [
            (
                None if slot.is_argument else slot.tensor,
                not slot.is_argument and not slot.is_irreplaceable,
                slot.tensor.dtype,
                slot.shape,
                slot.stop_gradient,
                slot.is_plain_leaf,
                slot.gradient_states,
                slot.tensor._device,
            )
            for slot in trace.slots
        ]
        # The guards borrow these.
        self._guarded = slots, trace.watcher.entries, trace.watcher.outside_objects()
        self._guards = _core.Guards(slots, trace.watcher.entries, UNSET)
        self._tests, self._slot_tests = trace.watcher.tests, list(trace.slot_tests.values())
        for slot in trace.slots:
            if slot.is_argument:
                slot.tensor = None  # type: ignore[assignment]

    def match(self, tensors: list[Tensor]) -> list[Tensor] | None:
        """The tensors of all slots, if the trace fits a call with these."""
        slots = self._guards.match(tensors)
        if slots is not None and self._slot_tests and not all(test(slots) for test in self._slot_tests):
            return None
        return slots if slots is None or not self._tests or all(test() for test in self._tests) else None

    def run(self, slots: list[Tensor]) -> list[Tensor] | None:
        """None if tensors that it writes share their storage with others. If it raises, nothing has changed."""
        for one, another in self._distinct:
            if slots[one] is slots[another]:
                return None
        for entry in self._rates:
            if (rate := entry[0]()) != entry[2]:
                entry[1]._rebind(_core.from_numpy(np.array(rate, np.float64)))
                entry[2] = rate
        for index, stops in self._flags:
            slots[index].stop_gradient &= stops
        return self._function.run(slots)

    def finish(self, outputs: list[Tensor], slots: list[Tensor]) -> Any:
        for index, stops in self._flags:
            slots[index].stop_gradient = stops
        for effect, arguments, keywords in self._effects:
            effect(*arguments(outputs, slots), **keywords(outputs, slots))
        return self._build(outputs, slots)


def capture_call(function: Any, call: Any, specs: Any, tensors: list[Tensor]) -> Capture:
    capture = Capture(function, call, specs, tensors)
    may_succeed = capture.obstacle is not None and capture.could_unroll
    return Capture(function, call, specs, tensors, unrolls=True) if may_succeed else capture


def definition_of(function: Any) -> tuple[str, int]:
    code = getattr(getattr(function, "__wrapped__", function), "__code__", None)
    return ("<unknown>", 1) if code is None else (code.co_filename, code.co_firstlineno)


def obstacle_from(error: BaseException, function: Any, conflicts: dict[str, str]) -> Obstacle:
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    file, line = next((frame for frame in reversed(frames) if not is_library_file(frame[0])), definition_of(function))
    if isinstance(error, Uncapturable):
        return Obstacle(str(error), file, line)
    unset = (reason for name, reason in conflicts.items() if isinstance(error, NameError) and f"'{name}'" in str(error))
    return Obstacle(next(unset, f"{type(error).__name__}: {error}"), file, line, error)
