"""The methods of eager tensors: their contents as Python sees them, gradients and copies."""

import copy
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from piragua import _C_ops, _core, tensor
from piragua._core import DataType, Tensor
from piragua._methods.printing import format_tensor
from piragua._methods.shared import name_with_default
from piragua.autograd.backward_mode import backward
from piragua.autograd.grad_mode import no_grad
from piragua.device import Place, to_place
from piragua.framework.parameter import Parameter
from piragua.framework.patching import extends
from piragua.utils import unique_name

_unnamed = itertools.count()


def _generate_name(unnamed: Tensor) -> str:
    unnamed.name = name = f"generated_tensor_{next(_unnamed)}"
    return name


name_with_default(Tensor, _generate_name)


def _numbers(source: Tensor) -> npt.NDArray[Any]:
    """As `numpy()`, but bfloat16 is widened to float32 instead of crossing as its bits."""
    array = source.numpy()
    if source.dtype is DataType.BFLOAT16:
        return (array.reshape(-1).astype(np.uint32) << 16).view(np.float32).reshape(array.shape)
    return array


def _only_element(source: Tensor, target: str) -> Any:
    if source.size != 1:
        raise AssertionError(f"only a tensor of one element converts to {target}, but the shape is {source.shape}")
    return _numbers(source).item()


def _restore(cls: Any, array: npt.NDArray[Any], name: str, stop_gradient: bool, persistable: bool) -> Tensor:
    # A subclass may have any constructor, so only that of Tensor is called.
    restored = cls.__new__(cls)
    Tensor.__init__(restored, _core.from_numpy(array))
    restored.name, restored.stop_gradient, restored.persistable = name, stop_gradient, persistable
    return restored


def as_stored_tensor(value: Any, target: Any) -> Tensor:
    """Reads the new contents of `target`, which must keep its shape and dtype."""
    if isinstance(value, np.ndarray | np.generic):
        value = _core.from_numpy(np.asarray(value))
    if not isinstance(value, Tensor):
        raise AssertionError(f"{target.name} can be set from a Tensor or a NumPy array, not {type(value).__name__}")
    if value.shape != target.shape:
        raise AssertionError(f"{target.name} has shape {target.shape}, but the new value has shape {value.shape}")
    if value.dtype != target.dtype:
        raise AssertionError(f"{target.name} has dtype {target.dtype}, but the new value has dtype {value.dtype}")
    return value


@extends(Tensor)
class _TensorMethods:
    def item(self: Any, *args: int) -> Any:
        """One element as a Python number: the only one, the one at a flat index, or the one at these indices."""
        if not args and self.size != 1:
            raise ValueError(f"item() without indices needs a tensor of one element, but the shape is {self.shape}")
        numbers: Any = _numbers(self)
        try:
            return numbers.item(*args)
        except IndexError as error:
            raise ValueError(f"item: {error}") from None

    def tolist(self: Any) -> Any:
        return _numbers(self).tolist()

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if copy is False:
            raise ValueError("a Tensor cannot become a NumPy array without a copy")
        if dtype is None:
            return self.numpy()
        return (self.numpy() if np.dtype(dtype) == np.uint16 else _numbers(self)).astype(dtype, copy=False)

    def __bool__(self: Any) -> bool:
        return bool(_only_element(self, "bool"))

    def __int__(self: Any) -> int:
        return int(_only_element(self, "int"))

    def __float__(self: Any) -> float:
        return float(_only_element(self, "float"))

    def __complex__(self: Any) -> complex:
        return complex(_only_element(self, "complex"))

    def __index__(self: Any) -> int:
        # Callers that probe for an integer, NumPy among them, take only a TypeError for a no.
        if self.size != 1 or not isinstance(element := _numbers(self).item(), int):
            raise TypeError(f"only one integer serves as an index, not shape {self.shape} of {self.dtype}")
        return int(element)

    def __len__(self: Any) -> int:
        if self.ndim == 0:
            raise AssertionError("a 0-d tensor has no len()")
        return self.shape[0]

    def __iter__(self: Any) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self: Any) -> str:
        return format_tensor(self, _numbers(self))

    __str__ = __repr__

    def __format__(self: Any, spec: str) -> str:
        if self.ndim == 0 or (spec and self.size == 1):
            return format(self.item(), spec)
        if spec:
            raise TypeError(f"the format {spec!r} needs a tensor of one element, but the shape is {self.shape}")
        return str(self)

    def detach(self: Any) -> Tensor:
        """A tensor with the same storage, which stops gradients."""
        return Tensor(self)

    def to(self: Any, *args: Any, device: Any = None, dtype: Any = None, blocking: bool | None = None) -> Tensor:
        """Converts to a dtype, a device, or those of another tensor. Every copy is finished on return."""
        for target in args:
            if isinstance(target, Tensor):
                dtype = target.dtype
            elif isinstance(target, Place) or (isinstance(target, str) and "pu" in target.lower()):
                device = target
            elif not isinstance(target, bool | None):
                dtype = target
        to_place(device)
        return self if dtype is None else self.astype(dtype)

    def set_value(self: Any, value: Any) -> None:
        """Overwrites the contents, unseen by gradients. The shape and the dtype must stay."""
        with no_grad():
            _C_ops.assign_out_(as_stored_tensor(value, self), self)

    def backward(self: Any, grad_tensor: Tensor | None = None, retain_graph: bool = False) -> None:
        """Adds the gradient of this tensor, weighted by `grad_tensor` or by ones, to the `grad` of each leaf."""
        if grad_tensor is None:
            _core.backward((self,), (None,), bool(retain_graph))
        else:
            backward(self, [grad_tensor], retain_graph)

    def gradient(self: Any) -> npt.NDArray[Any] | None:
        """`grad` as a NumPy array."""
        return None if self.grad is None else self.grad.numpy()

    def clear_gradient(self: Any, set_to_zero: bool = True) -> None:
        """Replaces `grad`, if there is one, by zeros or by None."""
        if self.grad is not None:
            self.grad = tensor.zeros_like(Tensor(self)) if set_to_zero else None

    clear_grad = clear_gradient

    def __reduce_ex__(self: Any, protocol: Any) -> tuple[Any, ...]:
        arguments = (type(self), self.numpy(), self.name, self.stop_gradient, self.persistable)
        return _restore, arguments, getattr(self, "__dict__", None) or None

    def __deepcopy__(self: Any, memo: dict[int, Any]) -> Tensor:
        # Optimizer state is saved under a parameter's name, so a copy needs its own.
        name = self.name + unique_name.generate("_deepcopy") if isinstance(self, Parameter) else ""
        duplicate = memo[id(self)] = _restore(type(self), self.numpy(), name, self.stop_gradient, self.persistable)
        for attribute, value in getattr(self, "__dict__", {}).items():
            setattr(duplicate, attribute, copy.deepcopy(value, memo))
        return duplicate
