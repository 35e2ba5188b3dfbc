"""What the functions that make their own parameters share."""

from typing import Any

from piragua.framework.mode import require_static_mode
from piragua.nn import functional
from piragua.utils import unique_name


def owner_name(function: str, name: str | None) -> str:
    """What the parameters' names start with."""
    require_static_mode(f"static.nn.{function}")
    return name or unique_name.generate(function)


def activate(x: Any, activation: str | None) -> Any:
    if activation is None:
        return x
    if not hasattr(functional, activation):
        raise ValueError(f"there is no activation named {activation!r}")
    return getattr(functional, activation)(x)


def known_sizes(x: Any, axes: slice) -> list[int]:
    """The sizes that a parameter takes from an input."""
    sizes = list(x.shape[axes])
    if not sizes or -1 in sizes:
        raise ValueError(f"a parameter takes its shape from the input's, which lacks a size that it needs: {x.shape}")
    return sizes


def channel_count(x: Any, data_format: str) -> int:
    if x.ndim < 2:
        raise ValueError(f"the input needs a batch and channels, but its shape is {x.shape}")
    return known_sizes(x, slice(1, 2) if data_format.startswith("NC") else slice(-1, None))[0]
