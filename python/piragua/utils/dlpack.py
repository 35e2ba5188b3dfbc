"""Sharing memory with other libraries."""

from typing import Any

from piragua import _core
from piragua._core import Tensor
from piragua.device import to_place

__all__ = ["from_dlpack", "to_dlpack"]


def to_dlpack(x: Tensor) -> Any:
    """A DLPack capsule that shares the tensor's memory. It can be used once."""
    if not isinstance(x, Tensor):
        raise TypeError(f"to_dlpack takes a Tensor, not {type(x).__name__}")
    return x.detach().__dlpack__()


def _borrow(source: Any) -> Tensor:
    try:
        return _core.from_dlpack(source)
    except TypeError:
        # The owner may have said why not: PyTorch and Paddle refuse a tensor that needs gradients.
        try:
            if hasattr(source, "__dlpack__"):
                source.__dlpack__()
        except (BufferError, RuntimeError) as refusal:
            raise BufferError(f"the {type(source).__name__} cannot be shared: {refusal}") from refusal
        raise


def from_dlpack(dlpack: Any, *, device: Any = None, copy: bool | None = None) -> Tensor:
    """A tensor on the memory of a capsule, or of an object that has `__dlpack__`.

    Memory that is read-only, misaligned or has negative strides is copied, which `copy=False` makes an error.
    """
    if isinstance(dlpack, Tensor):
        # Views of one buffer also share its count of updates.
        tensor, is_shared = dlpack.detach(), True
    else:
        tensor = _borrow(dlpack)
        is_shared = tensor._is_borrowed()
    if device is not None and (target := to_place(device)._device) is not tensor._device:
        if copy is False:
            raise BufferError(f"memory at {tensor.place} cannot be shared with {to_place(device)}")
        return _core.transfer(tensor, target)
    if copy is False and not is_shared and tensor.size > 0:
        raise BufferError("this memory is read-only, misaligned or has negative strides, so it cannot be shared")
    if copy and is_shared:
        tensor._make_row_major()
    return tensor
