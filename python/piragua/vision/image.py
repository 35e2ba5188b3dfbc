"""Reading image files, with Pillow or OpenCV. Each is imported only when it is needed."""

import os
from types import ModuleType
from typing import Any

import numpy as np

from piragua import _core
from piragua.utils.requirements import try_import

__all__ = ["get_image_backend", "image_load", "set_image_backend"]

_backend = "pil"


def pillow(module: str = "Image") -> ModuleType:
    return try_import(f"PIL.{module}", "Pillow is needed here; try `pip install pillow`")


def _checked(backend: str) -> str:
    if backend not in ("pil", "cv2", "tensor"):
        raise ValueError(f"the image backend must be 'pil', 'cv2' or 'tensor', not {backend!r}")
    return backend


def set_image_backend(backend: str) -> None:
    """Chooses what `image_load` and the datasets give by default."""
    global _backend
    _backend = _checked(backend)


def get_image_backend() -> str:
    return _backend


def image_load(path: str | os.PathLike[str], backend: str | None = None) -> Any:
    """A PIL image; with "cv2" an array in BGR order, or None if the file cannot be read; with "tensor" RGB planes."""
    backend = _checked(_backend if backend is None else backend)
    if backend == "cv2":
        return try_import("cv2").imread(os.fspath(path))
    image = pillow().open(path)
    if backend == "pil":
        return image
    with image:
        return _core.copy_here(np.asarray(image.convert("RGB")).transpose(2, 0, 1))
