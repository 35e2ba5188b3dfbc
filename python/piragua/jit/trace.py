"""One run of a function on Values: the program, the eager tensors that it reads, and what else it leaves behind."""

import contextlib
from collections.abc import Callable, Iterator
from types import CellType
from typing import Any

import numpy as np

from piragua import _C_ops, _core
from piragua._core import Program, Tensor, Value
from piragua.framework.tracing import refuse, this_thread
from piragua.jit.gradients import Gradients
from piragua.jit.places import Attribute, Place
from piragua.jit.storage import Storage, needs_gradient
from piragua.jit.values import Slot, is_number, marked_as_number, notes, raw_ops, settle_numbers
from piragua.jit.watching import Watcher
from piragua.tensor._arguments import shapes_agree
from piragua.utils.nest import map_structure

COSTLY_OPS = ("matmul", "linear", "addmm", "bmm", "einsum", "attention", "conv", "depthwise_conv", "deformable_conv")
COLLECTIVE_OPS = ("dist_", "sync_batch_norm")
# While a trace runs, the method that is on the class guards what it reads.
eager_numpy: Any = vars(Tensor)["numpy"]
eager_stop_gradient: Any = vars(Tensor)["stop_gradient"]


def _each(argument: Any, function: Callable[[Any], Any]) -> Any:
    if isinstance(argument, list | tuple):
        return [_each(item, function) for item in argument]
    return function(argument) if isinstance(argument, Tensor | Value) else argument


