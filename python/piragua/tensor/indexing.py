"""`x[index]` and `x[index] = value`: integers, slices, None, an ellipsis and integer tensors or lists."""

import operator
from typing import Any

import numpy as np

from piragua import _C_ops
from piragua._core import DataType
from piragua._typing import Tensor
from piragua.tensor._conversion import convert

# Ops read a bound of this size as none.
_UNBOUNDED = 2**62


def _index_tensor(item: Any) -> Tensor:
    if isinstance(item, list | tuple | range | np.ndarray | bool | np.bool_):
        item = convert(item, DataType.INT64 if isinstance(item, list | tuple | range) and not item else None)
    if not isinstance(item, Tensor):
        raise ValueError(f"an index is an integer, a slice, None, an ellipsis, a list or a tensor, not {item!r}")
    if item.dtype is DataType.BOOL:
        raise NotImplementedError("indexing by a mask is not supported; use where")
    return item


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
        spare = rank - len([None for item in items if item is not None and item is not ...])
        if spare < 0:
            raise IndexError(f"{rank - spare} indices are too many for a tensor with {rank} axes")
        axis = 0
        has_ellipsis = False
        for item in items:
            if item is None:
                self.inserted.append(self._result_axis(axis))
            elif item is ...:
                if has_ellipsis:
                    raise IndexError("an index may hold only one ellipsis")
                has_ellipsis = True
                axis += spare
            else:
                self._add(item, axis)
                axis += 1

    def _result_axis(self, axis: int) -> int:
        return axis - len(self.dropped) + len(self.inserted)

    def _add(self, item: Any, axis: int) -> None:
        if isinstance(item, slice):
            if item.start is not None or item.stop is not None or item.step is not None:
                step = 1 if item.step is None else operator.index(item.step)
                first, last = (0, _UNBOUNDED) if step > 0 else (_UNBOUNDED, -_UNBOUNDED)
                self._add_range(
                    axis, first if item.start is None else item.start, last if item.stop is None else item.stop, step
                )
        elif type(item) is int or isinstance(item, np.integer):
            self._add_range(axis, item, 0, 1)
            self.dropped.append(axis)
        else:
            self.tensors.append(_index_tensor(item))
            self.tensor_axes.append(self._result_axis(axis))

    def _add_range(self, axis: int, start: Any, end: Any, step: int) -> None:
        self.axes.append(axis)
        self.starts.append(start)
        self.ends.append(end)
        self.steps.append(step)

    @property
    def has_only_tensors(self) -> bool:
        return bool(self.tensors) and not self.axes and not self.inserted

    def read_slices(self, x: Tensor) -> Tensor:
        return _C_ops.strided_slice(x, self.axes, self.starts, self.ends, self.steps, self.dropped, self.inserted)

    def write_slices(self, x: Tensor, values: Tensor) -> None:
        _C_ops.set_value_(x, values, self.starts, self.ends, self.steps, self.axes, self.dropped, self.inserted)


def getitem(x: Tensor, index: Any) -> Tensor:
    """`x[index]`. Without index tensors, an eager result shares the storage of `x`."""
    parts = _Index(index, x.ndim)
    sliced = x if parts.has_only_tensors else parts.read_slices(x)
    return _C_ops.index_get(sliced, parts.tensors, parts.tensor_axes) if parts.tensors else sliced


def setitem(x: Tensor, index: Any, value: Any) -> None:
    """`x[index] = value`. The value is cast to the dtype of `x`, and broadcast."""
    parts = _Index(index, x.ndim)
    if isinstance(value, int | float | complex):
        value = _C_ops.full((), value, x.dtype)
    elif not isinstance(value, Tensor):
        value = convert(value, x.dtype)
    if parts.has_only_tensors:
        _C_ops.index_set_(x, value, parts.tensors, parts.tensor_axes)
    elif parts.tensors:
        parts.write_slices(x, _C_ops.index_set(parts.read_slices(x), value, parts.tensors, parts.tensor_axes))
    else:
        parts.write_slices(x, value)
