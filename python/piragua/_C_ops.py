"""Every registered op, under its own name."""

from typing import Any

from piragua import _core

globals().update(_core.ops)


def rnn(*args: Any, **kwargs: Any) -> tuple[Any, Any, list[Any]]:
    """The one op whose results nest: the outputs, the dropout mask, and a list of the last states."""
    outputs, mask, *states = _core.ops["rnn"](*args, **kwargs)
    return outputs, mask, states


def __getattr__(name: str) -> _core.Op:
    raise AttributeError(f"Piragua has no op named {name!r}")
