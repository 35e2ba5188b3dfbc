"""One row of an op table: what to call, on what, and what must come out."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from piragua.testing.dtypes import FLOATS, Array

Shape = tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class Input:
    """How to draw one tensor argument.

    Attributes:
        domain: The closed range that elements are drawn from: by default [-2, 2], and [-9, 9] for integers. For
            complex numbers it holds the real parts; the imaginary ones are small, and never zero.
        either_sign: Half of the elements are negated after the draw.
        multiple_of: Floats are rounded to multiples of this, which makes ties likely.
        avoid: Kinks. Floats stay far enough from these for finite differences.
        distinct: No two elements are close, so that a maximum has one winner.
        dtype: The dtype, if it is not the one under test.
        values: Used as they are, in place of a draw, in the 0-d and empty variants too.
        differentiable: Whether a floating-point or complex argument gets a gradient.
        known_axes: The axes that keep their size when the others are declared as -1.
    """

    shape: Shape
    domain: tuple[float, float] | None = None
    either_sign: bool = False
    multiple_of: float | None = None
    avoid: Sequence[float] = ()
    distinct: bool = False
    dtype: str | None = None
    values: Array | None = None
    differentiable: bool = True
    known_axes: Sequence[int] = ()


def fixed(values: npt.ArrayLike, dtype: str | None = "int64") -> Input:
    """An argument with these very elements, a declared shape and no gradient. `None` is the dtype under test."""
    array = np.asarray(values)
    return Input(array.shape, dtype=dtype, values=array, differentiable=False, known_axes=range(array.ndim))


@dataclasses.dataclass(frozen=True)
class OpCase:
    """An op, or a few, with an independent reference.

    Attributes:
        name: Seeds the inputs. Its first word is the op that the row covers, unless `ops` says otherwise.
        function: Takes one tensor for each input, and returns a tensor or a sequence of them.
        reference: The same in NumPy. It gets floats as float64 and complex numbers as complex128. Its integer and
            bool results give the expected dtypes as they are; the others stand for the precision under test, which
            is float32 for integers.
        zero_d: The shapes of the 0-d variant, or the reason why there is none. By default all inputs become 0-d.
        empty: The shapes of the empty variant, or the reason why there is none. By default every size that equals the
            first size of the first input becomes 0.
        result_dtypes: One for each result, where the reference cannot tell; `None` leaves it to the reference.
        order: The highest gradient to check: 0, 1 or 2.
        ulps: The error allowed, in units of the last place of a result's own plus its typical magnitude. 16-bit
            floats are computed in float32, so they get a quarter of it. It is doubled for complex numbers, and in
            double precision, where the reference rounds as much as the op.
        ops: The registered ops that the row covers.
    """

    name: str
    function: Callable[..., Any]
    reference: Callable[..., Any]
    inputs: Sequence[Input]
    dtypes: Sequence[str] = FLOATS
    zero_d: Sequence[Shape] | str | None = None
    empty: Sequence[Shape] | str | None = None
    result_dtypes: Sequence[str | None] | None = None
    order: int = 2
    ulps: float = 4
    ops: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.order not in (0, 1, 2):
            raise ValueError(f"{self.name}: order must be 0, 1 or 2, not {self.order}")
        if not self.dtypes:
            raise ValueError(f"{self.name}: there is no dtype to check")
        for variant, shapes in (("zero_d", self.zero_d), ("empty", self.empty)):
            if shapes is not None and not isinstance(shapes, str) and len(shapes) != len(self.inputs):
                raise ValueError(f"{self.name}: {variant} has {len(shapes)} shapes for {len(self.inputs)} inputs")
        if self.empty is None and not (self.inputs and self.inputs[0].shape and self.inputs[0].values is None):
            raise ValueError(f"{self.name}: the first input has no size to make 0, so `empty` must be given")

    @property
    def covered_ops(self) -> Sequence[str]:
        return self.name.split()[:1] if self.ops is None else self.ops

    def shapes(self, variant: str) -> Sequence[Shape] | None:
        """The shape of each input in a variant, or None if the row has no such variant."""
        given = {"0-d": self.zero_d, "empty": self.empty}.get(variant)
        if isinstance(given, str):
            return None
        if given is not None:
            return given
        if variant == "0-d":
            return [() for _ in self.inputs]
        if variant == "empty":
            emptied = self.inputs[0].shape[0]
            return [tuple(0 if size == emptied else size for size in spec.shape) for spec in self.inputs]
        return [spec.shape for spec in self.inputs]
