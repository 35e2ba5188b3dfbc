"""Padding layers. One number pads every side; a list holds (before, after) pairs, from the last spatial axis on."""

from collections.abc import Sequence
from typing import Any, ClassVar, TypeAlias

from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.nn import functional as F
from piragua.nn.layer.layers import Layer

__all__ = [
    "CircularPad1D",
    "CircularPad1d",
    "CircularPad2D",
    "CircularPad2d",
    "CircularPad3D",
    "CircularPad3d",
    "ConstantPad1D",
    "ConstantPad1d",
    "ConstantPad2D",
    "ConstantPad2d",
    "ConstantPad3D",
    "ConstantPad3d",
    "Pad1D",
    "Pad2D",
    "Pad3D",
    "ReflectionPad1D",
    "ReflectionPad1d",
    "ReflectionPad2D",
    "ReflectionPad2d",
    "ReflectionPad3D",
    "ReflectionPad3d",
    "ReplicationPad1D",
    "ReplicationPad1d",
    "ReplicationPad2D",
    "ReplicationPad2d",
    "ReplicationPad3D",
    "ReplicationPad3d",
    "ZeroPad1D",
    "ZeroPad1d",
    "ZeroPad2D",
    "ZeroPad2d",
    "ZeroPad3D",
    "ZeroPad3d",
]

_Amounts: TypeAlias = int | Sequence[int] | Tensor


class _Pad(Layer):
    _spatial_rank: ClassVar[int]

    def __init__(self, padding: _Amounts, mode: str, value: float, data_format: str, name: str | None) -> None:
        super().__init__()
        self.padding = padding if isinstance(padding, Sequence | Tensor) else [padding] * 2 * self._spatial_rank
        self.value = value
        self._mode = mode
        self._data_format = data_format
        self._name = name

    @aliases(input="x")
    def forward(self, x: Any) -> Any:
        return F.pad(x, self.padding, self._mode, self.value, self._data_format)

    def extra_repr(self) -> str:
        name = f", name={self._name}" if self._name else ""
        return f"padding={self.padding}, mode={self._mode}, value={self.value}, data_format={self._data_format}{name}"


class Pad1D(_Pad):
    """Pads sequences in any of the modes of `pad`."""

    _spatial_rank = 1

    def __init__(
        self,
        padding: _Amounts,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, mode, value, data_format, name)


class ConstantPad1D(Pad1D):
    """Pads sequences with `value`."""

    def __init__(self, padding: _Amounts, value: float, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ZeroPad1D(Pad1D):
    """Pads sequences with zeros."""

    def __init__(self, padding: _Amounts, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ReflectionPad1D(Pad1D):
    """Pads sequences with their mirror images."""

    def __init__(self, padding: _Amounts, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReplicationPad1D(Pad1D):
    """Pads sequences with copies of their edges."""

    def __init__(self, padding: _Amounts, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class CircularPad1D(Pad1D):
    """Pads sequences with what lies at their other ends."""

    def __init__(self, padding: _Amounts, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)


class Pad2D(_Pad):
    """Pads images in any of the modes of `pad`."""

    _spatial_rank = 2

    def __init__(
        self,
        padding: _Amounts,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, mode, value, data_format, name)


class ConstantPad2D(Pad2D):
    """Pads images with `value`."""

    def __init__(self, padding: _Amounts, value: float, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ZeroPad2D(Pad2D):
    """Pads images with zeros."""

    def __init__(self, padding: _Amounts, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ReflectionPad2D(Pad2D):
    """Pads images with their mirror images."""

    def __init__(self, padding: _Amounts, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReplicationPad2D(Pad2D):
    """Pads images with copies of their edges."""

    def __init__(self, padding: _Amounts, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class CircularPad2D(Pad2D):
    """Pads images with what lies at their other ends."""

    def __init__(self, padding: _Amounts, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)


class Pad3D(_Pad):
    """Pads volumes in any of the modes of `pad`."""

    _spatial_rank = 3

    def __init__(
        self,
        padding: _Amounts,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(padding, mode, value, data_format, name)


class ConstantPad3D(Pad3D):
    """Pads volumes with `value`."""

    def __init__(self, padding: _Amounts, value: float, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ZeroPad3D(Pad3D):
    """Pads volumes with zeros."""

    def __init__(self, padding: _Amounts, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, "constant", 0.0, data_format, name)


class ReflectionPad3D(Pad3D):
    """Pads volumes with their mirror images."""

    def __init__(self, padding: _Amounts, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReplicationPad3D(Pad3D):
    """Pads volumes with copies of their edges."""

    def __init__(self, padding: _Amounts, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class CircularPad3D(Pad3D):
    """Pads volumes with what lies at their other ends."""

    def __init__(self, padding: _Amounts, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)


ConstantPad1d, ConstantPad2d, ConstantPad3d = ConstantPad1D, ConstantPad2D, ConstantPad3D
ZeroPad1d, ZeroPad2d, ZeroPad3d = ZeroPad1D, ZeroPad2D, ZeroPad3D
ReflectionPad1d, ReflectionPad2d, ReflectionPad3d = ReflectionPad1D, ReflectionPad2D, ReflectionPad3D
ReplicationPad1d, ReplicationPad2d, ReplicationPad3d = ReplicationPad1D, ReplicationPad2D, ReplicationPad3D
CircularPad1d, CircularPad2d, CircularPad3d = CircularPad1D, CircularPad2D, CircularPad3D
