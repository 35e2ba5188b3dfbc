"""The methods that Tensor, Value and a few other classes have for as long as a thread traces.

They are put in place only then, so that eager code pays nothing for them. Other threads get the usual ones.
"""

import contextlib
import math
import threading
from collections.abc import Callable, Iterator
from typing import Any

from piragua import _C_ops, _core
from piragua._core import Tensor, Value
from piragua.autograd.backward_mode import backward
from piragua.autograd.grad_mode import no_grad
from piragua.framework.tracing import current_trace, refuse
from piragua.jit import runtime
from piragua.jit.places import UNSET
from piragua.jit.storage import needs_gradient, root_of
from piragua.jit.trace import Trace, eager_numpy, eager_stop_gradient
from piragua.jit.values import as_number, is_number, notes, number_type
from piragua.nn.layer._members import Members
from piragua.nn.layer.layers import Layer
from piragua.optimizer.rate import Rate
from piragua.optimizer.state import StateKeeper

_lock = threading.RLock()
_BOTH = (Tensor, Value)
# By class and name: the member that is usually there, and the one for traces.
_usual: dict[tuple[Any, str], Any] = {}
_traced: dict[tuple[Any, str], Any] = {}


def _method(kinds: Any, *names: str) -> Callable[[Any], Any]:
    """The decorated function takes the trace, the usual method, and then that method's arguments."""

    def add(traced: Any, kind: type, name: str) -> None:
        def dispatch(*arguments: Any, **keywords: Any) -> Any:
            trace, usual = current_trace(), _usual[kind, name]
            return usual(*arguments, **keywords) if trace is None else traced(trace, usual, *arguments, **keywords)

        dispatch.__name__ = name
        _traced[kind, name] = dispatch

    def decorate(traced: Any) -> Any:
        for kind in kinds:
            for name in names:
                add(traced, kind, name)
        return traced

    return decorate


def _property(kind: type, name: str, read: Any, write: Any = None) -> None:
    def get(self: Any) -> Any:
        return _usual[kind, name].__get__(self) if (trace := current_trace()) is None else read(trace, self)

    def put(self: Any, value: Any) -> None:
        _usual[kind, name].__set__(self, value) if (trace := current_trace()) is None else write(trace, self, value)

    _traced[kind, name] = property(get, write and put)


def _stops_gradient(trace: Trace, self: Any) -> bool:
    value = self if isinstance(self, Value) else trace.slot_of(self).value
    return eager_stop_gradient.__get__(self) if value is None else notes(value).stops or not needs_gradient(value)


def _set_stop_gradient(trace: Trace, self: Any, stops: bool) -> None:
    trace.gradients.set_stop_gradient(trace.lift(self), bool(stops))


def _set_grad(trace: Trace, self: Any, gradient: Any) -> None:
    if gradient is not None and (gradient.dtype, gradient.ndim) != (self.dtype, self.ndim):
        raise ValueError("a gradient must have its tensor's shape and dtype")
    trace.gradients.set(trace.lift(self), None if gradient is None else trace.lift(gradient))


def _set_data(trace: Trace, self: Any, source: Any) -> None:
    _overwrite(trace, None, self, source)
    # In eager mode the two share storage from now on.
    value = trace.lift(source)
    if notes(root_of(value)).slot:
        refuse("it makes two tensors share storage")


for _kind in _BOTH:
    _property(_kind, "stop_gradient", _stops_gradient, _set_stop_gradient)
    _property(_kind, "grad", lambda trace, self: trace.gradients.get(trace.lift(self)), _set_grad)
    _property(_kind, "data", lambda _, self: self.detach(), _set_data)


@_method(_BOTH, "set_value")
def _overwrite(_trace: Trace, _: Any, self: Any, value: Any) -> Any:
    if list(value.shape) != list(self.shape):
        refuse("a tensor is overwritten with one of another shape")
    with no_grad():
        return _C_ops.assign_out_(value if isinstance(value, _BOTH) else _core.copy_here(value), self)


@_method(_BOTH, "copy_")
def _copy(trace: Trace, _: Any, self: Any, other: Any, blocking: bool = True, *, non_blocking: bool = False) -> Any:
    return _overwrite(trace, None, self, other)


