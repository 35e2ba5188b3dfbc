"""CIFAR-10 and CIFAR-100, from their archives of pickled batches."""

import io
import tarfile
import zlib
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from piragua.framework.io.files import Source
from piragua.framework.io.unpickling import unpickle
from piragua.vision.datasets._archived import ArchivedImages, Path, given_or_downloaded

__all__ = ["Cifar10", "Cifar100"]


def _samples(path: Path, prefix: str) -> Iterator[tuple[Any, int]]:
    batches = {}
    with tarfile.open(path) as archive:
        for member in archive:
            if member.name.rpartition("/")[2].startswith(prefix) and (file := archive.extractfile(member)):
                batches[member.name] = unpickle(Source(io.BytesIO(file.read())))
    if not batches:
        raise ValueError(f"it has no file whose name starts with {prefix!r}")
    for _, batch in sorted(batches.items()):
        # The published batches come from Python 2, whose strings are read as text. Rewritten ones have bytes.
        fields = {key.decode() if isinstance(key, bytes) else key: field for key, field in dict(batch).items()}
        yield from zip(fields["data"], fields["labels" if "labels" in fields else "fine_labels"], strict=True)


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
        except (tarfile.TarError, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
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
