"""The IR that static programs are made of."""

from piragua._core import Operation, Program, Value
from piragua._missing import missing_name_hook
from piragua.framework.program import Block, IrMapping
from piragua.pir import core

__all__ = ["Block", "IrMapping", "Operation", "Program", "Value", "core"]
__getattr__ = missing_name_hook(__name__)
