"""The default programs, and values that live in the scope."""

from collections.abc import Callable, Sequence
from typing import Any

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
from piragua.framework.param_attr import ParamAttr
from piragua.static.inputs import create_persistable_value
from piragua.static.parameters import make_parameter
from piragua.utils import unique_name

__all__ = [
    "DataType",
    "Program",
    "create_parameter",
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


def create_parameter(
    dtype: Any, shape: Sequence[int], name: str | None = None, *, initializer: Callable[..., Any], **options: Any
) -> Any:
    """A parameter of the main program. `options` are those of `ParamAttr`."""
    name = name or unique_name.generate("parameter")
    return make_parameter(name, shape, dtype, ParamAttr(name=name, **options), default_initializer=initializer)
