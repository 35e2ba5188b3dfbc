"""What a rewritten function calls in place of Python's own calls, attribute accesses and control flow."""

import collections
import functools
import importlib.util
import inspect
import logging
import math
import operator
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from piragua import tensor
from piragua._core import Size, Tensor, Value
from piragua._methods.sizes import ElementCount
from piragua.framework.tracing import current_trace, refuse
from piragua.jit import source
from piragua.jit.comparisons import compared
from piragua.jit.control import (
    asserted,
    both,
    choose,
    collected,
    either,
    negated,
    raising,
    run_for,
    run_if,
    run_while,
    truth,
)
from piragua.jit.lists import grown_in, walkable
from piragua.jit.natives import NATIVES
from piragua.jit.places import UNSET, Global, Variable, table_holding
from piragua.jit.trace import Trace
from piragua.jit.values import notes, sizes_of
from piragua.jit.watching import is_users_class, is_users_module
from piragua.nn.layer._hooks import call_with_hooks
from piragua.optimizer.lr import LRScheduler

__all__ = [
    "added",
    "asserted",
    "attribute",
    "both",
    "callee",
    "caught",
    "choose",
    "collected",
    "compared",
    "either",
    "formatted",
    "imported",
    "indexed",
    "matched",
    "negated",
    "raising",
    "run_for",
    "run_if",
    "run_while",
    "storing",
    "truth",
    "walkable",
]

# Their functions give another answer each time, or act on the world.
_IMPURE_MODULES = {"random", "_random", "numpy.random", "secrets", "uuid", "time", "datetime", "queue", "socket"}
_IMPURE_MODULES |= {"io", "_io", "os", "posix", "pathlib", "genericpath", "shutil", "subprocess"}
_IMPURE_MODULES |= {"piragua.framework.io", "piragua.framework.random"}
_OPAQUE_BUILTINS = (input, locals, globals, eval, exec, breakpoint)
_READERS = {"get", "items", "keys", "values", "copy", "index", "count", "__getitem__", "__len__", "__contains__"}
_LOG_METHODS = {"debug", "info", "warning", "error", "critical", "log"}
_CACHED: Any = type(functools.cache(len))
_CONTAINERS = (list, dict, set, bytearray, collections.deque)


def _class_member(kind: type, name: str) -> Any:
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), UNSET)


def require_repeatable(item: Any) -> Any:
    is_stream = isinstance(item, Iterator) or type(item).__module__.startswith("piragua.io.")
    if is_stream and current_trace().watcher.is_outside(item):
        refuse(f"it uses a {type(item).__name__} from outside, which gives something else each time")
    return item


def _attribute_of_value(value: Any, name: str) -> Any:
    if name == "shape":
        return Size.__new__(Size).__iadd__(sizes_of(value))
    if hasattr(Tensor, name) and not hasattr(Value, name):
        refuse(f"only an eager tensor has `{name}`")
    if name != "size":
        return getattr(value, name)
    if -1 in value.shape:
        return math.prod(sizes_of(value))
    count = ElementCount(math.prod(value.shape))
    count.shape = Size(value.shape)
    return count


def _inherited(trace: Trace, proxy: Any, name: str) -> Any:
    """`super().name`."""
    bases = proxy.__self_class__.__mro__
    base = next((each for each in bases[bases.index(proxy.__thisclass__) + 1 :] if name in vars(each)), None)
    if base is not None and is_users_class(base):
        trace.watcher.read_attribute(base, name)
    if base is not None and isinstance(member := vars(base)[name], property):
        return callee(member.fget)(proxy.__self__)
    return getattr(proxy, name)


