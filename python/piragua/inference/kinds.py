"""The enumerations of the inference API, with Paddle's numbers, and the versions that it reports."""

import enum

from piragua import version
from piragua._core import to_dtype
from piragua.framework.dtype import numpy_dtype


class DataType(enum.IntEnum):
    FLOAT32 = 0
    INT64 = 1
    INT32 = 2
    UINT8 = 3
    INT8 = 4
    FLOAT16 = 5
    BOOL = 6
    FLOAT64 = 7
    BFLOAT16 = 8


class PlaceType(enum.IntEnum):
    UNK = -1
    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM = 4


class PrecisionType(enum.IntEnum):
    Float32 = 0
    Int8 = 1
    Half = 2
    Bfloat16 = 3


def get_num_bytes_of_data_type(dtype: DataType) -> int:
    return int(numpy_dtype(to_dtype(DataType(dtype).name.lower())).itemsize)


def get_version() -> str:
    """The release of Paddle that programs may expect, in the lines that Paddle gives."""
    return f"version: {version.full_version}\ncommit: {version.commit}\nbranch: piragua-{version.piragua}\n"


def get_trt_compile_version() -> tuple[int, int, int]:
    """Paddle's answer for a build without TensorRT."""
    return 0, 0, 0


get_trt_runtime_version = get_trt_compile_version
