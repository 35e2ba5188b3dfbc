"""Every registered op, under its own name."""

from typing import Any

from piragua import _core

globals().update(_core.ops)


def rnn(*args: Any, **kwargs: Any) -> tuple[Any, Any, list[Any]]:
    """Its results nest: the outputs, the dropout mask, and a list of the last states."""
    outputs, mask, *states = _core.ops["rnn"](*args, **kwargs)
    return outputs, mask, states


def distribute_fpn_proposals(*args: Any, **kwargs: Any) -> tuple[list[Any], list[Any], Any]:
    """Its results nest: a list of each level's boxes, a list of their counts, and the positions."""
    *levels, positions = _core.ops["distribute_fpn_proposals"](*args, **kwargs)
    return levels[: len(levels) // 2], levels[len(levels) // 2 :], positions


def __getattr__(name: str) -> _core.Op:
    raise AttributeError(f"Piragua has no op named {name!r}")
