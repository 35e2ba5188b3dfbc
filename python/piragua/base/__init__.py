"""The older spellings of static mode's names."""

from piragua._core import Program, Scope
from piragua._core import Value as Variable
from piragua._missing import missing_name_hook
from piragua.autograd.ir_backward import gradients
from piragua.base import backward, core, data_feeder, dygraph, executor, framework, param_attr, unique_name
from piragua.device import (
    CPUPlace,
    CUDAPinnedPlace,
    CUDAPlace,
    CustomPlace,
    XPUPlace,
    is_compiled_with_cuda,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
)
from piragua.framework import ParamAttr, in_dygraph_mode
from piragua.framework.flags import get_flags, set_flags
from piragua.framework.mode import (
    default_main_program,
    default_startup_program,
    in_dynamic_or_pir_mode,
    in_pir_mode,
    program_guard,
)
from piragua.static import Executor, cpu_places, cuda_places, global_scope, scope_guard, xpu_places

__all__ = [
    "CPUPlace",
    "CUDAPinnedPlace",
    "CUDAPlace",
    "CustomPlace",
    "Executor",
    "ParamAttr",
    "Program",
    "Scope",
    "Variable",
    "XPUPlace",
    "backward",
    "core",
    "cpu_places",
    "cuda_places",
    "data_feeder",
    "default_main_program",
    "default_startup_program",
    "dygraph",
    "executor",
    "framework",
    "get_flags",
    "global_scope",
    "gradients",
    "in_dygraph_mode",
    "in_dynamic_or_pir_mode",
    "in_pir_mode",
    "is_compiled_with_cuda",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
    "param_attr",
    "program_guard",
    "scope_guard",
    "set_flags",
    "unique_name",
    "xpu_places",
]
__getattr__ = missing_name_hook(__name__)
