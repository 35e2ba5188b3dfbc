"""Names for annotations."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from piragua import _core

# An eager tensor, or a value of a program: functions take and return either.
Tensor: TypeAlias = _core.Tensor | _core.Value
Number: TypeAlias = bool | int | float | complex
DTypeLike: TypeAlias = _core.DataType | str | np.dtype[Any] | type
ShapeLike: TypeAlias = Sequence[int | Tensor] | Tensor | int
Axes: TypeAlias = Sequence[int] | int