def attribute(owner: Any, name: str) -> Any:
    trace = current_trace()
    if trace is None:
        return getattr(owner, name)
    if isinstance(owner, Value):
        slot = notes(owner).slot
        trace.storage.require_certain(owner)
        if slot and (name in vars(slot.tensor) or name == "name"):
            refuse(f"it reads `{name}` of a tensor argument, which is no part of the tensor's contents")
        if slot and not hasattr(Value, name):
            index = slot.index
            trace.slot_tests[index, name] = lambda slots: name not in vars(slots[index])
        return _attribute_of_value(owner, name)
    if isinstance(owner, super):
        return _inherited(trace, owner, name)
    if (grown := grown_in(owner)) is not None:
        return getattr(grown, name) if name in ("append", "extend") else grown.misuse()
    if isinstance(owner, ModuleType) and not is_users_module(owner):
        if owner in (os, sys):
            trace.watcher.read_attribute(owner, name)
        return getattr(owner, name)
    watcher, member = trace.watcher, _class_member(type(owner), name)
    if isinstance(member, property) and source.is_users(member.fget):
        return converted(member.fget)(owner)
    if not watcher.is_outside(owner):
        if member is not UNSET and is_users_class(type(owner)) and table_holding(owner, name) is None:
            watcher.read_attribute(type(owner), name)
    elif name == "__dict__" and not isinstance(owner, type):
        watcher.watch(vars(owner), whole=True)
    elif isinstance(owner, Tensor) and (member is UNSET or name in vars(owner)):
        trace.slot_of(owner).is_fixed = True
        watcher.read_attribute(owner, name)
    elif isinstance(owner, LRScheduler) and trace.has_changed_rate and name != "step":
        refuse("a scheduler is read after the function has stepped it")
    elif isinstance(owner, (Tensor, *_CONTAINERS, np.ndarray)) and member is not UNSET:
        pass
    elif isinstance(member, property | functools.cached_property) and table_holding(owner, name) is None:
        watcher.watch(owner, whole=isinstance(member, functools.cached_property))
    else:
        watcher.read_attribute(owner, name)
    return require_repeatable(getattr(owner, name))


def storing(owner: Any, name: str, is_read_too: bool) -> Any:
    trace = current_trace()
    if trace is None:
        return owner
    is_computed = isinstance(_class_member(type(owner), name), property)
    if isinstance(owner, Value) and notes(owner).slot and not is_computed:
        refuse(f"it sets `{name}` on a tensor argument")
    if trace.watcher.is_outside(owner) and not (is_computed and isinstance(owner, Tensor)):
        if is_read_too:
            attribute(owner, name)
        trace.watcher.watch(owner, whole=True) if is_computed else trace.storing(owner, name)
    return owner


def indexed(container: Any, is_changed: bool) -> Any:
    trace = current_trace()
    if (grown := grown_in(container)) is not None:
        return grown.misuse() if is_changed else grown
    if (
        is_changed
        and trace
        and isinstance(container, (*_CONTAINERS, np.ndarray))
        and trace.watcher.is_outside(container)
    ):
        refuse(f"it changes a {type(container).__name__} from outside")
    return container


def added(target: Any, addend: Any) -> Any:
    """`target += addend`."""
    if (grown := grown_in(target)) is None:
        return operator.iadd(indexed(target, True) if isinstance(target, list) else target, addend)
    grown.extend(addend)
    return target


def imported(module: str, package: str | None, names: tuple[str, ...]) -> None:
    """What a function imports for itself is from outside, as its globals are."""
    if (trace := current_trace()) is None:
        return
    module = importlib.util.resolve_name(module, package)
    for owner in (sys.modules.get(each) for each in (module.partition(".")[0], module)):
        trace.watcher.meet(owner)
    for name in names if module in sys.modules else ():
        attribute(sys.modules[module], name)


def matched(subject: Any) -> Any:
    """A class pattern reads attributes unseen."""
    if (trace := current_trace()) is not None:
        if isinstance(subject, Value):
            refuse("a class pattern cannot tell a tensor's type")
        _watch_given(trace, [subject], True)
    return subject


def formatted(item: Any) -> Any:
    """So does formatting."""
    return item if isinstance(item, Value) else matched(item)


def caught() -> None:
    """Starts each handler, which must not take what would not have been raised in eager mode."""
    trace, error = current_trace(), sys.exc_info()[1]
    if trace is None or error is None:
        return
    if not isinstance(error, Exception) and type(error).__module__.startswith("piragua."):
        raise error
    is_from_op = any(frame.f_code is Trace._on_op.__code__ for frame, _ in traceback.walk_tb(error.__traceback__))
    is_about_value = isinstance(error, TypeError) and "Value" in str(error)
    if is_from_op or is_about_value or (isinstance(error, NameError) and trace.conflicts):
        refuse(f"it handles a {type(error).__name__} that eager mode might not raise")


