"""Python's control flow in a rewritten function. It stays Python's own for as long as no tensor decides it."""

import functools
import operator
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

from piragua._core import DataType, Tensor, Value
from piragua.framework.tracing import current_trace, refuse, traced_callee
from piragua.jit import regions
from piragua.jit.lists import grown_in
from piragua.jit.source import is_users
from piragua.jit.values import as_number, is_number, sizes_of

# A longer loop of known length is first tried as a loop of the program, which compiles sooner.
_MOST_UNROLLED = 32
_MOST_GUARDED_TRIPS = 1000


class Counted:
    """A sequence that a loop of the program can walk: a length, and the item at a position."""

    def __init__(self, length: Any, item_at: Callable[[Any], Any]) -> None:
        self.length, self.item_at = length, item_at

    def __iter__(self) -> Iterator[Any]:
        if isinstance(self.length, Value):
            refuse("only a `for` statement can walk a sequence whose length depends on tensors")
        return map(self.item_at, range(self.length))


def counted(source: Any) -> Counted | None:
    if isinstance(source, range):
        return Counted(len(source), lambda position: source.start + position * source.step)
    if isinstance(source, Tensor | Value) and source.ndim > 0:
        value = current_trace().lift(source)
        return Counted(sizes_of(value)[0], lambda position: value[position])
    if grown := grown_in(source):
        return Counted(grown.length(), lambda position: grown[position])
    return source if isinstance(source, Counted) else None


def counted_range(*bounds: Any) -> Counted:
    def whole(bound: Any) -> Any:
        if not isinstance(bound, Tensor | Value):
            return operator.index(bound)
        if not bound.is_integer():
            raise TypeError(f"range takes integers, not a tensor of {bound.dtype}")
        return as_number(current_trace().read(bound), DataType.INT64)

    start, stop, step = map(whole, (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3])
    if not asserted(step != 0):
        raise ValueError("range() arg 3 must not be zero")
    return Counted(-((start - stop) // step), lambda position: start + position * step)


def truth(item: Any) -> Any:
    """A bool, or a Value that stands for one."""
    if current_trace() is None:
        return bool(item)
    if isinstance(item, Tensor | Value):
        is_ready = is_number(item) and item.dtype is DataType.BOOL
        return item if is_ready else as_number(current_trace().read(item), DataType.BOOL)
    return grown.length() > 0 if (grown := grown_in(item)) else bool(item)


def negated(test: Any) -> Any:
    return test == False if isinstance(test, Value) else not test  # noqa: E712


def choose(test: Any, if_true: Any, if_false: Any, unread: tuple[str, ...] = ()) -> Any:
    if isinstance(test, Value):
        return regions.branch(current_trace(), test, (if_true, if_false), unread)
    return if_true() if test else if_false()


run_if = choose


def both(first: Any, second: Callable[[], Any]) -> Any:
    return choose(truth(first), second, lambda: first)


def either(first: Any, second: Callable[[], Any]) -> Any:
    return choose(truth(first), lambda: first, second)


def raising() -> None:
    """Where a tensor decides whether it is reached, a `raise` stops the program, and the eager call raises."""
    if (trace := current_trace()) is not None and trace.depth:
        raise regions.Raised


def asserted(test: Any) -> bool:
    if not isinstance(test, Value):
        if not test:
            raising()
        return bool(test)
    choose(test, lambda: None, raising)
    return True


def run_while(test: Callable[[], Any], body: Callable[[], None], ended: Callable[[], Any], unread: Any) -> None:
    def goes_on() -> Any:
        has_ended = ended()
        if isinstance(has_ended, Value):
            return regions.branch(current_trace(), has_ended, (_false, test))
        return not has_ended and test()

    def trip() -> Any:
        body()
        return goes_on()

    while not isinstance(condition := goes_on(), Value):
        if not condition:
            return
        body()
    regions.loop(current_trace(), condition, trip, (test, body, ended), unread)


def _false() -> bool:
    return False


def _loop_from(first: int, sequence: Counted, body: Any, ended: Callable[[], Any], unread: Any) -> None:
    position = [first]

    def goes_on() -> Any:
        has_more, has_ended = position[0] < sequence.length, ended()
        return has_more & negated(has_ended) if isinstance(has_ended, Value) else not has_ended and has_more

    def trip() -> Any:
        body(sequence.item_at(position[0]))
        position[0] += 1
        return goes_on()

    regions.loop(current_trace(), goes_on(), trip, (position, body, ended), unread)


class _Collector:
    """The body of a comprehension's loop. The loop finds what it changes through its attributes."""

    def __init__(self, comprehend: Callable[[Any], Any]) -> None:
        self.comprehend = comprehend
        self.items: list[Any] = []

    def __call__(self, item: Any) -> None:
        made = list(self.comprehend([item]))
        (grown_in(self.items) or self.items).extend(made)


def collected(source: Any, comprehend: Callable[[Any], Any]) -> Any:
    """A list comprehension or a generator expression, as a function of its first iterable."""
    sequence = None if current_trace() is None or isinstance(source, range | Tensor) else counted(source)
    if sequence is None or not isinstance(sequence.length, Value):
        return comprehend(source)
    _loop_from(0, sequence, collector := _Collector(comprehend), _false, ())
    return collector.items


def run_for(source: Any, body: Callable[[Any], None], ended: Callable[[], Any], unread: Any) -> None:
    trace = current_trace()
    sequence = None if trace is None else counted(source)
    if sequence is not None and isinstance(sequence.length, Value):
        return _loop_from(0, sequence, body, ended, unread)
    if isinstance(walk := getattr(type(source), "__iter__", None), FunctionType) and is_users(walk):
        source = traced_callee(walk)(source)
    for position, item in enumerate(source):
        has_ended = ended()
        if sequence and not trace.unrolls and (isinstance(has_ended, Value) or sequence.length > _MOST_UNROLLED):
            trace.could_unroll = True
            return _loop_from(position, sequence, body, ended, unread)
        if not isinstance(has_ended, Value):
            body(item)
        elif position > _MOST_GUARDED_TRIPS:
            refuse(f"a tensor decides when this loop ends, and it may take more than {_MOST_GUARDED_TRIPS} trips")
        else:
            regions.branch(trace, has_ended, (lambda: None, functools.partial(body, item)), roots=(body,))
        if ended() is True:
            break
    return None
