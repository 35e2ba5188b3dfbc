"""The handles through which a predictor's inputs are set and its outputs are read."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from piragua import _core
from piragua.framework.dtype import dtype_name
from piragua.inference.kinds import DataType


class Tensor:
    """One input or output. It stays valid from run to run."""

    def __init__(self, name: str, dtype: _core.DataType) -> None:
        self._name, self._dtype = name, dtype
        self._contents: _core.Tensor | None = None
        self._shape = [0]

    def _hold(self, contents: _core.Tensor) -> None:
        self._contents, self._dtype, self._shape = contents, contents.dtype, list(contents.shape)

    def reshape(self, shape: Sequence[int]) -> None:
        """Announces the shape of the next data, which brings its own shape in any case."""
        sizes = [operator.index(size) for size in shape]
        if sizes != self._shape:
            self._contents, self._shape = None, sizes

    def copy_from_cpu(self, data: npt.NDArray[Any]) -> None:
        if not isinstance(data, np.ndarray):
            raise TypeError(f"copy_from_cpu takes a NumPy array, not {type(data).__name__}")
        # The new data can then take the memory of the old.
        self._contents = None
        self._hold(_core.from_numpy(data))

    def share_external_data(self, data: _core.Tensor) -> None:
        """Later runs read `data` itself."""
        if not isinstance(data, _core.Tensor):
            raise TypeError(f"share_external_data takes a tensor, not {type(data).__name__}")
        self._hold(data)

    def copy_to_cpu(self) -> npt.NDArray[Any]:
        if self._contents is None:
            raise RuntimeError(f"{self._name!r} holds no data yet")
        return self._contents.numpy()

    def shape(self) -> list[int]:
        return list(self._shape)

    def type(self) -> DataType:
        if (name := dtype_name(self._dtype).upper()) not in DataType.__members__:
            raise NotImplementedError(f"{self._name!r} is {name.lower()}, for which the inference API has no DataType")
        return DataType[name]

    def lod(self) -> list[list[int]]:
        """Always empty: tensors have no levels of sequences."""
        return []

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        if len(lod) > 0:
            raise NotImplementedError("tensors have no levels of sequences; pad the sequences instead")
