"""The shapes that broadcasting gives."""

import functools
import itertools
from collections.abc import Sequence

__all__ = ["broadcast_shape", "broadcast_shapes"]


def broadcast_shape(x_shape: Sequence[int], y_shape: Sequence[int]) -> list[int]:
    """The shape of an elementwise result. A size of -1 is unknown, and gives way to one above 1."""
    sizes = []
    for pair in itertools.zip_longest(reversed(x_shape), reversed(y_shape), fillvalue=1):
        known = {int(size) for size in pair} - {-1, 1}
        if len(known) > 1:
            raise ValueError(f"shapes {list(x_shape)} and {list(y_shape)} cannot be broadcast together")
        sizes.append(known.pop() if known else int(min(pair)))
    return sizes[::-1]


def broadcast_shapes(*shapes: Sequence[int]) -> list[int]:
    """`broadcast_shape` of any number of shapes."""
    return functools.reduce(broadcast_shape, shapes, list[int]())
