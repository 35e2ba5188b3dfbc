"""Static gradients, at their older path."""

from piragua._missing import missing_name_hook
from piragua.autograd.ir_backward import append_backward, gradients

__all__ = ["append_backward", "gradients"]
__getattr__ = missing_name_hook(__name__)
