"""The executor and scopes, at their older path."""

from piragua._missing import missing_name_hook
from piragua.static import Executor, global_scope, scope_guard

__all__ = ["Executor", "global_scope", "scope_guard"]
__getattr__ = missing_name_hook(__name__)
