"""What the rest of the package knows of `jit.to_static`: whether this thread is tracing, and how to give up."""

import contextlib
import sys
import threading
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

_Method = TypeVar("_Method", bound=Callable[..., Any])


class Uncapturable(BaseException):
    """A program cannot do what the traced code does. It is no Exception, so that the user's handlers let it pass."""


class _Thread(threading.local):
    trace: Any = None


this_thread = _Thread()


def current_trace() -> Any:
    """The `jit.trace.Trace` that this thread is recording, or None."""
    return this_thread.trace


def refuse(reason: str) -> NoReturn:
    raise Uncapturable(reason)


def refuse_in_trace(reason: str) -> None:
    if this_thread.trace is not None:
        refuse(reason)


def outlives_traces(method: _Method) -> _Method:
    """Marks a method whose tensors must last, so that a trace lets it run eagerly. Other calls pay nothing for it."""
    vars(method)["outlives_traces"] = True
    return method


def traced(structure: Any) -> Any:
    """In a trace, the structure with a Value for each tensor."""
    return structure if this_thread.trace is None else this_thread.trace.read_all(structure)


def traced_callee(function: Any) -> Any:
    """In a trace, the function as that calls it."""
    return function if this_thread.trace is None else sys.modules["piragua.jit.runtime"].callee(function)


def traced_branch(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`static.nn.cond` in a trace, where it is a conditional expression."""
    control = sys.modules["piragua.jit.control"]
    return control.choose(control.truth(condition), traced_callee(if_true), traced_callee(if_false))


def traced_loop() -> Any:
    """The context in which `static.nn` builds a loop."""
    if this_thread.trace is None:
        return contextlib.nullcontext()
    return sys.modules["piragua.jit.regions"].explicit_loop(this_thread.trace)
