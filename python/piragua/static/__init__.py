"""Static mode: build a program, then run it."""

from piragua._core import Program, Scope
from piragua._core import Value as Variable
from piragua._missing import missing_name_hook
from piragua.autograd.ir_backward import append_backward, gradients
from piragua.framework.mode import default_main_program, default_startup_program, program_guard
from piragua.static import nn
from piragua.static.executor import Executor
from piragua.static.inputs import create_global_var, data
from piragua.static.parameters import create_parameter
from piragua.static.scope import global_scope, scope_guard

__all__ = [
    "Executor",
    "Program",
    "Scope",
    "Variable",
    "append_backward",
    "create_global_var",
    "create_parameter",
    "data",
    "default_main_program",
    "default_startup_program",
    "global_scope",
    "gradients",
    "nn",
    "program_guard",
    "scope_guard",
]
__getattr__ = missing_name_hook(__name__)
