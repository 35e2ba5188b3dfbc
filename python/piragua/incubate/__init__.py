"""What Paddle still counts as experimental."""

from piragua._missing import missing_name_hook
from piragua.incubate import autograd, optimizer
from piragua.incubate.optimizer import LookAhead, ModelAverage

__all__ = ["LookAhead", "ModelAverage", "autograd", "optimizer"]
__getattr__ = missing_name_hook(__name__)
