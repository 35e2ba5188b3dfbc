"""The `group` argument of the functions that Paddle can spread over processes."""

from typing import Any


def require_one_process(function: str, group: Any) -> None:
    if group is None or group is False:
        return
    if not hasattr(group, "is_member"):
        raise ValueError(f"{function}: group must be None, False or a process group, not {type(group).__name__}")
    raise NotImplementedError(f"{function} cannot spread the classes over a process group")
