"""`x[index]` and `x[index] = value`: integers, slices, None, an ellipsis, masks, and integer tensors or lists."""

import operator
from typing import Any

import numpy as np

from piragua import _C_ops, _core
from piragua._core import DataType
from piragua._typing import Tensor
from piragua.tensor._conversion import convert
from piragua.tensor.manipulation._checks import values_for
from piragua.tensor.search import nonzero

# Ops read a bound of this size as none.
_UNBOUNDED = 2**62
_INDEX_TYPES = (DataType.INT64, DataType.INT32)
_PLAIN = frozenset((int, slice, type(None), type(...)))


def _read_item(item: Any) -> Any:
    """One of the plain kinds, a bool or a tensor."""
    if isinstance(item, _core.Tensor):
        is_number = item.ndim == 0 and (item.dtype in _INDEX_TYPES or item.dtype is DataType.BOOL)
        return item.item() if is_number else item
    if isinstance(item, _core.Value | bool) or type(item) in _PLAIN:
        return item
    if isinstance(item, np.bool_ | np.integer | np.ndarray) and item.ndim == 0 and item.dtype.kind in "biu":
        return item.item()
    if isinstance(item, int):
        return int(item)
    if isinstance(item, list | tuple | range | np.ndarray):
        try:
            return convert(item, DataType.INT64 if not isinstance(item, np.ndarray) and not item else None)
        except TypeError as error:
            raise ValueError(f"a list that is an index holds integers or bools: {error}") from None
    raise ValueError(f"an index is an integer, a slice, None, an ellipsis, a list or a tensor, not {item!r}")


def _axes_taken(item: Any) -> int:
    if item is None or item is ... or type(item) is bool:
        return 0
    return item.ndim if isinstance(item, Tensor) and item.dtype is DataType.BOOL else 1


def _read_bound(bound: Any, missing: int) -> Any:
    if bound is None:
        return missing
    if type(bound) is int:
        return bound if -_UNBOUNDED < bound < _UNBOUNDED else _UNBOUNDED if bound > 0 else -_UNBOUNDED
    if isinstance(bound, float | np.floating | str):
        raise ValueError(f"a slice's bounds are integers or tensors, not {bound!r}")
    return bound


class _Index:
    """An index in two steps: slices, integers and new axes first, then index tensors on the axes of what is left."""

    __slots__ = ("axes", "dropped", "ends", "inserted", "starts", "steps", "tensor_axes", "tensors")

    def __init__(self, index: Any, rank: int) -> None:
        self.axes: list[int] = []
        self.starts: list[Any] = []
        self.ends: list[Any] = []
        self.steps: list[int] = []
        self.dropped: list[int] = []
        self.inserted: list[int] = []
        self.tensors: list[Tensor] = []
        self.tensor_axes: list[int] = []

        items = index if isinstance(index, tuple) else (index,)
        spare = rank
        for item in items:
            if type(item) not in _PLAIN:
                items = tuple(map(_read_item, items))
                spare = rank - sum(map(_axes_taken, items))
                break
            if item is not None and item is not ...:
                spare -= 1
        if spare < 0:
            raise IndexError(f"{rank - spare} indices are too many for a tensor with {rank} axes")
        axis = 0
        has_ellipsis = False
        for item in items:
            if item is None:
                self.inserted.append(self._result_axis(axis))
            elif item is ...:
                if has_ellipsis:
                    raise ValueError("an index may hold only one ellipsis")
                has_ellipsis = True
                axis += spare
            elif type(item) is slice:
                self._add_slice(item, axis)
                axis += 1
            elif type(item) is int:
                self._add_range(axis, _read_bound(item, 0), 0, 1)
                self.dropped.append(axis)
                axis += 1
            else:
                axis += self._add_tensor(item, axis)

    def _result_axis(self, axis: int) -> int:
        return axis - len(self.dropped) + len(self.inserted)

    def _add_slice(self, item: slice, axis: int) -> None:
        if item.start is None and item.stop is None and item.step is None:
            return
        if isinstance(item.step, _core.Value):
            raise NotImplementedError("a slice's step must be known when the program is built; it cannot be a Value")
        step = 1 if item.step is None else operator.index(_read_bound(item.step, 1))
        first, last = (0, _UNBOUNDED) if step > 0 else (_UNBOUNDED, -_UNBOUNDED)
        self._add_range(axis, _read_bound(item.start, first), _read_bound(item.stop, last), step)

    def _add_range(self, axis: int, start: Any, end: Any, step: int) -> None:
        self.axes.append(axis)
        self.starts.append(start)
        self.ends.append(end)
        self.steps.append(step)

    def _add_tensor(self, item: Any, axis: int) -> int:
        """A lone bool is a mask over a new axis. Returns how many axes the item takes."""
        taken = _axes_taken(item)
        self.tensor_axes.append(self._result_axis(axis))
        if taken == 0:
            self.inserted.append(self._result_axis(axis))
            item = _C_ops.full((int(item),), 0, DataType.INT64) if type(item) is bool else _C_ops.reshape(item, (1,))
        self.tensors.append(item)
        return taken

    @property
    def has_only_tensors(self) -> bool:
        return bool(self.tensors) and not self.axes and not self.inserted

    def read_slices(self, x: Tensor) -> Tensor:
        return _C_ops.strided_slice(x, self.axes, self.starts, self.ends, self.steps, self.dropped, self.inserted)

    def look_up(self, sliced: Tensor) -> tuple[list[Tensor], list[int]]:
        """The index tensors and their axes. An op learns a mask's count too late to broadcast a count of 1."""
        for position, item in enumerate(self.tensors):
            self.tensors[position] = _core.beside(item, sliced)
        if len(self.tensors) == 1 or not isinstance(sliced, _core.Tensor):
            return self.tensors, self.tensor_axes
        tensors: list[Tensor] = []
        axes: list[int] = []
        for item, axis in zip(self.tensors, self.tensor_axes, strict=True):
            fits = item.dtype is DataType.BOOL and item.shape == sliced.shape[axis : axis + item.ndim]
            listed = nonzero(item, as_tuple=True) if fits else [item]
            tensors += listed
            axes += range(axis, axis + len(listed))
        return tensors, axes

    def write_slices(self, x: Tensor, values: Tensor) -> None:
        _C_ops.set_value_(x, values, self.starts, self.ends, self.steps, self.axes, self.dropped, self.inserted)


def getitem(x: Tensor, index: Any) -> Tensor:
    """`x[index]`. Without index tensors, an eager result shares the storage of `x`."""
    if type(index) is int and 0 <= index < _UNBOUNDED and x.ndim > 0:
        return _C_ops.strided_slice(x, (0,), (index,), (0,), (1,), (0,))
    parts = _Index(index, x.ndim)
    sliced = x if parts.has_only_tensors else parts.read_slices(x)
    return _C_ops.index_get(sliced, *parts.look_up(sliced)) if parts.tensors else sliced


def setitem(x: Tensor, index: Any, value: Any) -> None:
    """`x[index] = value`. The value is cast to the dtype of `x`, and broadcast."""
    parts, value = _Index(index, x.ndim), values_for(x, value)
    if parts.has_only_tensors:
        _C_ops.index_set_(x, value, *parts.look_up(x))
    elif parts.tensors:
        sliced = parts.read_slices(x)
        parts.write_slices(x, _C_ops.index_set(sliced, value, *parts.look_up(sliced)))
    else:
        parts.write_slices(x, value)


def with_item_set(x: Tensor, index: Any, value: Any) -> Tensor:
    """`x[index] = value` as an expression, which gives `x`. This is `static.setitem`."""
    setitem(x, index, value)
    return x
