"""The distinct elements or slices of a tensor. No gradient flows through them."""

from collections.abc import Sequence
from typing import Any

from piragua import _C_ops
from piragua._keywords import aliases
from piragua._typing import DTypeLike, Tensor

__all__ = ["unique", "unique_consecutive"]


def _those_asked_for(results: Sequence[Tensor], flags: Sequence[bool]) -> Any:
    extras = [result for result, is_asked in zip(results[1:], flags, strict=True) if is_asked]
    return (results[0], *extras) if extras else results[0]


def unique(
    x: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: DTypeLike = "int64",
    sorted: bool = True,
    name: str | None = None,
) -> Any:
    """The distinct elements, or slices along an axis. They always rise, which satisfies either value of `sorted`.

    The flags add where each first stands in `x`, which of them each part of `x` is, and how often each occurs.
    """
    flags = (return_index, return_inverse, return_counts)
    return _those_asked_for(_C_ops.unique(x, *flags, axis, dtype), flags)


@aliases(input="x", dim="axis")
def unique_consecutive(
    x: Tensor,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> Any:
    """The first of each run of equal elements, or of equal slices along an axis. The flags are those of `unique`."""
    flags = (return_inverse, return_counts)
    return _those_asked_for(_C_ops.unique_consecutive(x, *flags, axis, dtype), flags)
