"""The methods that Tensor and Value share."""

from collections.abc import Callable
from typing import Any

from piragua import _core, tensor
from piragua._core import Tensor, Value
from piragua.device import CPUPlace, Place
from piragua.framework.dtype import numpy_dtype
from piragua.framework.patching import extends
from piragua.tensor import indexing


def _add_tensor_functions(cls: Any) -> None:
    for name in tensor.tensor_method_names:
        if not hasattr(cls, name):
            setattr(cls, name, getattr(tensor, name))
    cls.__getitem__ = indexing.getitem
    cls.__setitem__ = indexing.setitem
    # NumPy then leaves `array + tensor` to our reflected operators.
    cls.__array_priority__ = 100


def name_with_default(cls: Any, make_name: Callable[[Any], str]) -> None:
    """Makes `name` fall back on `make_name`, for the core leaves it empty until it is set."""
    stored = cls.name
    cls.name = property(lambda self: stored.__get__(self, cls) or make_name(self), stored.__set__)


_add_tensor_functions(Tensor)
_add_tensor_functions(Value)


@extends(Tensor, Value)
class _SharedMethods:
    def astype(self: Any, dtype: Any) -> Any:
        """The same object if it has that dtype already, else a converted copy."""
        dtype = _core.to_dtype(dtype)
        return self if dtype == self.dtype else tensor.cast(self, dtype)

    def clone(self: Any) -> Any:
        """A copy that gradients flow through."""
        return tensor.assign(self)

    def dim(self: Any) -> int:
        return self.ndim

    ndimension = dim

    def element_size(self: Any) -> int:
        """Bytes for each element."""
        return numpy_dtype(self.dtype).itemsize

    @property
    def T(self: Any) -> Any:
        """All axes in reverse order."""
        return self if self.ndim < 2 else tensor.transpose(self, list(reversed(range(self.ndim))))

    @property
    def place(self: Any) -> Place:
        return CPUPlace()

    def cpu(self: Any) -> Any:
        return self

    def __pos__(self: Any) -> Any:
        return self
