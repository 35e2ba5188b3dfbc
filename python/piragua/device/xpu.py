"""The functions of `device`, for XPUs. A number, or no device, stands for one of them."""

from piragua._missing import missing_name_hook
from piragua.device._family import Family
from piragua.device.places import XPU

globals().update(Family(XPU, "XPU").members())
__getattr__ = missing_name_hook(__name__)
