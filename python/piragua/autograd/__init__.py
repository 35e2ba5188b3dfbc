"""Automatic differentiation."""

from piragua._missing import missing_name_hook
from piragua.autograd import ir_backward
from piragua.autograd.backward_mode import backward, grad
from piragua.autograd.grad_mode import enable_grad, is_grad_enabled, no_grad, set_grad_enabled

__all__ = ["backward", "enable_grad", "grad", "ir_backward", "is_grad_enabled", "no_grad", "set_grad_enabled"]
__getattr__ = missing_name_hook(__name__)
