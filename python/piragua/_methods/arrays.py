"""A static tensor array is indexed and appended to like the list that stands for it in eager mode."""

from typing import Any

from piragua import tensor
from piragua._core import DataType, Value
from piragua.framework.patching import extends
from piragua.tensor import indexing


def _position(array: Any, index: Any) -> Any:
    if isinstance(index, int):
        given: Any = tensor.full([], index, DataType.INT64)
        return given if index >= 0 else given + tensor.array_length(array)
    if not isinstance(index, Value) or not index.is_integer():
        raise TypeError(f"a tensor array takes an integer as its index, not {index!r}")
    position: Any = tensor.cast(index, DataType.INT64)
    return tensor.where(position < 0, position + tensor.array_length(array), position)


@extends(Value)
class _ArrayMethods:
    def __getitem__(self: Any, index: Any) -> Any:
        if not self.is_dense_tensor_array_type():
            return indexing.getitem(self, index)
        return tensor.array_read(self, _position(self, index))

    def __setitem__(self: Any, index: Any, value: Any) -> None:
        if self.is_dense_tensor_array_type():
            tensor.array_write(value, _position(self, index), self)
        else:
            indexing.setitem(self, index, value)

    def append(self: Any, x: Any) -> None:
        """Writes `x` after the last element of a tensor array."""
        tensor.array_write(x, tensor.array_length(self), self)
