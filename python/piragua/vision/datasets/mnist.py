"""MNIST and Fashion-MNIST, from their IDX files."""

import gzip
import math
import zlib
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import numpy.typing as npt

from piragua.vision.datasets._archived import ArchivedImages, Path, given_or_downloaded

__all__ = ["MNIST", "FashionMNIST"]


def _read_idx(path: Path, rank: int, what: str) -> npt.NDArray[np.uint8]:
    with open(path, "rb") as file:
        data = file.read()
    # Browsers often unpack the file, and may leave its name as it was.
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.decompress(data)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is damaged: {error}") from None
    header = 4 + 4 * rank
    if len(data) < header or data[:4] != bytes([0, 0, 8, rank]):
        raise ValueError(f"{path} is not an IDX file of {what}")
    shape = np.frombuffer(data, ">u4", rank, 4).tolist()
    if len(data) - header != math.prod(shape):
        raise ValueError(f"{path} holds {len(data) - header} bytes of {what}, but declares the shape {shape}")
    return np.frombuffer(data, np.uint8, offset=header).reshape(shape)


class MNIST(ArchivedImages):
    """Gray images of handwritten digits, each with a label of shape [1]. Files that are not given are downloaded."""

    NAME = "mnist"
    URL_PREFIX = "https://dataset.bj.bcebos.com/mnist/"
    # Of the images and of the labels.
    _CHECKSUMS: ClassVar = {
        "train": ("f68b3c2dcbeaaa9fbdd348bbdeb94873", "d53e105ee54ea40749a09fcbcd1e9432"),
        "test": ("9fb629c4189551a2d022fa330f9573f3", "ec29112dd5afa0611ce80d1b7f02629c"),
    }

    def __init__(
        self,
        image_path: Path | None = None,
        label_path: Path | None = None,
        mode: str = "train",
        transform: Callable[[Any], Any] | None = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, backend)
        start = self.URL_PREFIX + ("train" if self.mode == "train" else "t10k")
        of_images, of_labels = self._CHECKSUMS[self.mode]
        self.image_path = given_or_downloaded(
            image_path, "image_path", download, f"{start}-images-idx3-ubyte.gz", of_images, self.NAME
        )
        self.label_path = given_or_downloaded(
            label_path, "label_path", download, f"{start}-labels-idx1-ubyte.gz", of_labels, self.NAME
        )
        images, labels = _read_idx(self.image_path, 3, "images"), _read_idx(self.label_path, 1, "labels")
        if len(images) != len(labels):
            raise ValueError(f"{self.image_path} has {len(images)} images, but {self.label_path} {len(labels)} labels")
        self._image_shape = images.shape[1:]
        self.images = list(images.reshape(len(images), math.prod(self._image_shape)).astype("float32"))
        self.labels = list(labels[:, None].astype("int64"))

    def __getitem__(self, idx: Any) -> tuple[Any, Any]:
        return self._prepared(np.reshape(self.images[idx], self._image_shape)), self.labels[idx].astype("int64")

    def __len__(self) -> int:
        return len(self.labels)


class FashionMNIST(MNIST):
    """Like MNIST, with ten kinds of clothing."""

    NAME = "fashion-mnist"
    URL_PREFIX = "https://dataset.bj.bcebos.com/fashion_mnist/"
    _CHECKSUMS: ClassVar = {
        "train": ("8d4fb7e6c68d591d4c3dfef9ec88bf0d", "25c81989df183df01b3e8a0aad5dffbe"),
        "test": ("bef4ecab320f06d8554ea6380940ec79", "bb300cfdad3c16e7a12a480ee83cd310"),
    }
