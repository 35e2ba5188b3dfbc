"""CIFAR-10 and CIFAR-100, from their archives of pickled batches."""

import codecs
import pickle
import tarfile
import zlib
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from piragua.vision.datasets._archived import ArchivedImages, Path, given_or_downloaded

__all__ = ["Cifar10", "Cifar100"]

_ARRAY_PARTS = {
    "_codecs.encode": codecs.encode,
    "numpy.dtype": np.dtype,
    "numpy.ndarray": np.ndarray,
    "numpy.core.multiarray._reconstruct": np.empty(0).__reduce__()[0],
    "numpy.core.numeric._frombuffer": np.empty(0).__reduce_ex__(5)[0],
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (part := _ARRAY_PARTS.get(f"{module.replace('._core', '.core')}.{name}")) is None:
            raise pickle.UnpicklingError(f"it holds {module}.{name}, where only arrays are read")
        return part


def _samples(path: Path, prefix: str) -> Iterator[tuple[Any, int]]:
    batches = {}
    with tarfile.open(path) as archive:
        for member in archive:
            if member.name.rpartition("/")[2].startswith(prefix) and (file := archive.extractfile(member)):
                batches[member.name] = _ArraysOnly(file, encoding="bytes").load()
    if not batches:
        raise ValueError(f"it has no file whose name starts with {prefix!r}")
    for _, batch in sorted(batches.items()):
        yield from zip(batch[b"data"], batch[b"labels" if b"labels" in batch else b"fine_labels"], strict=True)


class Cifar10(ArchivedImages):
    """RGB images of 32 by 32 in ten classes. The archive is downloaded if it is not given."""

    data_url = "https://dataset.bj.bcebos.com/cifar/cifar-10-python.tar.gz"
    data_md5 = "c58f30108f718f92721af3b95e74349a"
    _PREFIXES: ClassVar = {"train": "data_batch", "test": "test_batch"}

    def __init__(
        self,
        data_file: Path | None = None,
        mode: str = "train",
        transform: Callable[[Any], Any] | None = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, backend)
        self.data_file = given_or_downloaded(data_file, "data_file", download, self.data_url, self.data_md5, "cifar")
        try:
            self.data = list(_samples(self.data_file, self._PREFIXES[self.mode]))
        except (tarfile.TarError, pickle.UnpicklingError, zlib.error, EOFError, KeyError, ValueError) as error:
            raise ValueError(f"{self.data_file} cannot be read as {type(self).__name__}: {error}") from error

    def __getitem__(self, idx: Any) -> tuple[Any, Any]:
        planes, label = self.data[idx]
        return self._prepared(np.reshape(planes, (3, 32, 32)).transpose(1, 2, 0)), np.array(label, "int64")

    def __len__(self) -> int:
        return len(self.data)


class Cifar100(Cifar10):
    """Like Cifar10, with a hundred classes."""

    data_url = "https://dataset.bj.bcebos.com/cifar/cifar-100-python.tar.gz"
    data_md5 = "eb9058c3a382ffc7106e4002c42a8d85"
    _PREFIXES: ClassVar = {"train": "train", "test": "test"}