@_method(_BOTH, "detach")
def _detach(trace: Trace, _: Any, self: Any) -> Value:
    return trace.storage.detach(trace.lift(self))


@_method(_BOTH, "item")
def _item(trace: Trace, _: Any, self: Any, *index: int) -> Value:
    element = self if not index else self.flatten()[index[0]] if len(index) == 1 else self[index]
    return as_number(trace.read(element), number_type(self.dtype))


@_method(_BOTH, "backward")
def _backward(_trace: Trace, _: Any, self: Any, grad_tensor: Any = None, retain_graph: bool = False) -> None:
    backward(self, [grad_tensor], retain_graph)


@_method(_BOTH, "clear_gradient", "clear_grad")
def _clear_gradient(trace: Trace, _: Any, self: Any, set_to_zero: bool = True) -> None:
    trace.gradients.clear(trace.lift(self), set_to_zero)


@_method([Tensor], "numpy")
def _numpy(trace: Trace, _: Any, self: Any) -> Any:
    return eager_numpy(trace.read_contents(self))


@_method([Tensor], "contiguous")
def _contiguous(_trace: Trace, _: Any, self: Any) -> Any:
    return self


@_method([Tensor], "_rebind", "_take_history", "_alias", "register_hook", "retain_grads", "__dlpack__")
def _refuse_storage(_trace: Trace, usual: Any, *_: Any, **_keywords: Any) -> None:
    refuse(f"{usual.__name__}() works on eager tensors only")


@_method([Value], "__bool__", "__int__", "__float__", "__complex__", "__index__", "__array__", "numpy", "tolist")
@_method([Value], "__format__", "__repr__", "__str__", "__round__")
def _refuse_contents(*_: Any, **_keywords: Any) -> None:
    refuse("Python needs the contents of a tensor here")


@_method([Value], "__hash__")
def _hash(_trace: Trace, usual: Any, self: Any) -> Any:
    return _refuse_contents() if is_number(self) else usual(self)


@_method([Value], "data_ptr")
def _data_ptr(_trace: Trace, _: Any, self: Any) -> int:
    return id(root_of(self))


@_method([Value], "_numel")
def _numel(_trace: Trace, _: Any, self: Any) -> Any:
    return _refuse_contents() if -1 in self.shape else math.prod(self.shape)


@_method([Layer], "__call__")
def _call_layer(_trace: Trace, _: Any, self: Any, *inputs: Any, **keywords: Any) -> Any:
    return runtime.call_layer(self, *inputs, **keywords)


@_method([Members], "__setattr__")
def _set_member(trace: Trace, usual: Any, self: Any, name: str, value: Any) -> None:
    usual(runtime.storing(self, name, False), name, value)


@_method([Rate], "__call__")
def _rate(trace: Trace, _: Any, self: Any) -> Value:
    return trace.rate_of(self)


@_method([Rate], "replace")
def _replace_rate(trace: Trace, usual: Any, self: Any, source: Any) -> None:
    trace.defer(usual, (self, source), {})
    trace.has_changed_rate = True


@_method([StateKeeper], *(name for name, member in vars(StateKeeper).items() if hasattr(member, "outlives_traces")))
def _keep_state(trace: Trace, usual: Any, self: Any, *arguments: Any, **keywords: Any) -> Any:
    """An optimizer's state outlives the trace, so it is made at once."""
    if not trace.watcher.is_outside(self) or any(isinstance(each, Value) for each in arguments):
        refuse("an optimizer and its parameters must exist before the function is called")
    with trace.active(False):
        return usual(self, *arguments, **keywords)


@contextlib.contextmanager
def overridden() -> Iterator[None]:
    with _lock:
        own = {(kind, name): vars(kind).get(name, UNSET) for kind, name in _traced}
        for (kind, name), member in _traced.items():
            if own[kind, name] is not member:
                _usual[kind, name] = getattr(kind, name, None)
            setattr(kind, name, member)
        try:
            yield
        finally:
            for (kind, name), member in own.items():
                delattr(kind, name) if member is UNSET else setattr(kind, name, member)
