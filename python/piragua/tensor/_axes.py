"""Arguments that name axes."""

from collections.abc import Sequence
from typing import TypeAlias

from piragua._keywords import aliases
from piragua._typing import Tensor

AxesLike: TypeAlias = Sequence[int | Tensor] | Tensor | int

takes_input_and_dim = aliases(input="x", dim="axis")


def axes_of(axis: AxesLike | None) -> AxesLike:
    """What an op takes: to it, an empty list means every axis."""
    return () if axis is None else axis
