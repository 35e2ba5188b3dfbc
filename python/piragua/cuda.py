"""PyTorch's spelling of `device.cuda`."""

from typing import Any

from piragua import device


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(device.cuda, name)
