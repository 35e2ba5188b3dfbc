"""Compiling eager code: `to_static` turns a function or a layer into a program."""

from piragua._missing import missing_name_hook
from piragua.jit.api import enable_to_static, ignore_module, not_to_static, set_code_level, set_verbosity, to_static
from piragua.jit.static_function import CaptureError, StaticFunction

__all__ = [
    "CaptureError",
    "StaticFunction",
    "enable_to_static",
    "ignore_module",
    "not_to_static",
    "set_code_level",
    "set_verbosity",
    "to_static",
]
__getattr__ = missing_name_hook(__name__)
