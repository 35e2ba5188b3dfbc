"""Automatic differentiation."""

from piragua._missing import missing_name_hook
from piragua.autograd import ir_backward
from piragua.autograd.autograd import hessian, jacobian
from piragua.autograd.backward_mode import backward, grad
from piragua.autograd.grad_mode import enable_grad, is_grad_enabled, no_grad, set_grad_enabled
from piragua.autograd.packing import saved_tensors_hooks
from piragua.autograd.py_layer import PyLayer, PyLayerContext

Function = PyLayer

__all__ = [
    "Function",
    "PyLayer",
    "PyLayerContext",
    "backward",
    "enable_grad",
    "grad",
    "hessian",
    "ir_backward",
    "is_grad_enabled",
    "jacobian",
    "no_grad",
    "saved_tensors_hooks",
    "set_grad_enabled",
]
__getattr__ = missing_name_hook(__name__)
