"""The declared type of a function's argument."""

import dataclasses
import operator
from collections.abc import Sequence
from typing import Any

from piragua import _core
from piragua._core import DataType


@dataclasses.dataclass(init=False, repr=False, unsafe_hash=True)
class InputSpec:
    """A shape, in which None or -1 stands for a size that may change, and a dtype."""

    shape: tuple[int, ...]
    dtype: DataType
    name: str | None
    stop_gradient: bool

    def __init__(
        self, shape: Sequence[int | None], dtype: Any = "float32", name: str | None = None, stop_gradient: bool = False
    ) -> None:
        if not isinstance(shape, list | tuple):
            raise TypeError(f"InputSpec: shape must be a list or a tuple, not {type(shape).__name__}")
        if not all(size is None or (hasattr(size, "__index__") and size >= -1) for size in shape):
            raise ValueError(f"InputSpec: each size must be None or an integer from -1 up, but the shape is {shape}")
        self.shape = tuple(-1 if size is None else operator.index(size) for size in shape)
        self.dtype = _core.default_dtype() if dtype is None else _core.to_dtype(dtype)
        self.name = name
        self.stop_gradient = stop_gradient

    def __repr__(self) -> str:
        return (
            f"InputSpec(shape={self.shape}, dtype={self.dtype}, name={self.name}, stop_gradient={self.stop_gradient})"
        )

    @classmethod
    def from_tensor(cls, tensor: Any, name: str | None = None) -> "InputSpec":
        if not isinstance(tensor, _core.Tensor | _core.Value):
            raise ValueError(f"InputSpec.from_tensor takes a tensor, not {type(tensor).__name__}")
        return cls(tensor.shape, tensor.dtype, name or tensor.name)

    @classmethod
    def from_numpy(cls, ndarray: Any, name: str | None = None) -> "InputSpec":
        return cls(ndarray.shape, ndarray.dtype, name)

    def batch(self, batch_size: int | Sequence[int]) -> "InputSpec":
        """Puts a size in front of the shape, in place."""
        if isinstance(batch_size, list | tuple):
            if len(batch_size) != 1:
                raise ValueError(f"InputSpec.batch takes one size, not {len(batch_size)}")
            batch_size = batch_size[0]
        if not isinstance(batch_size, int):
            raise TypeError(f"InputSpec.batch takes an integer, not {type(batch_size).__name__}")
        self.shape = (batch_size, *self.shape)
        return self

    def unbatch(self) -> "InputSpec":
        """Drops the first size, in place."""
        if not self.shape:
            raise ValueError("InputSpec.unbatch: the shape is empty")
        self.shape = self.shape[1:]
        return self
