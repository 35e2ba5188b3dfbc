"""Takes the tensors out of a call's arguments, and puts tensors back into what the function returned."""

import copy
import dataclasses
import operator
from collections.abc import Callable, Iterator
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from piragua import _C_ops, _core
from piragua._core import Tensor, Value
from piragua.framework.parameter import Parameter
from piragua.framework.tracing import refuse
from piragua.jit.lists import grown_in
from piragua.jit.places import UNSET
from piragua.jit.runtime import require_repeatable
from piragua.jit.trace import Trace
from piragua.jit.values import is_number, notes
from piragua.jit.watching import ATOMS
from piragua.static.input_spec import InputSpec

# Makes an object from a run's outputs and from the tensors in its slots.
Builder = Callable[[list[Tensor], list[Tensor]], Any]


def _is_operand(item: Any) -> bool:
    is_array = isinstance(item, np.ndarray) and item.dtype.kind in "biufc"
    return is_array or (isinstance(item, Tensor) and not isinstance(item, Parameter))


def _parts(item: Any) -> dict[Any, Any] | None:
    if isinstance(item, list | tuple):
        return dict(enumerate(item))
    if dataclasses.is_dataclass(item) and not isinstance(item, type) and hasattr(item, "__dict__"):
        return dict(vars(item)) if any(map(_is_operand, vars(item).values())) else None
    return dict(item) if isinstance(item, dict) else None


def _remade(model: Any, parts: dict[Any, Any]) -> Any:
    if isinstance(model, tuple):
        return type(model)(*parts.values()) if hasattr(model, "_fields") else type(model)(parts.values())
    if isinstance(model, list):
        return type(model)(parts.values())
    result = copy.copy(model)
    (result if isinstance(model, dict) else vars(result)).update(parts)
    return result


def key_of(item: Any, tensors: list[Tensor]) -> Any:
    """All that a trace may depend on but the tensors, which are appended. Other objects count by their identity."""
    if _is_operand(item):
        tensors.append(item if isinstance(item, Tensor) else _core.copy_here(item))
        return Tensor
    if isinstance(item, ATOMS):
        # 0.0 equals -0.0, and NaN does not equal itself.
        return type(item), repr(item) if isinstance(item, float | complex | np.inexact) else item
    if (parts := _parts(item)) is not None:
        return type(item), *((key, key_of(part, tensors)) for key, part in parts.items())
    return (id(item.__func__), id(item.__self__)) if isinstance(item, MethodType) else id(item)


def with_tensors(item: Any) -> Any:
    """The arguments as an eager call gets them: a trace has tensors in place of NumPy arrays too."""
    if isinstance(item, np.ndarray) and _is_operand(item):
        return _core.copy_here(item)
    parts = _parts(item) or {}
    made = {key: with_tensors(part) for key, part in parts.items()}
    return item if all(made[key] is parts[key] for key in parts) else _remade(item, made)


def with_specs(item: Any) -> Any:
    """The same structure, with an unnamed InputSpec for each tensor or array."""
    if _is_operand(item):
        return InputSpec(tuple(item.shape), item.dtype)
    parts = _parts(item)
    return item if parts is None else _remade(item, {key: with_specs(part) for key, part in parts.items()})


def sample_of(spec: Any) -> Any:
    """For an InputSpec, a tensor to trace with, which takes no memory."""
    if not isinstance(spec, InputSpec):
        return spec
    made = _C_ops.expand(_C_ops.full([], 0, spec.dtype), [abs(size) for size in spec.shape])
    made.stop_gradient = spec.stop_gradient or not made.is_floating_point()
    return made


class Arguments:
    """A call's arguments, with a Value for each tensor."""

    def __init__(self, trace: Trace, given: Any, specs: Any, tensors: list[Tensor]) -> None:
        self._trace = trace
        self._others: list[Any] = []
        self._containers: list[tuple[Any, dict[Any, Any] | None]] = []
        self.values = self._traced(given, specs, iter(tensors))
        # Arguments take the first slots.
        for item in self._others:
            trace.watcher.meet(item)
            require_repeatable(item)

    def _traced(self, item: Any, spec: Any, tensors: Iterator[Tensor]) -> Any:
        if _is_operand(item):
            tensor = next(tensors)
            declared = spec.shape if isinstance(spec, InputSpec) and len(spec.shape) == tensor.ndim else tensor.shape
            sizes = zip(declared, tensor.shape, strict=True)
            return self._trace.add_argument(tensor, [-1 if wanted < 0 else size for wanted, size in sizes])
        if (parts := _parts(item)) is None:
            self._others.append(item)
            return item
        specs = _parts(spec) or {}
        result = _remade(item, {key: self._traced(part, specs.get(key), tensors) for key, part in parts.items()})
        self._containers.append((result, self._contents(result)))
        return result

    @staticmethod
    def _contents(container: Any) -> dict[Any, Any]:
        return _parts(container) or dict(getattr(container, "__dict__", {}))

    def require_unchanged(self) -> None:
        for container, before in self._containers:
            now = self._contents(container)
            if before is not None and (now.keys() != before.keys() or any(now[key] is not before[key] for key in now)):
                refuse(f"it changes a {type(container).__name__} that it was passed")


class Outputs:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.values: list[Value] = []
        self._positions: dict[int, int] = {}
        self._open: set[int] = set()

    def _position_of(self, value: Value) -> int:
        if id(value) not in self._positions:
            self._positions[id(value)] = len(self.values)
            self.values.append(self._trace.read(value))
            notes(self.values[-1]).output_position = self._positions[id(value)]
        return self._positions[id(value)]

    def _tensor_builder(self, item: Any) -> Builder:
        trace = self._trace
        if isinstance(item, Tensor) and trace.watcher.is_outside(item):
            index = trace.slot_of(item).index
            return lambda _, slots: slots[index]
        value = trace.lift(item)
        if (slot := notes(value).slot) and slot.is_argument:
            return lambda _, slots: slots[slot.index]
        position = self._position_of(value)
        if is_number(value):
            return lambda outputs, _: outputs[position].numpy().item()
        if notes(value).is_leaf and not notes(value).stops and not slot:
            return lambda outputs, _: outputs[position].requires_grad_()
        return lambda outputs, _: outputs[position]

    def builder_for(self, item: Any) -> Builder:
        if isinstance(item, Tensor | Value):
            return self._tensor_builder(item)
        if isinstance(item, (*ATOMS, type, slice)) or item is UNSET or self._trace.watcher.is_outside(item):
            return lambda *_: item
        if (grown := grown_in(item)) is not None:
            position = self._position_of(grown.stacked())
            split = operator.methodcaller("tolist") if grown.holds_numbers else list
            return lambda outputs, _: split(outputs[position])
        if isinstance(item, np.ndarray):
            return lambda *_: item.copy()
        is_container = isinstance(item, list | tuple | dict)
        if (
            id(item) in self._open
            or not (is_container or hasattr(item, "__dict__"))
            or isinstance(item, FunctionType | MethodType)
        ):
            refuse(f"a {type(item).__name__} that the function has made cannot outlive the trace")
        self._open.add(id(item))
        parts = {
            key: self.builder_for(part) for key, part in (_parts(item) or {} if is_container else vars(item)).items()
        }
        self._open.remove(id(item))
        # The model must not keep the program alive.
        model = _remade(item, dict.fromkeys(parts, 0))
        return lambda outputs, slots: _remade(model, {key: build(outputs, slots) for key, build in parts.items()})
