"""Lists whose length depends on tensors. Such a list holds one `Grown` in place of its elements."""

from typing import Any, NoReturn

from piragua import _C_ops
from piragua._core import DataType, Tensor, Value
from piragua.framework.tracing import current_trace, refuse
from piragua.jit.values import NUMBER_TYPES, as_number, is_number, marked_as_number, raw_ops


class Grown:
    """A tensor array. Code that takes it for an element fails, which ends the trace."""

    def __init__(self, dtype: DataType, holds_numbers: bool) -> None:
        with raw_ops():
            self.array: Value = _C_ops.create_array(dtype)
        self.holds_numbers = holds_numbers

    def length(self) -> Value:
        with raw_ops():
            return as_number(_C_ops.array_length(self.array), DataType.INT64)

    def _position(self, index: Any) -> Any:
        if not isinstance(index, int | Tensor | Value):
            self.misuse()
        if isinstance(index, int) and index < 0:
            return self.length() + index
        with raw_ops():
            if isinstance(index, int):
                return _C_ops.full([], index, DataType.INT64)
            position = as_number(current_trace().read(index), DataType.INT64)
            return _C_ops.where(position < 0, position + self.length(), position)

    def append(self, item: Any) -> None:
        with raw_ops():
            if type(item) in NUMBER_TYPES:
                item = marked_as_number(_C_ops.full([], item, NUMBER_TYPES[type(item)]))
            if not isinstance(item, Tensor | Value) or (item.dtype, is_number(item)) != (
                self.array.dtype,
                self.holds_numbers,
            ):
                refuse("a list that grows under control flow on tensors must hold tensors of one dtype, or numbers")
            _C_ops.array_write_(self.array, current_trace().read(item), self.length())

    def extend(self, items: Any) -> None:
        for item in items:
            self.append(item)

    def __getitem__(self, index: Any) -> Any:
        position = self._position(index)
        with raw_ops():
            item = _C_ops.array_read(self.array, position)
        return marked_as_number(item) if self.holds_numbers else item

    def of_one_shape(self) -> Value:
        """The array, for an op that joins its elements."""
        if -1 in self.array.shape and current_trace().could_unroll:
            refuse("the tensors in a list may differ in shape, so the loop that fills it must be unrolled")
        return self.array

    def stacked(self) -> Any:
        with raw_ops():
            return _C_ops.array_to_tensor(self.of_one_shape(), 0, True)[0]

    def misuse(self, *_: Any) -> NoReturn:
        refuse(
            "a list whose length depends on tensors can only be appended to, indexed, looped over, measured, "
            "stacked, concatenated and returned"
        )

    __iter__ = __repr__ = __eq__ = misuse
    __hash__ = object.__hash__


def grown_in(item: Any) -> Grown | None:
    if type(item) is not list or not item:
        return None
    if not isinstance(item[0], Grown) and not isinstance(item[-1], Grown):
        return None
    return item[0] if len(item) == 1 else Grown.misuse(item[0])


def walkable(items: Any) -> Any:
    """For Python's own iteration, which would take the array for the only element."""
    for item in items if type(items) is list else ():
        if isinstance(item, Grown):
            item.misuse()
    return items


def as_grown(elements: list[Any], longer: list[Any]) -> list[Grown]:
    """The elements in an array that suits those of a later state of the list."""
    sample = grown_in(longer) or longer[-1]
    if isinstance(sample, Grown):
        grown = Grown(sample.array.dtype, sample.holds_numbers)
    elif isinstance(sample, Tensor | Value):
        grown = Grown(sample.dtype, is_number(sample))
    else:
        grown = Grown(NUMBER_TYPES.get(type(sample), DataType.FLOAT32), True)
    grown.extend(elements)
    return [grown]
