"""What both modes stand on: dtypes, the mode switch, parameters and the random generator."""

import importlib
from typing import Any

from piragua._missing import missing_name_hook
from piragua.device import CPUPlace, CUDAPinnedPlace, CUDAPlace, CustomPlace, XPUPlace
from piragua.framework.dtype import get_default_dtype, set_default_dtype
from piragua.framework.mode import in_dynamic_mode, in_dynamic_or_pir_mode, in_pir_mode, use_pir_api
from piragua.framework.param_attr import ParamAttr
from piragua.framework.parameter import Parameter
from piragua.framework.random import seed

in_dygraph_mode = in_dynamic_mode

__all__ = [
    "CPUPlace",
    "CUDAPinnedPlace",
    "CUDAPlace",
    "CustomPlace",
    "ParamAttr",
    "Parameter",
    "XPUPlace",
    "get_default_dtype",
    "in_dygraph_mode",
    "in_dynamic_mode",
    "in_dynamic_or_pir_mode",
    "in_pir_mode",
    "seed",
    "set_default_dtype",
    "use_pir_api",
]


def __getattr__(name: str) -> Any:
    if name in ("io", "load", "save"):
        files = importlib.import_module(f"{__name__}.io")
        return files if name == "io" else getattr(files, name)
    # `base` is built on this package, so its `core` cannot be imported above.
    return importlib.import_module("piragua.base.core") if name == "core" else missing_name_hook(__name__)(name)
