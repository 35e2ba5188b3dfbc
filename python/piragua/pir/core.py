"""The default programs, and values that live in the scope."""

from piragua._core import DataType, Program
from piragua._missing import missing_name_hook
from piragua.framework.mode import (
    default_main_program,
    default_startup_program,
    in_dynamic_or_pir_mode,
    in_pir_mode,
    program_guard,
    switch_main_program,
    switch_startup_program,
)
from piragua.static.inputs import create_persistable_value

__all__ = [
    "DataType",
    "Program",
    "create_persistable_value",
    "default_main_program",
    "default_startup_program",
    "in_dynamic_or_pir_mode",
    "in_pir_mode",
    "program_guard",
    "switch_main_program",
    "switch_startup_program",
]
__getattr__ = missing_name_hook(__name__)
