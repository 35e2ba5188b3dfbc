"""Compiling eager code: `to_static` turns a function or a layer into a program, and `save` writes that to files."""

from piragua._missing import missing_name_hook
from piragua.jit.api import enable_to_static, ignore_module, not_to_static, set_code_level, set_verbosity, to_static
from piragua.jit.saving import save
from piragua.jit.static_function import CaptureError, StaticFunction
from piragua.jit.translated_layer import TranslatedLayer, load

__all__ = [
    "CaptureError",
    "StaticFunction",
    "TranslatedLayer",
    "enable_to_static",
    "ignore_module",
    "load",
    "not_to_static",
    "save",
    "set_code_level",
    "set_verbosity",
    "to_static",
]
__getattr__ = missing_name_hook(__name__)
