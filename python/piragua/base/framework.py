"""Modes and programs, at their older path."""

from piragua._core import Program
from piragua._core import Value as Variable
from piragua._missing import missing_name_hook
from piragua.framework import in_dygraph_mode
from piragua.framework.mode import (
    default_main_program,
    default_startup_program,
    in_dynamic_or_pir_mode,
    in_pir_mode,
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
    "default_main_program",
    "default_startup_program",
    "in_dygraph_mode",
    "in_dynamic_or_pir_mode",
    "in_pir_mode",
    "program_guard",
    "switch_main_program",
    "switch_startup_program",
    "use_pir_api",
]
__getattr__ = missing_name_hook(__name__)
