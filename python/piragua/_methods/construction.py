"""The forms of `Tensor(...)`."""

from typing import Any

import numpy as np

from piragua import _C_ops, _core
from piragua._core import DataType, Tensor
from piragua._methods.storage import DenseTensor
from piragua.device import to_place
from piragua.device.current import making_on
from piragua.framework.patching import extends
from piragua.tensor._conversion import convert

_share_or_copy: Any = Tensor.__init__


def _from_sizes_or_data(args: tuple[Any, ...]) -> Any:
    if all(isinstance(each, int) for each in args):
        return _C_ops.full(args or [0], 0, DataType.FLOAT32)
    if len(args) > 1:
        raise TypeError(f"a tensor is made from sizes or from one list or array, not from {len(args)} other arguments")
    return convert(args[0], DataType.FLOAT32)


def _wrap(
    tensor: Tensor,
    value: Any,
    place: Any = None,
    persistable: bool = False,
    zero_copy: bool = False,
    name: str | None = None,
    stop_gradient: bool = True,
) -> None:
    value = value.tensor if isinstance(value, DenseTensor) else value
    if not isinstance(value, Tensor | np.ndarray | np.generic):
        raise ValueError(f"Tensor() takes sizes, a list, an array or a tensor, not {type(value).__name__}")
    if not isinstance(value, Tensor):
        value = _core.from_dlpack(value) if zero_copy else np.asarray(value)
    if place is not None and isinstance(value, Tensor):
        value = _core.transfer(value.detach(), to_place(place)._device)
    with making_on(place):
        _share_or_copy(tensor, value)
    tensor.persistable, tensor.name, tensor.stop_gradient = bool(persistable), name or "", bool(stop_gradient)


@extends(Tensor)
class _Construction:
    def __init__(self: Any, *args: Any, device: Any = None, **kwargs: Any) -> None:
        """Sizes, a list or `data=` give float32. An array is copied, and a tensor shares its storage.

        Those two may be followed by `place`, `persistable`, `zero_copy`, `name` and `stop_gradient`.
        """
        if device is not None:
            with making_on(device):
                Tensor.__init__(self, *args, **kwargs)
            self._rebind(_core.transfer(self.detach(), to_place(device)._device))
        elif kwargs.keys() == {"data"} and not args:
            _share_or_copy(self, convert(kwargs["data"], DataType.FLOAT32))
        elif not kwargs and (not args or isinstance(args[0], int | list | tuple)):
            _share_or_copy(self, _from_sizes_or_data(args))
        else:
            _wrap(self, *args, **kwargs)
