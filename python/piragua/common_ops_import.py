"""What code that defines functions on tensors imports in one line."""

# ruff: noqa: F401

from piragua import base
from piragua._missing import missing_name_hook
from piragua.base import core
from piragua.base.core import VarDesc
from piragua.base.data_feeder import check_dtype, check_type, check_variable_and_dtype, convert_dtype
from piragua.base.framework import (
    Variable,
    convert_np_dtype_to_dtype_,
    default_main_program,
    device_guard,
    dygraph_only,
    in_dygraph_mode,
)
from piragua.framework import ParamAttr

__getattr__ = missing_name_hook(__name__)
