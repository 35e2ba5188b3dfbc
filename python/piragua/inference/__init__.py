"""Running saved models: describe one in a `Config`, and give that to `create_predictor`."""

from piragua._missing import missing_name_hook
from piragua.inference.config import Config, XpuConfig
from piragua.inference.handles import Tensor
from piragua.inference.kinds import (
    DataType,
    PlaceType,
    PrecisionType,
    get_num_bytes_of_data_type,
    get_trt_compile_version,
    get_trt_runtime_version,
    get_version,
)
from piragua.inference.predictor import Predictor, PredictorPool, create_predictor

__all__ = [
    "Config",
    "DataType",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "XpuConfig",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_trt_compile_version",
    "get_trt_runtime_version",
    "get_version",
]
__getattr__ = missing_name_hook(__name__)
