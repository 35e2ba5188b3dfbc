"""The high-level interface: `Model`, its callbacks, and reports on a network."""

from piragua._missing import missing_name_hook
from piragua.hapi import callbacks
from piragua.hapi.dynamic_flops import flops
from piragua.hapi.model import Model
from piragua.hapi.model_summary import summary

__all__ = ["Model", "callbacks", "flops", "summary"]
__getattr__ = missing_name_hook(__name__)
