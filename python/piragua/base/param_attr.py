"""ParamAttr, at its older path."""

from piragua._missing import missing_name_hook
from piragua.framework.param_attr import ParamAttr

__all__ = ["ParamAttr"]
__getattr__ = missing_name_hook(__name__)
