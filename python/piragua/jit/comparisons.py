"""`is`, `==` and `in`, where Python's own answer would be about the trace's stand-ins."""

import operator
from collections.abc import Callable
from typing import Any

from piragua._core import DataType, Size, Tensor, Value
from piragua.framework.tracing import current_trace, refuse
from piragua.jit.control import negated
from piragua.jit.lists import grown_in
from piragua.jit.natives import NATIVES
from piragua.jit.values import is_number, notes


def _identical(left: Any, right: Any) -> Any:
    for number, other in ((left, right), (right, left)):
        if is_number(number) and number.dtype is DataType.BOOL and isinstance(other, bool):
            return number == other
    if left is right or not (isinstance(left, Tensor | Value) and isinstance(right, Tensor | Value)):
        return left is right
    if any(isinstance(each, Value) and notes(each).origins for each in (left, right)):
        refuse("`is` compares a tensor that comes out of control flow on tensors")
    trace = current_trace()
    first, second = (trace.slot_of(each) if isinstance(each, Tensor) else notes(each).slot for each in (left, right))
    if first is None or second is None:
        return False
    one, another, is_same = first.index, second.index, first.tensor is second.tensor
    if not (first.is_irreplaceable and second.is_irreplaceable):
        trace.slot_tests[one, another] = lambda slots: (slots[one] is slots[another]) is is_same
    return is_same


def _has_numbers(item: Any) -> bool:
    """Whether it is a shape with an unknown size, or the like."""
    if (grown := grown_in(item)) is not None:
        grown.misuse()
    return type(item) in (list, tuple, Size) and any(map(is_number, item))


def _is_open(left: Any, right: Any) -> bool:
    return (_has_numbers(left) or _has_numbers(right)) and {type(left), type(right)} <= {list, tuple, Size}


def _equal(left: Any, right: Any) -> Any:
    if not _is_open(left, right):
        return left == right
    # A list never equals a tuple, but a Size may.
    if len(left) != len(right) or type(left)() != type(right)():
        return False
    return NATIVES[all](one is another or _equal(one, another) for one, another in zip(left, right, strict=True))


def _unequal(left: Any, right: Any) -> Any:
    return negated(_equal(left, right)) if _is_open(left, right) else left != right


def _is_in(item: Any, items: Any) -> Any:
    is_plain = type(items) in (list, tuple, set, frozenset, Size)
    if is_plain and (is_number(item) or _has_numbers(item) or _has_numbers(items)):
        return NATIVES[any](item is each or _equal(item, each) for each in items)
    return item in items


# By the name of the operator's node: what it does in eager mode, and in a trace.
_OPERATORS: dict[str, tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]] = {
    "Is": (operator.is_, _identical),
    "IsNot": (operator.is_not, lambda left, right: negated(_identical(left, right))),
    "Eq": (operator.eq, _equal),
    "NotEq": (operator.ne, _unequal),
    "In": (lambda item, items: item in items, _is_in),
    "NotIn": (lambda item, items: item not in items, lambda item, items: negated(_is_in(item, items))),
}


def compared(name: str, left: Any, right: Any) -> Any:
    return _OPERATORS[name][current_trace() is not None](left, right)
