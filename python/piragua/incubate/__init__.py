"""What Paddle still counts as experimental."""

from piragua._missing import missing_name_hook
from piragua.incubate import autograd

__all__ = ["autograd"]
__getattr__ = missing_name_hook(__name__)
