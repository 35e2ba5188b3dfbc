"""The ranges of dtypes."""

from typing import Any

import numpy as np

from piragua import _core
from piragua._core import DataType
from piragua._keywords import aliases
from piragua.framework.dtype import COMPLEX_TYPES, FLOAT_TYPES, dtype_name, numpy_dtype


class _Limits:
    def __repr__(self) -> str:
        fields = (
            f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}" for name, value in vars(self).items()
        )
        return f"paddle.{type(self).__name__}({', '.join(fields)})"


class iinfo(_Limits):
    """The `min`, `max` and `bits` of an integer dtype."""

    @aliases(type="dtype")
    def __init__(self, dtype: Any) -> None:
        dtype = _core.to_dtype(dtype)
        if dtype in (DataType.BOOL, *FLOAT_TYPES, *COMPLEX_TYPES):
            raise ValueError(f"iinfo takes an integer dtype, not {dtype}")
        limits = np.iinfo(numpy_dtype(dtype))
        self.min, self.max, self.bits, self.dtype = int(limits.min), int(limits.max), limits.bits, dtype_name(dtype)


class finfo(_Limits):
    """The range and precision of a float dtype, or of the parts of a complex one."""

    @aliases(type="dtype")
    def __init__(self, dtype: Any) -> None:
        dtype = _core.to_dtype(dtype)
        if dtype not in FLOAT_TYPES + COMPLEX_TYPES:
            raise ValueError(f"finfo takes a float or complex dtype, not {dtype}")
        # bfloat16 is float32 with 7 bits of fraction.
        is_bfloat = dtype is DataType.BFLOAT16
        limits = np.finfo(np.float32 if is_bfloat else numpy_dtype(dtype))
        eps = 2.0**-7 if is_bfloat else float(limits.eps)
        largest = (2 - eps) * 2.0 ** (limits.maxexp - 1)
        self.min, self.max, self.eps = -largest, largest, eps
        self.resolution = 10.0 ** -(2 if is_bfloat else limits.precision)
        self.smallest_normal = self.tiny = float(limits.smallest_normal)
        self.bits, self.dtype = (16, "bfloat16") if is_bfloat else (limits.bits, limits.dtype.name)
