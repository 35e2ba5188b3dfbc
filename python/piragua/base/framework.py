"""Modes and programs, at their older path."""

from piragua._core import Program
from piragua._core import Value as Variable
from piragua._core import to_dtype as convert_np_dtype_to_dtype_
from piragua._missing import missing_name_hook
from piragua.device import Place, device_guard
from piragua.device import to_place as _get_paddle_place
from piragua.framework import in_dygraph_mode
from piragua.framework.flags import get_flags, set_flags
from piragua.framework.mode import (
    default_main_program,
    default_startup_program,
    dygraph_only,
    in_dynamic_mode,
    in_dynamic_or_pir_mode,
    in_pir_mode,
    name_scope,
    program_guard,
    switch_main_program,
    switch_startup_program,
    use_pir_api,
)
from piragua.framework.parameter import Parameter as EagerParamBase
from piragua.framework.program import Block

__all__ = [
    "Block",
    "EagerParamBase",
    "Program",
    "Variable",
    "_current_expected_place",
    "_get_paddle_place",
    "convert_np_dtype_to_dtype_",
    "default_main_program",
    "default_startup_program",
    "device_guard",
    "dygraph_only",
    "get_flags",
    "in_dygraph_mode",
    "in_dynamic_mode",
    "in_dynamic_or_pir_mode",
    "in_pir_mode",
    "name_scope",
    "program_guard",
    "set_flags",
    "switch_main_program",
    "switch_startup_program",
    "use_pir_api",
]
__getattr__ = missing_name_hook(__name__)


def _current_expected_place() -> Place:
    return _get_paddle_place(None)
