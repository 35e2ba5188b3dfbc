"""Datasets of the files under a folder."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from piragua.framework import get_default_dtype
from piragua.io import Dataset
from piragua.vision.image import get_image_backend, image_load

__all__ = ["DatasetFolder", "ImageFolder"]

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")


def default_loader(path: str) -> Any:
    """An RGB image: an array with the "cv2" backend, and otherwise a PIL image."""
    if get_image_backend() == "cv2":
        if (pixels := image_load(path, "cv2")) is None:
            raise OSError(f"{path} cannot be read as an image")
        return pixels[..., ::-1].copy()
    with image_load(path, "pil") as image:
        try:
            return image.convert("RGB")
        except OSError as error:
            raise OSError(f"{path} cannot be read as an image: {error}") from error


def _is_litter(name: str) -> bool:
    """What macOS and Jupyter leave among a user's files."""
    return name.startswith("._") or name in ("__MACOSX", ".ipynb_checkpoints")


class _Files(Dataset[Any]):
    samples: list[Any]

    def __init__(
        self,
        root: str | os.PathLike[str],
        loader: Callable[[str], Any] | None = None,
        extensions: Sequence[str] | None = None,
        transform: Callable[[Any], Any] | None = None,
        is_valid_file: Callable[[str], bool] | None = None,
    ) -> None:
        """A file must have one of `extensions`, by default those of images, and pass `is_valid_file`."""
        if isinstance(extensions, str):
            raise AssertionError(f"extensions must be a list or a tuple, such as [{extensions!r}]")
        self.root = root
        self.loader = loader or default_loader
        self.extensions = IMG_EXTENSIONS if extensions is None else extensions
        self.transform = transform
        self.samples = self._find_samples(os.path.expanduser(root), is_valid_file)
        if not self.samples:
            raise RuntimeError(f"{type(self).__name__} found no valid file of {list(self.extensions)} under {root}")

    def _find_samples(self, root: str, is_valid_file: Callable[[str], bool] | None) -> list[Any]:
        return list(self._paths(root, is_valid_file))

    def _paths(self, root: str, is_valid_file: Callable[[str], bool] | None) -> Iterator[str]:
        endings = tuple(extension.lower() for extension in self.extensions)
        listed = {}
        for folder, subfolders, names in os.walk(root, followlinks=True):
            subfolders[:] = [name for name in subfolders if not _is_litter(name)]
            listed[folder] = [name for name in names if name.lower().endswith(endings) and not _is_litter(name)]
        paths = (os.path.join(folder, name) for folder in sorted(listed) for name in sorted(listed[folder]))
        return filter(is_valid_file, paths)

    def _load(self, path: str) -> Any:
        return self.loader(path) if self.transform is None else self.transform(self.loader(path))

    def __len__(self) -> int:
        return len(self.samples)


class ImageFolder(_Files):
    """Every image under `root`, without labels: a sample is a list of one image."""

    def __getitem__(self, index: Any) -> list[Any]:
        return [self._load(self.samples[index])]


class DatasetFolder(_Files):
    """Each folder in `root` is a class, numbered in the order of the names. A sample is (image, class)."""

    def _find_classes(self, dir: str) -> tuple[list[str], dict[str, int]]:
        with os.scandir(dir) as entries:
            names = sorted(entry.name for entry in entries if entry.is_dir() and not _is_litter(entry.name))
        return names, {name: number for number, name in enumerate(names)}

    def _find_samples(self, root: str, is_valid_file: Callable[[str], bool] | None) -> list[Any]:
        self.classes, self.class_to_idx = self._find_classes(root)
        samples = [
            (path, number)
            for name, number in sorted(self.class_to_idx.items())
            for path in self._paths(os.path.join(root, name), is_valid_file)
        ]
        self.targets = [number for _, number in samples]
        self.dtype = get_default_dtype()
        return samples

    def __getitem__(self, index: Any) -> tuple[Any, int]:
        path, number = self.samples[index]
        return self._load(path), number
