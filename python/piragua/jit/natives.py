"""Python's built-in functions, on Values."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

from piragua import tensor
from piragua._core import DataType, Tensor, Value
from piragua.framework.tracing import current_trace, refuse
from piragua.jit.control import Counted, choose, counted, counted_range, negated, truth
from piragua.jit.lists import grown_in, walkable
from piragua.jit.values import NUMBER_TYPES, as_number, is_number, marked_as_number, notes, raw_ops


def _has_tensor(arguments: Any) -> bool:
    return any(isinstance(each, Tensor | Value) for each in arguments)


def _converter(kind: type) -> Callable[..., Any]:
    def convert(*arguments: Any) -> Any:
        if len(arguments) != 1 or not _has_tensor(arguments):
            return kind(*arguments)
        return as_number(current_trace().read(arguments[0]), NUMBER_TYPES[kind])

    return convert


def _len(item: Any) -> Any:
    sequence = counted(item)
    if sequence is None or not isinstance(sequence.length, Value):
        return len(walkable(item)) if sequence is None else sequence.length
    return _extreme(max, operator.gt, sequence.length, 0) if sequence is item else sequence.length


def _extreme(native: Any, beats: Any, *arguments: Any, **keywords: Any) -> Any:
    if keywords or len(arguments) < 2 or not _has_tensor(arguments):
        return native(*map(walkable, arguments), **keywords)
    return functools.reduce(lambda best, new: choose(truth(beats(new, best)), lambda: new, lambda: best), arguments)


def _walked(source: Any) -> Counted | None:
    """None for a sequence of known length, which Python may as well walk."""
    sequence = counted(source)
    return sequence if sequence and (isinstance(sequence.length, Value) or isinstance(source, Counted)) else None


def _enumerate(iterable: Any, start: Any = 0) -> Any:
    if (sequence := _walked(iterable)) is None:
        return enumerate(iterable, start)
    return Counted(sequence.length, lambda position: (position + start, sequence.item_at(position)))


def _reversed(source: Any) -> Any:
    if (sequence := _walked(source) or (counted(source) if isinstance(source, Value) else None)) is None:
        return reversed(source)
    return Counted(sequence.length, lambda position: sequence.item_at(sequence.length - 1 - position))


def _zip(*sources: Any, strict: bool = False) -> Any:
    sequences: list[Any] = [counted(source) for source in sources]
    if strict or None in sequences or not any(map(_walked, sources)):
        return zip(*map(walkable, sources), strict=strict)
    lengths = [each.length for each in sequences]
    length = _extreme(min, operator.lt, *lengths, lengths[0])
    return Counted(length, lambda position: tuple(each.item_at(position) for each in sequences))


def _eager_type(item: Any) -> type:
    if is_number(item):
        return next(kind for kind, dtype in NUMBER_TYPES.items() if dtype is item.dtype)
    return Tensor if isinstance(item, Value) else type(item)


def _isinstance(item: Any, kinds: Any) -> bool:
    if isinstance(item, Value):
        return issubclass(_eager_type(item), kinds) or (not is_number(item) and isinstance(item, kinds))
    return isinstance(item, kinds)


def _list(*arguments: Any) -> Any:
    return list(*map(walkable, arguments))


def _sum(items: Any, start: Any = 0) -> Any:
    if (grown := grown_in(items)) is None:
        return sum(items, start)
    total = grown.stacked().sum(0)
    return start + (marked_as_number(total) if grown.holds_numbers else total)


def _any(items: Any, decisive: bool = True) -> Any:
    """Once a tensor has a say, all later items are evaluated."""
    if (grown := grown_in(items)) is not None:
        tests = grown.stacked().astype(DataType.BOOL).reshape([grown.length()])
        return truth(tests.any() if decisive else tests.all())
    found: Any = False
    for test in map(truth, items):
        if test is decisive:
            return decisive
        if isinstance(test, Value):
            found = found | (test if decisive else negated(test))
    return found if decisive else negated(found)


def _mathematical(name: str, dtype: DataType) -> Callable[..., Any]:
    def compute(*arguments: Any) -> Any:
        if len(arguments) != 1 or not _has_tensor(arguments):
            return getattr(math, name)(*arguments)
        number = as_number(current_trace().read(arguments[0]), DataType.FLOAT64)
        with raw_ops():
            return as_number(getattr(tensor, name)(number), dtype)

    return compute


def _round(number: Any, ndigits: Any = None) -> Any:
    if not is_number(number) or ndigits is not None:
        return round(number, ndigits)
    below = _mathematical("floor", DataType.INT64)(number)
    # A tie goes to the even neighbour.
    return below + ((number - below > 0.5) | ((number - below == 0.5) & (below % 2 == 1)))


def _id(item: Any) -> int:
    if isinstance(item, Value) and notes(item).slot:
        refuse("id() of a tensor argument differs from call to call")
    return id(item)


NATIVES: dict[Any, Callable[..., Any]] = {
    int: _converter(int),
    float: _converter(float),
    bool: lambda item=False: truth(item),
    len: _len,
    id: _id,
    round: _round,
    range: lambda *bounds: counted_range(*bounds) if _has_tensor(bounds) else range(*bounds),
    max: functools.partial(_extreme, max, operator.gt),
    min: functools.partial(_extreme, min, operator.lt),
    enumerate: _enumerate,
    reversed: _reversed,
    zip: _zip,
    isinstance: _isinstance,
    type: lambda *arguments: _eager_type(arguments[0]) if len(arguments) == 1 else type(*arguments),
    list: _list,
    sum: _sum,
    any: _any,
    all: lambda items: _any(items, decisive=False),
    **{getattr(math, name): _mathematical(name, DataType.FLOAT64) for name in ("sqrt", "exp", "log", "sin", "cos")},
    **{getattr(math, name): _mathematical(name, DataType.INT64) for name in ("floor", "ceil")},
    **{getattr(math, name): _mathematical(name, DataType.BOOL) for name in ("isnan", "isinf", "isfinite")},
}
