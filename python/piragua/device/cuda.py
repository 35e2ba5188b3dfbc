"""The functions of `device`, for GPUs. A number, or no device, stands for one of them."""

from piragua._missing import missing_name_hook
from piragua.device._family import Family
from piragua.device.places import GPU

globals().update(Family(GPU, "GPU").members())
__getattr__ = missing_name_hook(__name__)
