"""Tensors from data and from other tensors."""

from typing import Any

import numpy as np
import numpy.typing as npt

from piragua import _C_ops, _core
from piragua._core import DataType
from piragua._typing import DTypeLike, Tensor
from piragua.device import to_place
from piragua.device.current import making_on
from piragua.tensor._arguments import deliver, deliver_new, moved_to
from piragua.tensor._conversion import convert

__all__ = [
    "BFloat16Tensor",
    "BoolTensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "FloatTensor",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "ShortTensor",
    "as_tensor",
    "asarray",
    "assign",
    "clone",
    "complex",
    "from_numpy",
    "polar",
    "to_tensor",
]


def to_tensor(data: Any, dtype: DTypeLike | None = None, place: Any = None, stop_gradient: bool = True) -> Tensor:
    """A copy of a number, a nested list, an array or a tensor. Python's floats take the default dtype."""
    if place is not None:
        with making_on(place):
            result = to_tensor(data, dtype, None, stop_gradient)
        return moved_to(result, place)
    result = convert(data, None if dtype is None else _core.to_dtype(dtype))
    if result.stop_gradient != stop_gradient:
        result.stop_gradient = stop_gradient
    return result


def assign(x: Any, output: Tensor | None = None) -> Tensor:
    """A copy of `x` that gradients flow through, written into `output` if that is given."""
    if isinstance(x, Tensor):
        return _C_ops.assign(x) if output is None else deliver(x, output)
    holds_tensors = isinstance(x, list | tuple) and any(isinstance(item, Tensor) for item in x)
    return deliver(convert(x if holds_tensors else np.atleast_1d(x) if np.isscalar(x) else np.asarray(x), None), output)


def clone(x: Tensor, name: str | None = None) -> Tensor:
    """A copy that gradients flow through."""
    return _C_ops.assign(x)


def tensor(
    data: Any, dtype: DTypeLike | None = None, device: Any = None, requires_grad: bool = False, pin_memory: bool = False
) -> Tensor:
    """`to_tensor`, with PyTorch's parameters."""
    return deliver_new(to_tensor(data, dtype, device), None, None, requires_grad, pin_memory)


as_tensor = tensor


def asarray(
    obj: Any,
    *,
    dtype: DTypeLike | None = None,
    device: Any = None,
    copy: bool | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """`to_tensor`, with the array API's parameters. With `copy=False`, `obj` must be a tensor that suits already."""
    if copy is not False:
        return tensor(obj, dtype, device, requires_grad)
    if not isinstance(obj, _core.Tensor) or (dtype is not None and _core.to_dtype(dtype) != obj.dtype):
        raise ValueError("asarray: copy=False needs an eager tensor of the dtype that is asked for")
    if device is not None and to_place(device)._device is not obj._device:
        raise ValueError(f"asarray: copy=False cannot take a tensor from {obj.place} to {to_place(device)}")
    return deliver_new(obj.detach(), None, None, requires_grad)


def from_numpy(ndarray: npt.NDArray[Any]) -> Tensor:
    """A copy of an array."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"from_numpy takes a NumPy array, not {type(ndarray).__name__}")
    return to_tensor(ndarray)


def _typed_constructor(name: str, dtype: DataType) -> type:
    def construct(cls: type, *args: Any) -> Tensor:
        if all(isinstance(size, int) for size in args):
            return _C_ops.full(args or (0,), 0, dtype)
        if len(args) > 1:
            raise TypeError(f"{name} takes sizes, or one object that holds the elements")
        return to_tensor(args[0], dtype)

    return type(name, (), {"__new__": construct, "__doc__": "Makes a tensor of one dtype from sizes or from data."})


BoolTensor = _typed_constructor("BoolTensor", DataType.BOOL)
ByteTensor = _typed_constructor("ByteTensor", DataType.UINT8)
CharTensor = _typed_constructor("CharTensor", DataType.INT8)
ShortTensor = _typed_constructor("ShortTensor", DataType.INT16)
IntTensor = _typed_constructor("IntTensor", DataType.INT32)
LongTensor = _typed_constructor("LongTensor", DataType.INT64)
HalfTensor = _typed_constructor("HalfTensor", DataType.FLOAT16)
BFloat16Tensor = _typed_constructor("BFloat16Tensor", DataType.BFLOAT16)
FloatTensor = _typed_constructor("FloatTensor", DataType.FLOAT32)
DoubleTensor = _typed_constructor("DoubleTensor", DataType.FLOAT64)


def complex(real: Tensor, imag: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Complex numbers from their parts, which broadcast."""
    return deliver(_C_ops.complex(real, imag), out)


def polar(abs: Tensor, angle: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Complex numbers from their magnitudes and angles."""
    return complex(abs * _C_ops.cos(angle), abs * _C_ops.sin(angle), out=out)
