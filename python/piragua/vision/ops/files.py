"""Image files as tensors."""

import io
import os

import numpy as np

from piragua._typing import Tensor
from piragua.framework.mode import in_dynamic_mode
from piragua.tensor import to_tensor
from piragua.vision.image import pillow

__all__ = ["decode_jpeg", "read_file"]


def _require_eager(function: str) -> None:
    if not in_dynamic_mode():
        raise NotImplementedError(f"{function} works in eager mode only; read the image first, and feed it")


def read_file(filename: str | os.PathLike[str], name: str | None = None) -> Tensor:
    """The bytes of a file, as uint8."""
    _require_eager("read_file")
    return to_tensor(np.fromfile(filename, np.uint8))


def decode_jpeg(x: Tensor, mode: str = "unchanged", name: str | None = None) -> Tensor:
    """From the bytes of a JPEG file to uint8 planes: "gray", "rgb", or "unchanged" for what the file has."""
    _require_eager("decode_jpeg")
    if mode not in ("unchanged", "gray", "rgb"):
        raise ValueError(f"decode_jpeg: mode must be 'unchanged', 'gray' or 'rgb', not {mode!r}")
    try:
        with pillow().open(io.BytesIO(x.numpy().tobytes()), formats=["JPEG"]) as image:
            is_gray = mode == "gray" or (mode == "unchanged" and image.mode == "L")
            pixels = np.atleast_3d(image.convert("L" if is_gray else "RGB"))
    except OSError as error:
        raise ValueError(f"decode_jpeg: the bytes are not a whole JPEG file ({error})") from None
    return to_tensor(pixels.transpose(2, 0, 1))
