"""Tensor arrays: lists in eager mode, and Values that hold tensors in a static program."""

from collections.abc import Sequence
from typing import Any

from piragua import _C_ops, _core
from piragua._core import DataType, Value
from piragua._typing import DTypeLike, Tensor
from piragua.utils.nest import TensorArray

__all__ = ["array_length", "array_read", "array_write", "create_array", "tensor_array_to_tensor"]


def _is_eager() -> bool:
    return _core.building() is None


def _checked(array: Any, caller: str) -> Any:
    if _is_eager() and not isinstance(array, list):
        raise AssertionError(f"{caller}: in eager mode an array is a list, not {type(array).__name__}")
    if not _is_eager() and not (isinstance(array, Value) and array.is_dense_tensor_array_type()):
        raise TypeError(f"{caller}: the array must come from create_array or array_write")
    return array


def _require_tensor(x: Any, name: str, caller: str) -> None:
    if not isinstance(x, _core.Tensor if _is_eager() else Value):
        kind = AssertionError if _is_eager() else TypeError
        raise kind(f"{caller}: '{name}' must be a tensor, not {type(x).__name__}")


def _position(i: Any, caller: str) -> int:
    if i.size != 1 or not i.is_integer():
        raise AssertionError(f"{caller}: the index must be one integer, but it is {i.dtype} of shape {i.shape}")
    return int(i)


def create_array(dtype: DTypeLike, initialized_list: Sequence[Tensor] | None = None) -> Any:
    """An array that holds the tensors of `initialized_list`, or none."""
    if not isinstance(initialized_list, list | tuple | None):
        raise TypeError(
            f"create_array: initialized_list must be a list or a tuple, not {type(initialized_list).__name__}"
        )
    elements = list(initialized_list or ())
    if not all(isinstance(element, Tensor) for element in elements):
        raise TypeError("create_array: initialized_list must hold tensors")
    if _is_eager():
        return TensorArray(elements)
    array = _C_ops.create_array(dtype)
    for index, element in enumerate(elements):
        _C_ops.array_write_(array, element, _C_ops.full((), index, DataType.INT64))
    return array


def array_write(x: Tensor, i: Tensor, array: Any = None) -> Any:
    """Puts a copy of `x` at index `i` of `array`, or of a new array, and returns that array.

    A static array grows to hold any index, and casts `x` to its dtype. An eager one grows by one element at a time.
    """
    _require_tensor(x, "x", "array_write")
    _require_tensor(i, "i", "array_write")
    array = create_array(x.dtype) if array is None else _checked(array, "array_write")
    if not _is_eager():
        return _C_ops.array_write_(array, x, i)
    index = _position(i, "array_write")
    if not 0 <= index <= len(array):
        raise AssertionError(f"array_write: index {index} is out of range for an array of length {len(array)}")
    array[index : index + 1] = [_C_ops.assign(x)]
    return array


def array_read(array: Any, i: Tensor) -> Tensor:
    """A copy of the element at index `i`."""
    _checked(array, "array_read")
    _require_tensor(i, "i", "array_read")
    return _C_ops.assign(array[_position(i, "array_read")]) if _is_eager() else _C_ops.array_read(array, i)


def array_length(array: Any) -> Any:
    """An int in eager mode, and else an int64 Value of shape [1]."""
    _checked(array, "array_length")
    return len(array) if _is_eager() else _C_ops.array_length(array)


def tensor_array_to_tensor(
    input: Any, axis: int = 1, use_stack: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The elements, stacked or concatenated, and the size of each along `axis`.

    In a static program they must have one shape.
    """
    _checked(input, "tensor_array_to_tensor")
    if not _is_eager():
        joined, sizes = _C_ops.array_to_tensor(input, axis, use_stack)
        return joined, sizes
    joined = _C_ops.stack(input, axis) if use_stack else _C_ops.concat(input, axis)
    each = [_C_ops.full((), x.shape[axis] if -x.ndim <= axis < x.ndim else 1, DataType.INT64) for x in input]
    return joined, _C_ops.stack(each, 0)
