"""One description for what a variable may hold after either side of a branch, or on any trip of a loop."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from piragua import _C_ops, _core
from piragua._core import DataType, Tensor, Value
from piragua.framework.tracing import current_trace
from piragua.jit.lists import Grown
from piragua.jit.places import SPOILED, UNSET
from piragua.jit.values import INEXACT, NUMBER_TYPES, is_number, marked_as_number, raw_ops

_WIDTH = list(NUMBER_TYPES.values()).index


class Conflict(Exception):
    """No Value can stand for both."""


@dataclasses.dataclass(frozen=True)
class Leaf:
    """What becomes a Value."""

    dtype: DataType
    shape: tuple[int, ...]
    is_number: bool


@dataclasses.dataclass(frozen=True)
class Nest:
    """A tuple, list or dict whose parts differ."""

    kind: type
    keys: tuple[Any, ...]
    parts: tuple[Any, ...]


@dataclasses.dataclass(frozen=True, eq=False)
class Fixed:
    item: Any


def _plain(item: Any) -> Any:
    return item.item() if isinstance(item, np.bool_ | np.integer | np.float64) else item


def _leaf_of(item: Any) -> Leaf | None:
    if isinstance(item, Tensor) or (isinstance(item, Value) and not item.is_dense_tensor_array_type()):
        return Leaf(item.dtype, tuple(item.shape), is_number(item))
    return Leaf(NUMBER_TYPES[type(_plain(item))], (), True) if type(_plain(item)) in NUMBER_TYPES else None


def _keys_of(item: Any) -> tuple[Any, ...] | None:
    if isinstance(item, dict):
        return tuple(item)
    return tuple(range(len(item))) if isinstance(item, list | tuple) else None


def is_same(a: Any, b: Any) -> bool:
    has_value = isinstance(a, int | float | str | bytes | set | range)
    return a is b or (has_value and type(a) is type(b) and bool(a == b))


def _describe(item: Any) -> str:
    if not isinstance(item, Leaf):
        return f"a {type(item).__name__} of {len(item)}" if _keys_of(item) is not None else type(item).__name__
    return "a number" if item.is_number else f"a tensor of {item.dtype} and shape {list(item.shape)}"


def _join_leaves(a: Leaf, b: Leaf, is_loop: bool) -> Leaf:
    if a.is_number and b.is_number:
        return max(a, b, key=lambda leaf: _WIDTH(leaf.dtype))
    if a.is_number or b.is_number:
        number, tensor = (a, b) if a.is_number else (b, a)
        if tensor.dtype in INEXACT or _WIDTH(number.dtype) <= (tensor.dtype is not DataType.BOOL):
            a, b = tensor, Leaf(tensor.dtype, (1,) * len(tensor.shape), False)
    elif is_loop and len(a.shape) < len(b.shape) and set(a.shape) <= {1}:
        # A sum that starts as a 0-d tensor.
        a = Leaf(a.dtype, (1,) * len(b.shape), False)
    if (a.dtype, len(a.shape), a.is_number) != (b.dtype, len(b.shape), b.is_number):
        raise Conflict(f"{_describe(a)} or {_describe(b)}")
    return Leaf(a.dtype, tuple(x if x == y else -1 for x, y in zip(a.shape, b.shape, strict=True)), False)


def _filler_for(item: Any) -> Any:
    """For a variable that is unset on the other path, where only a faulty program reads it."""
    if (leaf := _leaf_of(item)) is not None:
        return leaf
    keys = _keys_of(item)
    parts = tuple(_filler_for(item[key]) for key in keys or ())
    return Fixed(item) if all(isinstance(part, Fixed) for part in parts) else Nest(type(item), keys or (), parts)


def widened(form: Any, item: Any, is_loop: bool = False) -> Any:
    """A form that fits `item` too: the very same one if it does already."""
    if isinstance(form, Fixed):
        if is_same(form.item, item):
            return form
        if form.item is SPOILED or item is SPOILED:
            return form if form.item is SPOILED else Fixed(SPOILED)
        if form.item is UNSET or item is UNSET:
            return _filler_for(item if form.item is UNSET else form.item)
        keys = _keys_of(form.item)
        if keys is not None:
            nest = Nest(type(form.item), keys, tuple(Fixed(form.item[key]) for key in keys))
            result = widened(nest, item, is_loop)
            return form if result is nest else result
        if (leaf := _leaf_of(form.item)) is None:
            raise Conflict(f"{_describe(form.item)} or {_describe(_leaf_of(item) or item)}")
        form = leaf
    if item is UNSET:
        return form
    if isinstance(form, Leaf):
        if (other := _leaf_of(item)) is None:
            raise Conflict(f"{_describe(form)} or {_describe(item)}")
        return form if (joined := _join_leaves(form, other, is_loop)) == form else joined
    if type(item) is not form.kind or set(_keys_of(item) or ()) != set(form.keys):
        raise Conflict(f"a {form.kind.__name__} of {len(form.keys)} or {_describe(_leaf_of(item) or item)}")
    parts = tuple(widened(part, item[key], is_loop) for key, part in zip(form.keys, form.parts, strict=True))
    return form if all(a is b for a, b in zip(parts, form.parts, strict=True)) else Nest(form.kind, form.keys, parts)


def holds_arrays(form: Any) -> bool:
    if isinstance(form, Nest):
        return any(map(holds_arrays, form.parts))
    return isinstance(form, Fixed) and isinstance(form.item, list) and any(isinstance(x, Grown) for x in form.item)


def leaves(form: Any, item: Any) -> Iterator[tuple[Leaf, Any]]:
    if isinstance(form, Leaf):
        yield form, item
    elif isinstance(form, Nest):
        for key, part in zip(form.keys, form.parts, strict=True):
            yield from leaves(part, UNSET if item is UNSET else item[key])


def as_value(leaf: Leaf, item: Any, forgets_sizes: bool = False) -> Any:
    with raw_ops():
        if item is UNSET:
            value = _C_ops.full([max(size, 0) for size in leaf.shape], 0, leaf.dtype)
        elif isinstance(item, Tensor | Value):
            value = item if isinstance(item, Value) and is_number(item) else current_trace().read(item)
            value = _C_ops.assign(value) if value.dtype is leaf.dtype else _C_ops.cast(value, leaf.dtype)
            value = value if value.ndim == len(leaf.shape) else _C_ops.reshape(value, [1] * len(leaf.shape))
        else:
            value = _C_ops.full([1] * len(leaf.shape), _plain(item), leaf.dtype)
    for axis, size in enumerate(leaf.shape):
        if forgets_sizes and size < 0:
            _core.forget_size(value, axis)
    return value


def filled(form: Any, take: Callable[[], Value]) -> Any:
    """The form with a Value in the place of each leaf."""
    if isinstance(form, Fixed):
        return form.item
    if isinstance(form, Leaf):
        return marked_as_number(take()) if form.is_number else take()
    parts = [filled(part, take) for part in form.parts]
    if issubclass(form.kind, dict):
        return form.kind(zip(form.keys, parts, strict=True))
    if form.kind is _core.Size:
        return form.kind.__new__(form.kind).__iadd__(parts)
    return form.kind(*parts) if hasattr(form.kind, "_fields") else form.kind(parts)
