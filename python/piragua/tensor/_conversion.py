"""Tensors from Python and NumPy data."""

from typing import Any

import numpy as np
import numpy.typing as npt

from piragua import _C_ops, _core
from piragua._core import DataType
from piragua._typing import Tensor
from piragua.framework.dtype import numpy_dtype

_NARROWEST_FIRST = list(DataType)
# A dtype, an earlier one whose numbers it cannot hold, and the dtype that holds those of both.
_JOINED = {(DataType.INT8, DataType.UINT8): DataType.INT16, (DataType.BFLOAT16, DataType.FLOAT16): DataType.FLOAT32}


def _from_array(array: npt.NDArray[Any]) -> Tensor:
    if _core.building() is None:
        return _core.copy_here(array)
    native = array.astype(array.dtype.newbyteorder("="), copy=False)
    return _C_ops.assign_value(native.tobytes(), native.shape, native.dtype)


def _holds_tensors(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return any(_holds_tensors(item) for item in data if type(item) not in (float, int))
    return isinstance(data, Tensor)


def _dtype_of_python_data(array: npt.NDArray[Any]) -> DataType:
    if array.dtype.kind == "f":
        return _core.default_dtype()
    if array.dtype.kind == "c":
        return DataType.COMPLEX128 if _core.default_dtype() is DataType.FLOAT64 else DataType.COMPLEX64
    if array.dtype == np.uint64 and array.size > 0 and array.max() >= 2**63:
        raise ValueError(f"{array.max()} does not fit in int64")
    return DataType.BOOL if array.dtype.kind == "b" else DataType.INT64


def _convert_numbers(data: Any, dtype: DataType | None) -> Tensor:
    array = np.asarray(data)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"a tensor holds numbers, but this {type(data).__name__} reads as NumPy's {array.dtype.name}")
    is_numpy = isinstance(data, np.ndarray | np.generic)
    if dtype is None and not is_numpy:
        dtype = _dtype_of_python_data(array)
    if dtype is None:
        if array.dtype.name in ("uint32", "uint64", "float128", "complex256"):
            raise ValueError(f"there are no {array.dtype.name} tensors; pass a dtype to convert to")
        return _from_array(array)
    if dtype is not DataType.BFLOAT16:
        return _from_array(array.astype(numpy_dtype(dtype), copy=False))
    # NumPy has no bfloat16, and an array of uint16 stands for its bits.
    if is_numpy and array.dtype == np.uint16:
        return _from_array(array)
    return _C_ops.cast(_from_array(array.astype(np.float32)), dtype)


def convert(data: Any, dtype: DataType | None) -> Tensor:
    """A new tensor with the contents of `data`, which in eager mode has no history."""
    if isinstance(data, Tensor):
        if not isinstance(data, _core.Tensor):
            copy = _C_ops.assign(data)
        else:
            copy = _core.copy_here(data) if _core.building() is None else _from_array(data.numpy())
        return copy if dtype in (None, copy.dtype) else _C_ops.cast(copy, dtype)
    if not _holds_tensors(data):
        return _convert_numbers(data, dtype)
    parts = [convert(item, dtype) for item in data]
    widest, *others = sorted({part.dtype for part in parts}, key=_NARROWEST_FIRST.index, reverse=True)
    widest = _JOINED.get((widest, others[0]), widest) if others else widest
    return _C_ops.stack([part if part.dtype is widest else _C_ops.cast(part, widest) for part in parts])
