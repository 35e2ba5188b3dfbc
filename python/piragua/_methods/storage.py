"""The methods of eager tensors that read, replace or share their memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from piragua import _C_ops, _core
from piragua._core import DataType, Tensor
from piragua._methods.eager import as_stored_tensor
from piragua.autograd.grad_mode import no_grad
from piragua.device import Place, to_place
from piragua.framework.patching import extends

_DLPACK_HOST = (1, 0)
_DLPACK_TYPES = {"cuda": 2, "opencl": 4}
_DLPACK_OTHER = 12


def _require_tensor(value: Any, use: str) -> Tensor:
    if not isinstance(value, Tensor):
        raise ValueError(f"{use} must be a Tensor, not {type(value).__name__}")
    return value


def _overwrite(target: Tensor, source: Tensor) -> None:
    """Unseen by gradients. The target takes the source's shape and dtype."""
    with no_grad():
        _C_ops.assign_out_(_core.beside(source, target), target)
    if target.grad is not None and (target.grad.shape, target.grad.dtype) != (target.shape, target.dtype):
        target.grad = None


class DenseTensor:
    """A live handle on a tensor's contents."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    def set(self, array: Any, place: Any = None) -> None:
        """Stores a copy of `array`, whatever its shape and dtype. Without a place, the tensor stays where it is."""
        if place is not None and (device := to_place(place)._device) is not self.tensor._device:
            self.tensor._rebind(_core.transfer(self.tensor.detach(), device))
        _overwrite(self.tensor, _core.from_numpy(np.asarray(array)))

    def shape(self) -> list[int]:
        return list(self.tensor.shape)

    def _dtype(self) -> DataType:
        return self.tensor.dtype

    def _place(self) -> Place:
        return self.tensor.place

    def _is_initialized(self) -> bool:
        return self.tensor._is_initialized()

    def _share_data_with(self, other: "DenseTensor") -> None:
        self.tensor.data = other.tensor

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        return self.tensor.__array__(dtype, copy)


@extends(Tensor)
class _StorageMethods:
    @property
    def data(self: Any) -> Tensor:
        """The same storage without the history. Setting it makes this tensor share another's storage."""
        return self.detach()

    @data.setter
    def data(self: Any, source: Tensor) -> None:
        _require_tensor(source, "data")
        if (source.shape, source.dtype) != (self.shape, self.dtype):
            self.grad = None
        self._rebind(source)

    def reconstruct_from_(self: Any, other: Tensor) -> Tensor:
        """Takes the storage, the history and the `stop_gradient` of `other`."""
        self.data = other
        self._take_history(other)
        return self

    def set_value(self: Any, value: Any) -> None:
        """Overwrites the contents, unseen by gradients. The shape and the dtype must stay."""
        _overwrite(self, as_stored_tensor(value, self))

    def copy_(self: Any, other: Tensor, blocking: bool = True, *, non_blocking: bool = False) -> Tensor:
        """Takes the contents and the shape of `other`, unseen by gradients. The copy is finished on return."""
        if _require_tensor(other, "the source of copy_").dtype is not self.dtype and self.shape != [0]:
            raise RuntimeError(f"copy_ cannot put {other.dtype} into a tensor of {self.dtype}")
        _overwrite(self, other)
        return self

    def apply_(self: Any, func: Callable[[Tensor], Tensor]) -> Tensor:
        """Takes the contents of `func(self)`."""
        _overwrite(self, _require_tensor(self.apply(func), "the result of func"))
        return self

    def contiguous(self: Any) -> Tensor:
        """This tensor, moved to row-major storage of its own if it has another layout."""
        if not self.is_contiguous():
            self._make_row_major()
        return self

    def get_strides(self: Any) -> list[int]:
        return self.strides

    @property
    def layout(self: Any) -> str:
        """Paddle's name for axes that are stored under their own numbers."""
        return "NCHW"

    def value(self: Any) -> Tensor:
        return self

    def get_tensor(self: Any) -> DenseTensor:
        return DenseTensor(self)

    def _is_initialized(self: Any) -> bool:
        return True

    def __dlpack_device__(self: Any) -> tuple[int, int]:
        device = self._device
        return _DLPACK_HOST if device is None else (_DLPACK_TYPES.get(device.type, _DLPACK_OTHER), device.index)

    def __dlpack__(
        self: Any, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> Any:
        if not self.stop_gradient:
            raise BufferError("a tensor that needs a gradient cannot be exported; export its detach()")
        if self._device is not None:
            if dl_device is None or tuple(dl_device) != _DLPACK_HOST or copy is False:
                raise BufferError(f"the memory of {self._device.name} cannot be shared; export the tensor's cpu()")
            return self.cpu().__dlpack__(max_version=max_version)
        if stream is not None or (dl_device is not None and dl_device[0] != _DLPACK_HOST[0]):
            raise BufferError("a tensor on the CPU is exported to the CPU only, and without a stream")
        return _core.to_dlpack(_C_ops.assign(self) if copy else self).__dlpack__(max_version=max_version)
