"""A tensor's `shape` and `size`."""

import math
import operator
from collections.abc import Iterable
from typing import Any

from piragua._core import Size, Tensor
from piragua.framework.patching import extends


def _unchecked(sizes: Iterable[Any]) -> Size:
    shape = Size.__new__(Size)
    shape.extend(sizes)
    return shape


@extends(Size)
class _SizeMethods:
    """A list that mixes with tuples too."""

    def __init__(self: Any, sizes: Iterable[int] = (), /) -> None:
        self[:] = map(operator.index, sizes)

    def numel(self: Any) -> int:
        return math.prod(self)

    def __eq__(self: Any, other: object) -> bool:
        return list.__eq__(self, list(other) if isinstance(other, tuple) else other)

    def __ne__(self: Any, other: object) -> bool:
        return list.__ne__(self, list(other) if isinstance(other, tuple) else other)

    def __add__(self: Any, other: Any) -> Any:
        return _unchecked([*self, *other]) if isinstance(other, list | tuple) else NotImplemented

    def __radd__(self: Any, other: Any) -> Any:
        return _unchecked([*other, *self]) if isinstance(other, list | tuple) else NotImplemented

    def __mul__(self: Any, count: Any) -> Any:
        product = list(self) * count
        return _unchecked(product) if isinstance(product, list) else product

    __rmul__ = __mul__

    def __repr__(self: Any) -> str:
        return f"paddle.Size({list(self)})"

    def __format__(self: Any, spec: str) -> str:
        return format(list(self), spec)


class ElementCount(int):
    """The number of elements. Called, it gives the shape, or the size of one axis."""

    shape: Size

    def __call__(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


@extends(Tensor)
class _TensorSizes:
    def _numel(self: Any) -> int:
        return math.prod(self.shape)

    @property
    def size(self: Any) -> ElementCount:
        shape = self.shape
        count = ElementCount(math.prod(shape))
        count.shape = shape
        return count

    def is_same_shape(self: Any, other: Tensor) -> bool:
        return self.shape == other.shape