class Trace:
    def __init__(self, unrolls: bool) -> None:
        """With `unrolls`, a loop whose trips are known never becomes a loop of the program."""
        self.unrolls, self.could_unroll = unrolls, False
        self.program = Program()
        self.slots: list[Slot] = []
        # Guards that take the tensors of all slots.
        self.slot_tests: dict[Any, Callable[[list[Tensor]], bool]] = {}
        self.storage = Storage()
        self.gradients = Gradients(self)
        # The places outside that were assigned to, and the gradients that were set inside control flow.
        self.written: dict[Any, Place] = {}
        self.gradient_places: dict[Any, Place] = {}
        self.watcher = Watcher(self.slot_of, self.written)
        # How many loops and branches of the program are open.
        self.depth = 0
        self.spoiled: dict[int, tuple[CellType, str]] = {}
        self.partly_set: dict[Any, Place] = {}
        self.conflicts: dict[str, str] = {}
        # Calls that are made after each run, as (function, arguments, keywords).
        self.deferred: list[tuple[Any, Any, Any]] = []
        self.rates: dict[Callable[[], float], Tensor] = {}
        self.has_changed_rate = self.has_collectives = False
        # What is worth keeping for a backward pass from outside.
        self.costly: dict[int, Value] = {}
        self._slots_by_id: dict[int, Slot] = {}
        self._hook = self._on_op

    @contextlib.contextmanager
    def active(self, is_active: bool = True) -> Iterator[None]:
        previous = this_thread.trace, _core.set_tracing(*((self.program, self._hook) if is_active else (None, None)))
        this_thread.trace = self if is_active else None
        try:
            yield
        finally:
            this_thread.trace = previous[0]
            _core.set_tracing(*previous[1])

    def add_argument(self, tensor: Tensor, shape: list[int]) -> Value:
        self.slots.append(Slot(len(self.slots), tensor, shape, eager_stop_gradient.__get__(tensor), is_argument=True))
        return self._declare(self.slots[-1])

    def slot_of(self, tensor: Tensor) -> Slot:
        if id(tensor) not in self._slots_by_id:
            self.slots.append(Slot(len(self.slots), tensor, list(tensor.shape), eager_stop_gradient.__get__(tensor)))
            self._slots_by_id[id(tensor)] = self.slots[-1]
        return self._slots_by_id[id(tensor)]

    def _declare(self, slot: Slot) -> Any:
        with raw_ops():
            value = slot.value = _C_ops.data(str(slot.index), slot.shape, slot.tensor.dtype)
        notes(value).slot = slot
        if not slot.stop_gradient:
            _core.set_needs_gradient(value)
            notes(value).is_leaf = slot.tensor.is_leaf
            self.gradients.leaves.append(value)
        return value

    def lift(self, item: Any) -> Any:
        """The Value that stands for a tensor of either kind."""
        if isinstance(item, Value):
            if item.program is not self.program:
                refuse("a Value of another program is used")
            return item
        slot = self.slot_of(item)
        return self._declare(slot) if slot.value is None else slot.value

    def read(self, item: Any) -> Value:
        return self.storage.read(self.lift(item))

    def read_all(self, structure: Any) -> Any:
        return map_structure(lambda item: self.read(item) if isinstance(item, Tensor | Value) else item, structure)

    def read_contents(self, tensor: Tensor) -> Any:
        """Python sees an eager tensor's elements, so they become a guard."""
        slot = self.slot_of(tensor)
        if slot.value is not None and notes(slot.value).version:
            refuse("Python reads the contents of a tensor that the function has changed")
        slot.is_fixed = True
        self.watcher.guard_elements(tensor, eager_numpy)
        return tensor

    def rate_of(self, rate: Callable[[], float]) -> Value:
        """A learning rate, as an input that is set before each run."""
        if self.has_changed_rate:
            refuse("a learning rate is used after the function has changed it; step the scheduler last, or outside")
        if rate not in self.rates:
            self.rates[rate] = _core.from_numpy(np.zeros((), np.float64))
        return marked_as_number(self.lift(self.rates[rate]))

    def defer(self, function: Any, arguments: Any, keywords: Any) -> None:
        if self.depth:
            refuse(f"{function.__name__}() cannot stand inside control flow that depends on tensors")

        def as_now(item: Any) -> Any:
            return item if is_number(item) else _C_ops.assign(item)

        self.deferred.append(
            (
                function,
                [_each(each, as_now) if isinstance(each, Tensor | Value) else each for each in arguments],
                keywords,
            )
        )

    def storing(self, owner: Any, name: str) -> None:
        """An attribute of an object from outside is about to be assigned."""
        if (id(owner), name) not in self.written:
            if self.depth:
                self.watcher.read_attribute(owner, name)
            self.written[id(owner), name] = Attribute(owner, name)

    def _on_op(self, name: str, given: list[Any]) -> Any:
        if name in ("data", "parameter", "set_parameter"):
            refuse("the inputs of a static program cannot be declared here")
        self.has_collectives |= name.startswith(COLLECTIVE_OPS)
        arguments, kinds = list(given), [kind for _, kind in _core.parameters_of(name)]
        updates: list[tuple[Any, Value, Value]] = []

        def target_for(item: Any) -> Value:
            updates.append((item, value := self.lift(item), self.storage.current(value)))
            return updates[-1][2]

        def as_fixed(item: Any) -> Any:
            return self.read_contents(item) if isinstance(item, Tensor) else self.read(item)

        for index, kind in enumerate(kinds):
            arguments[index] = _each(given[index], {"updated": target_for, "fixed": as_fixed}.get(kind, self.read))
        gives_number = self._settle_numbers(name, arguments, kinds)
        if name == "assign_out_":
            self._require_same_type(*arguments)
        is_recorded = _core.is_grad_enabled() and not any(notes(value).stops for _, value, _ in updates)
        was_enabled = _core.is_grad_enabled()
        _core.set_grad_enabled(is_recorded)
        try:
            results = _core.ops[name](*arguments)
        finally:
            _core.set_grad_enabled(was_enabled)
        if gives_number:
            return marked_as_number(results)
        if name.startswith(COSTLY_OPS) and not self.depth and isinstance(results, Value) and needs_gradient(results):
            # An operand without a gradient may be the end of a frozen network, which backward need not run again.
            frozen = [each for each in arguments if isinstance(each, Value) and not needs_gradient(each)]
            self.costly.update({id(each): each for each in (results, *frozen) if not notes(each).slot})
        if not updates:
            base = self.lift(given[0]) if given and isinstance(given[0], Tensor | Value) else None
            self.storage.note_views(name, base, arguments, results)
            return results
        for _, value, target in updates:
            self.storage.note_write(value, target, is_recorded)
        # An op that only updates returns the very objects that it was given.
        originals = {id(target): item for item, _, target in updates}
        return _each(results, lambda result: originals.get(id(result), result))

    @staticmethod
    def _settle_numbers(name: str, arguments: list[Any], kinds: list[str]) -> bool:
        operands: list[Any] = []
        positions = [index for index, kind in enumerate(kinds) if kind in ("tensor", "updated")]
        for argument in (arguments[index] for index in positions):
            operands += argument if isinstance(argument, list) else [argument]
        if not any(map(is_number, operands)):
            return False
        # The exponent of `pow` is no tensor operand, but has its say in the type.
        operands += arguments[1:2] if name == "pow" else []
        gives_number, settled = settle_numbers(name, operands), iter(operands)
        for index in positions:
            is_list = isinstance(arguments[index], list)
            arguments[index] = [next(settled) for _ in arguments[index]] if is_list else next(settled)
        return gives_number

    @staticmethod
    def _require_same_type(source: Any, target: Value) -> None:
        if isinstance(source, Value) and (source.dtype != target.dtype or not shapes_agree(source.shape, target.shape)):
            refuse("a tensor takes another shape or dtype in place")

    def updated_slots(self) -> list[Slot]:
        updated = [slot for slot in self.slots if slot.value is not None and notes(slot.value).version]
        if not all(slot.is_argument or self.watcher.is_outside(slot.tensor) for slot in updated):
            refuse("a tensor is changed in place, and it cannot be told where that tensor came from")
        return updated

    def distinct_slots(self) -> list[tuple[int, int]]:
        """The pairs that must not hold one tensor, since a gradient or a flag would reach only one of its Values."""
        used = [slot for slot in self.slots if slot.value is not None]
        replaceable = [slot for slot in used if not slot.is_irreplaceable]
        return [
            (slot.index, other.index)
            for slot in used
            if slot.is_differentiated or slot.new_stop_gradient is not None
            for other in (replaceable if slot.is_irreplaceable else used)
            if other is not slot and (other.value.dtype, other.value.ndim) == (slot.value.dtype, slot.value.ndim)
        ]

    def loses_gradients(self, outputs: list[Value]) -> bool:
        return self.storage.has_used_lost_history and any(map(needs_gradient, outputs))
