"""The methods of eager tensors: their contents as Python sees them, and copies."""

import copy
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from piragua import _core
from piragua._core import DataType, Tensor
from piragua._methods.printing import format_tensor
from piragua._methods.shared import name_with_default
from piragua.device.current import making_beside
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
    if source._numel() != 1:
        raise AssertionError(f"only a tensor of one element converts to {target}, but the shape is {source.shape}")
    return _numbers(source).item()


def _restore(cls: Any, contents: Any, name: str, stop_gradient: bool, persistable: bool) -> Tensor:
    # A subclass may have any constructor, so only that of Tensor is called.
    restored = cls.__new__(cls)
    Tensor.__init__(restored, _core.copy_here(contents))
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
        if not args and self._numel() != 1:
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
        if self._numel() != 1 or not isinstance(element := _numbers(self).item(), int):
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
        if self.ndim == 0 or (spec and self._numel() == 1):
            return format(self.item(), spec)
        if spec:
            raise TypeError(f"the format {spec!r} needs a tensor of one element, but the shape is {self.shape}")
        return str(self)

    def __reduce_ex__(self: Any, protocol: Any) -> tuple[Any, ...]:
        arguments = (type(self), self.numpy(), self.name, self.stop_gradient, self.persistable)
        return _restore, arguments, getattr(self, "__dict__", None) or None

    def __deepcopy__(self: Any, memo: dict[int, Any]) -> Tensor:
        # Optimizer state is saved under a parameter's name, so a copy needs its own.
        name = self.name + unique_name.generate("_deepcopy") if isinstance(self, Parameter) else ""
        with making_beside(self):
            duplicate = memo[id(self)] = _restore(type(self), self.numpy(), name, self.stop_gradient, self.persistable)
        for attribute, value in getattr(self, "__dict__", {}).items():
            setattr(duplicate, attribute, copy.deepcopy(value, memo))
        return duplicate
