"""Eager tensors share storage and Values do not. This makes a write reach all that it would in eager mode."""

import math
from collections.abc import Callable
from typing import Any

from piragua import _C_ops, _core
from piragua._core import DataType, Value
from piragua.framework.tracing import refuse
from piragua.jit.values import View, notes, raw_ops

_RESHAPES = ("reshape", "squeeze", "unsqueeze", "flatten")
_REINTERPRETATIONS = ("view_dtype", "as_complex", "as_real")
# The program's own mark. While a trace runs, `Value.stop_gradient` also shows what the user has set.
marked_stop_gradient: Any = vars(Value)["stop_gradient"]


def needs_gradient(value: Value) -> bool:
    return not marked_stop_gradient.__get__(value)


def root_of(value: Value) -> Value:
    while (view := notes(value).view) is not None:
        value = view.base
    return value


def detached(value: Value) -> Any:
    with raw_ops(gradients=False):
        return _C_ops.assign(value)


def _write_by_position(derive: Callable[[Value], Value], base: Value, contents: Value) -> None:
    """A view of the base's positions tells where each element goes."""
    shape, elements = _C_ops.shape64(base), _C_ops.reshape(base, [-1])
    if -1 in base.shape:
        positions = _C_ops.cumsum(_C_ops.full_like(elements, 1, DataType.INT64), 0) - 1
    else:
        positions = _C_ops.arange(0, count := math.prod(base.shape), 1, DataType.INT64, [count])
    written = _C_ops.index_set(elements, contents, [derive(_C_ops.reshape(positions, shape))], [0])
    _C_ops.assign_out_(_C_ops.reshape(written, shape), base)


def _is_view(op: str, arguments: list[Any]) -> bool:
    if op == "index_get":
        return all(index.ndim == 0 and index.dtype is not DataType.BOOL for index in arguments[1])
    # A write to an expanded tensor gives it storage of its own.
    return op in _REINTERPRETATIONS or (_core.is_view_op(op) and op != "expand")


class Storage:
    def __init__(self) -> None:
        # By identity: values that may have been written under another name, which a program cannot tell.
        self.doubtful: dict[int, Value] = {}
        self.written: list[Value] = []
        self.has_used_lost_history = False
        self._merged: list[Value] = []

    def require_certain(self, value: Value) -> None:
        if id(value) in self.doubtful:
            refuse("a tensor is used after it was reshaped in place, or one that may share its storage was changed")

    def current(self, value: Value) -> Value:
        """The value itself, or for a view of something that has changed since, a new one."""
        self.require_certain(value)
        own = notes(value)
        own.is_read = True
        if own.view is None or own.view.version == notes(root_of(value)).version:
            return value
        with raw_ops(own.view.passes_gradients):
            return own.view.derive(self.read(own.view.base))

    def read(self, value: Value) -> Value:
        own, result = notes(value), self.current(value)
        if own.stops:
            return detached(result)
        if own.lost_history and _core.is_grad_enabled():
            if not own.is_leaf:
                refuse("a tensor with a history is used for gradients after it was changed in place under no_grad")
            self.has_used_lost_history = True
        return result

    def add_view(self, view: Value, base: Value, derive: Any, write_back: Any, passes_gradients: bool) -> None:
        root = notes(root_of(base))
        root.has_views = True
        notes(view).view = View(base, derive, write_back, passes_gradients, root.version)

    def note_views(self, op: str, base: Any, arguments: list[Any], results: Any) -> None:
        if not isinstance(base, Value) or notes(base).is_number or not _is_view(op, arguments):
            return
        rest = arguments[1:]
        for index, result in enumerate(results if isinstance(results, list) else [results]):

            def derive(source: Value, index: int = index) -> Any:
                derived = _core.ops[op](source, *rest)
                return derived[index] if isinstance(derived, list) else derived

            def write_back(target: Value, contents: Value, derive: Any = derive) -> None:
                if op == "strided_slice":
                    axes, starts, ends, *others = rest
                    _C_ops.set_value_(target, contents, starts, ends, others[0], axes, *others[1:])
                elif op == "index_get":
                    _C_ops.index_set_(target, contents, *rest)
                elif op in _REINTERPRETATIONS:
                    refuse("it writes to a view that has another dtype than its base")
                elif op in _RESHAPES:
                    _C_ops.assign_out_(_C_ops.reshape(contents, _C_ops.shape64(target)), target)
                else:
                    _write_by_position(derive, target, contents)

            self.add_view(result, base, derive, write_back, _core.is_grad_enabled())

    def detach(self, value: Value) -> Value:
        result: Value = detached(self.current(value))
        self.add_view(result, value, _C_ops.assign, lambda base, contents: _C_ops.assign_out_(contents, base), False)
        return result

    def note_write(self, value: Value, contents: Value, is_recorded: bool) -> None:
        """An op has updated `contents`, which is `current(value)`."""
        own = notes(value)
        if needs_gradient(contents) and not contents.is_dense_tensor_array_type():
            if is_recorded and own.is_leaf:
                raise ValueError("a leaf tensor that needs a gradient cannot be changed in place, except under no_grad")
            own.lost_history |= not is_recorded and contents is value and (own.view is None or own.is_leaf)
            self.restart_history(contents)
        if own.view is None:
            own.version += 1
            own.has_recorded_write |= is_recorded
            self.written.append(value)
            self._doubt_others(value)
            return
        is_recorded &= own.view.passes_gradients
        base = self.current(own.view.base)
        with raw_ops(is_recorded):
            own.view.write_back(base, contents)
        self.note_write(own.view.base, base, is_recorded)
        if contents is value:
            own.view.version = notes(root_of(value)).version

    @staticmethod
    def restart_history(value: Value) -> None:
        """Later gradients are taken at the present contents."""
        with raw_ops():
            _C_ops.assign_out_(value, value)

    def note_merge(self, result: Value, sources: list[Value]) -> None:
        origins = notes(result).origins = {id(result): result}
        for root in map(root_of, sources):
            origins.update(notes(root).origins or {id(root): root})
        self._merged.append(result)

    def _doubt_others(self, written: Value) -> None:
        origins = notes(written).origins or {id(written): written}
        others = [each for each in origins.values() if each is not written]
        if any(notes(each).slot for each in others):
            refuse("a result of control flow is changed in place, and it may be a tensor from outside; clone it first")
        others += [each for each in self._merged if origins.keys() & (notes(each).origins or {}).keys()]
        self.doubtful.update({id(each): each for each in others if each is not written})
