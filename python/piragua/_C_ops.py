"""Every registered op, under its own name."""

from piragua import _core

globals().update(_core.ops)


def __getattr__(name: str) -> _core.Op:
    raise AttributeError(f"Piragua has no op named {name!r}")
