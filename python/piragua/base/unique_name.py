"""Numbered names, at their older path."""

from piragua._missing import missing_name_hook
from piragua.utils.unique_name import UniqueNameGenerator, generate, guard, switch

__all__ = ["UniqueNameGenerator", "generate", "guard", "switch"]
__getattr__ = missing_name_hook(__name__)
