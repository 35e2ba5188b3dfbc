"""What the datasets share that come as a few published files."""

import os
from collections.abc import Callable
from typing import Any

from piragua.framework import get_default_dtype
from piragua.io import Dataset
from piragua.utils.download import get_path_from_url
from piragua.vision.image import get_image_backend, pillow

DATA_HOME = os.path.expanduser("~/.cache/paddle/dataset")
Path = str | os.PathLike[str]


def given_or_downloaded(path: Path | None, argument: str, download: bool, url: str, md5sum: str, folder: str) -> Path:
    if path is not None:
        return path
    if not download:
        raise AssertionError(f"{argument} is needed when download is False")
    return get_path_from_url(url, os.path.join(DATA_HOME, folder), md5sum, decompress=False)


class ArchivedImages(Dataset[tuple[Any, Any]]):
    """Gives PIL images, or with the "cv2" backend arrays of the default dtype."""

    def __init__(self, mode: str, transform: Callable[[Any], Any] | None, backend: str | None) -> None:
        self.mode = mode.lower()
        self.transform = transform
        self.backend = backend or get_image_backend()
        self.dtype = get_default_dtype()
        if self.mode not in ("train", "test"):
            raise AssertionError(f"mode must be 'train' or 'test', not {mode!r}")
        if self.backend not in ("pil", "cv2"):
            raise ValueError(f"backend must be 'pil' or 'cv2', not {self.backend!r}")

    def _prepared(self, pixels: Any) -> Any:
        image = pillow().fromarray(pixels.astype("uint8")) if self.backend == "pil" else pixels.copy()
        if self.transform is not None:
            image = self.transform(image)
        return image if self.backend == "pil" else image.astype(self.dtype)