def converted(function: Any) -> Any:
    """The function as a trace calls it, with guards on all that it takes from outside."""
    trace: Trace = current_trace()
    if source.is_rewritten(function):
        return function
    result = None if source.is_excluded(function) else source.rewritten(function, sys.modules[__name__])
    for item in trace.watcher.read_scope(function):
        require_repeatable(item)
    names = source.names_in(function.__code__)
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    places = [Variable(cell, name, trace.spoiled) for name, cell in cells if name in names.stored_cells]
    for place in (*places, *(Global(function.__globals__, name) for name in names.stored_globals)):
        trace.written.setdefault(place.key, place)
    if result is None and ("random" in names.attributes or names.read_globals & {"random", "time"}):
        refuse(f"{function.__name__}() is not rewritten, and may give something else each time")
    return result or functools.partial(_call_unseen, function, True)


def _watch_given(trace: Trace, given: list[Any], is_users: bool) -> None:
    while given:
        item = given.pop()
        if trace.watcher.is_outside(item) or isinstance(item, FunctionType):
            if not isinstance(item, Tensor | np.ndarray):
                trace.watcher.watch(require_repeatable(item), whole=is_users)
        elif isinstance(item, MethodType):
            trace.watcher.watch((item.__self__, item.__func__), whole=True) if trace.watcher.is_outside(
                item.__self__
            ) else None
        elif isinstance(item, list | tuple) and len(item) < 64:
            given += [each for each in item if not isinstance(each, list)]


def _call_unseen(function: Any, is_users: bool, /, *arguments: Any, **keywords: Any) -> Any:
    """Calls code that is not rewritten."""
    trace: Trace = current_trace()
    _watch_given(trace, [getattr(function, "__self__", function), *arguments, *keywords.values()], is_users)
    if getattr(function, "__module__", None) in ("builtins", "itertools", "numpy"):
        arguments = tuple(map(walkable, arguments))
    if function in (tensor.stack, tensor.concat) and arguments and (grown := grown_in(arguments[0])):
        arguments = (grown.misuse() if grown.holds_numbers else grown.of_one_shape(), *arguments[1:])
    if function is tensor.to_tensor and arguments and (grown := grown_in(arguments[0])):
        return _from_grown(grown, *arguments[1:], **keywords)
    result = function(*arguments, **keywords)
    name = getattr(function, "__name__", "")
    if not is_users and isinstance(result, Value) and name.endswith("_") and not name.endswith("__"):
        _require_in_place(
            trace,
            name,
            getattr(function, "__self__", None) if isinstance(function, MethodType) else next(iter(arguments), None),
            result,
        )
    return result


def _from_grown(grown: Any, dtype: Any = None, *arguments: Any, **keywords: Any) -> Any:
    is_float = grown.holds_numbers and grown.array.is_floating_point()
    dtype = dtype or (tensor.zeros([]).dtype if is_float else None)
    return tensor.to_tensor(grown.stacked().detach(), dtype, *arguments, **keywords)


def _require_in_place(trace: Trace, name: str, target: Any, result: Value) -> None:
    """A Value keeps its type, so `reshape_` and its like only return the result."""
    if isinstance(target, Tensor | Value) and result is not target and not name.startswith(("clip_grad", "assign")):
        value = trace.lift(target)
        if notes(value).slot:
            refuse(f"{name}() gives a tensor from outside another shape or dtype")
        trace.storage.doubtful[id(value)] = value


def call_layer(layer: Any, /, *inputs: Any, **keywords: Any) -> Any:
    if any(attribute(layer, name) for name in ("_forward_pre_hooks", "_forward_post_hooks")):
        return converted(call_with_hooks)(layer, inputs, keywords)
    return callee(attribute(layer, "forward"))(*inputs, **keywords)


def _getattr(owner: Any, name: str, *default: Any) -> Any:
    try:
        return attribute(owner, name)
    except AttributeError:
        if not default:
            raise
        return default[0]


