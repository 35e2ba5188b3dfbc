"""Another home of `Parameter`."""

from piragua.framework.parameter import Parameter

__all__ = ["Parameter"]