def _next(*arguments: Any) -> Any:
    if current_trace().depth:
        refuse("next() cannot stand inside control flow that depends on tensors")
    return next(*arguments)


def _construct(kind: type, /, *arguments: Any, **keywords: Any) -> Any:
    instance: Any = object.__new__(kind)
    callee(instance.__init__)(*arguments, **keywords)
    return instance


_STAND_INS: dict[Any, Callable[..., Any]] = {
    **NATIVES,
    getattr: _getattr,
    hasattr: lambda owner, name: _getattr(owner, name, UNSET) is not UNSET,
    setattr: lambda owner, name, value: setattr(storing(owner, name, False), name, value),
    delattr: lambda owner, name: delattr(storing(owner, name, False), name),
    next: _next,
    map: lambda function, *sources: map(callee(function), *map(walkable, sources)),
    super: super,
    os.getenv: lambda key, default=None: callee(attribute(os, "environ").get)(key, default),
}


def _is_deferred(function: Any, owner: Any) -> bool:
    """It is called after each run, with the real tensors."""
    name = getattr(function, "__name__", None)
    is_log = isinstance(owner, logging.Logger) or getattr(function, "__module__", None) == "logging"
    return function is print or function is warnings.warn or (is_log and name in _LOG_METHODS)


def _require_pure(trace: Trace, function: Any, owner: Any) -> None:
    name = getattr(function, "__name__", type(function).__name__)
    kind = owner if isinstance(owner, type) else type(owner)
    module = f"{getattr(function, '__module__', None) or kind.__module__}."
    if function in _OPAQUE_BUILTINS or module.startswith(tuple(f"{each}." for each in _IMPURE_MODULES)):
        refuse(f"{name}() would run only once, when the function is traced")
    is_native = isinstance(function, BuiltinFunctionType) and trace.watcher.is_outside(owner)
    if is_native and isinstance(owner, _CONTAINERS) and name not in _READERS:
        refuse(f"{name}() changes a {type(owner).__name__} from outside")


def _step_later(trace: Trace, step: Any, *arguments: Any, **keywords: Any) -> None:
    trace.defer(step, arguments, keywords)
    trace.has_changed_rate = True


def callee(function: Any) -> Any:
    trace = current_trace()
    if trace is None:
        return function
    if hasattr(type(function), "_is_static_function"):
        trace.watcher.meet(function.dygraph_function)
        return callee(function.dygraph_function)
    if isinstance(function, _CACHED):
        # The cache would hand Values to later calls.
        return callee(function.__wrapped__)
    if isinstance(function, MethodType) and isinstance(function.__func__, _CACHED):
        return callee(MethodType(function.__func__.__wrapped__, function.__self__))
    if isinstance(function, functools.partial):
        return functools.partial(callee(function.func), *function.args, **function.keywords)
    owner = function.__self__ if isinstance(function, MethodType | BuiltinFunctionType) else None
    plain = function.__func__ if isinstance(function, MethodType) else function
    if isinstance(plain, FunctionType | BuiltinFunctionType | type) and plain in _STAND_INS:
        return _STAND_INS[plain] if plain is function else MethodType(_STAND_INS[plain], owner)
    if _is_deferred(function, owner):
        return lambda *arguments, **keywords: trace.defer(function, arguments, keywords)
    if isinstance(owner, LRScheduler) and function.__name__ == "step" and trace.watcher.is_outside(owner):
        return functools.partial(_step_later, trace, function)
    if source.is_users(plain) or (isinstance(plain, FunctionType) and source.is_users(inspect.unwrap(plain))):
        return converted(plain) if plain is function else MethodType(converted(plain), owner)
    if isinstance(function, type):
        trace.watcher.watch_class(function)
        is_plain = type(function) is type and function.__new__ is object.__new__  # type: ignore[comparison-overlap]
        if is_plain and source.is_users(_class_member(function, "__init__")):
            return functools.partial(_construct, function)
    elif isinstance(call := _class_member(type(function), "__call__"), FunctionType):
        return callee(MethodType(call, function))
    _require_pure(trace, function, owner)
    return functools.partial(_call_unseen, function, False)
