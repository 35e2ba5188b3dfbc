"""Discrete Fourier transforms.

`norm` names the direction that is divided by the length: 'backward' or 'forward'. 'ortho' divides both by its root.
"""

import numbers
from collections.abc import Sequence
from typing import Any, TypeAlias

from piragua import _C_ops, _core
from piragua._keywords import aliases
from piragua._missing import missing_name_hook
from piragua._typing import Axes, DTypeLike, Tensor
from piragua.framework.dtype import dtype_name
from piragua.tensor._arguments import deliver, deliver_new, dtype_or_default
from piragua.tensor.creation import arange

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "hfft2",
    "hfftn",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "ihfft2",
    "ihfftn",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]
__getattr__ = missing_name_hook(__name__)

_Integers: TypeAlias = Sequence[int] | None


def _integers(name: str, given: Any, count: int | None = None) -> _Integers:
    if given is None:
        return None
    if not isinstance(given, Sequence) or not all(isinstance(each, numbers.Integral) for each in given):
        raise ValueError(f"{name} of a Fourier transform must be integers, not {given!r}")
    if count is not None and len(given) != count:
        raise ValueError(f"{name} of this Fourier transform must be {count} integers, not {given!r}")
    return given


def _one_axis(n: int | None, axis: int | None) -> tuple[_Integers, _Integers]:
    return _integers("the lengths", None if n is None else [n]), _integers("the axes", [-1 if axis is None else axis])


def _two_axes(s: _Integers, axes: _Integers) -> tuple[_Integers, _Integers]:
    return _integers("the lengths", s, 2), _integers("the axes", axes, 2) or (-2, -1)


def _any_axes(x: Tensor, s: _Integers, axes: _Integers) -> tuple[_Integers, _Integers]:
    lengths = _integers("the lengths", s)
    return lengths, range(-(x.ndim if lengths is None else len(lengths)), 0) if axes is None else _integers(
        "the axes", axes
    )


def _inexact(x: Tensor) -> Tensor:
    return _C_ops.cast(x, _core.default_dtype()) if "int" in dtype_name(x.dtype) else x


def _complex(x: Tensor, lengths: _Integers, axes: _Integers, norm: str, forward: bool) -> Tensor:
    return _C_ops.fft_c2c(_inexact(x), axes, norm, forward, lengths)


def _from_real(x: Tensor, lengths: _Integers, axes: _Integers, norm: str, forward: bool) -> Tensor:
    return _C_ops.fft_r2c(_inexact(x), axes, norm, forward, True, lengths)


def _to_real(x: Tensor, lengths: _Integers, axes: _Integers, norm: str, forward: bool) -> Tensor:
    return _C_ops.fft_c2r(_inexact(x), axes, norm, forward, 0, lengths)


@aliases(input="x", dim="axis")
def fft(
    x: Tensor,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The transform along one axis, which is first cut or padded with zeros to `n`."""
    return deliver(_complex(x, *_one_axis(n, axis), norm, forward=True), out)


@aliases(input="x", dim="axis")
def ifft(
    x: Tensor,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The inverse of `fft`."""
    return deliver(_complex(x, *_one_axis(n, axis), norm, forward=False), out)


@aliases(input="x", dim="axis")
def rfft(
    x: Tensor,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The `n // 2 + 1` frequencies of a real signal that are not conjugates of others."""
    return deliver(_from_real(x, *_one_axis(n, axis), norm, forward=True), out)


@aliases(input="x", dim="axis")
def irfft(
    x: Tensor,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The `n` real samples with this `rfft`; by default `n` is even."""
    return deliver(_to_real(x, *_one_axis(n, axis), norm, forward=False), out)


@aliases(input="x", dim="axis")
def hfft(
    x: Tensor,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The real transform, of length `n`, of a Hermitian signal that is given by its first half."""
    return deliver(_to_real(x, *_one_axis(n, axis), norm, forward=True), out)


@aliases(input="x", dim="axis")
def ihfft(
    x: Tensor,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The inverse of `hfft`."""
    return deliver(_from_real(x, *_one_axis(n, axis), norm, forward=False), out)


@aliases(input="x", dim="axes")
def fft2(
    x: Tensor,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`fft` over two axes."""
    return deliver(_complex(x, *_two_axes(s, axes), norm, forward=True), out)


@aliases(input="x", dim="axes")
def ifft2(
    x: Tensor,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`ifft` over two axes."""
    return deliver(_complex(x, *_two_axes(s, axes), norm, forward=False), out)


@aliases(input="x", dim="axes")
def rfft2(
    x: Tensor,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`rfft` over two axes. The last of them is the halved one."""
    return deliver(_from_real(x, *_two_axes(s, axes), norm, forward=True), out)


@aliases(input="x", dim="axes")
def irfft2(
    x: Tensor,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`irfft` over two axes. The last of them is the halved one."""
    return deliver(_to_real(x, *_two_axes(s, axes), norm, forward=False), out)


@aliases(input="x", dim="axes")
def hfft2(
    x: Tensor,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`hfft` over two axes. The last of them is the halved one."""
    return deliver(_to_real(x, *_two_axes(s, axes), norm, forward=True), out)


@aliases(input="x", dim="axes")
def ihfft2(
    x: Tensor,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`ihfft` over two axes. The last of them is the halved one."""
    return deliver(_from_real(x, *_two_axes(s, axes), norm, forward=False), out)


@aliases(input="x", dim="axes")
def fftn(
    x: Tensor,
    s: _Integers = None,
    axes: _Integers = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`fft` over `axes`: by default all, or the last `len(s)`."""
    return deliver(_complex(x, *_any_axes(x, s, axes), norm, forward=True), out)


@aliases(input="x", dim="axes")
def ifftn(
    x: Tensor,
    s: _Integers = None,
    axes: _Integers = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`ifft` over `axes`: by default all, or the last `len(s)`."""
    return deliver(_complex(x, *_any_axes(x, s, axes), norm, forward=False), out)


@aliases(input="x", dim="axes")
def rfftn(
    x: Tensor,
    s: _Integers = None,
    axes: _Integers = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`rfft` over `axes`: by default all, or the last `len(s)`. The last of them is the halved one."""
    return deliver(_from_real(x, *_any_axes(x, s, axes), norm, forward=True), out)


@aliases(input="x", dim="axes")
def irfftn(
    x: Tensor,
    s: _Integers = None,
    axes: _Integers = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`irfft` over `axes`: by default all, or the last `len(s)`. The last of them is the halved one."""
    return deliver(_to_real(x, *_any_axes(x, s, axes), norm, forward=False), out)


@aliases(input="x", dim="axes")
def hfftn(
    x: Tensor,
    s: _Integers = None,
    axes: _Integers = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`hfft` over `axes`: by default all, or the last `len(s)`. The last of them is the halved one."""
    return deliver(_to_real(x, *_any_axes(x, s, axes), norm, forward=True), out)


@aliases(input="x", dim="axes")
def ihfftn(
    x: Tensor,
    s: _Integers = None,
    axes: _Integers = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`ihfft` over `axes`: by default all, or the last `len(s)`. The last of them is the halved one."""
    return deliver(_from_real(x, *_any_axes(x, s, axes), norm, forward=False), out)


def _frequencies(first: int, end: int, n: int, d: float, dtype: DTypeLike | None) -> Tensor:
    if n <= 0 or d == 0:
        raise ValueError(f"the number of samples must be positive and their spacing not 0, but they are {n} and {d}")
    return _C_ops.scale(_inexact(arange(first, end, dtype=dtype_or_default(dtype))), 1 / (n * d))


def fftfreq(
    n: int,
    d: float = 1.0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    """The frequency of each element of an `fft` of `n` samples that are `d` apart."""
    return deliver_new(ifftshift(_frequencies(-(n // 2), (n + 1) // 2, n, d, dtype)), out, device, requires_grad)


def rfftfreq(
    n: int,
    d: float = 1.0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    """The frequency of each element of an `rfft` of `n` samples that are `d` apart."""
    return deliver_new(_frequencies(0, n // 2 + 1, n, d, dtype), out, device, requires_grad)


@aliases(input="x", dim="axes")
def fftshift(x: Tensor, axes: Axes | None = None, name: str | None = None) -> Tensor:
    """Rotates the axes, by default all, so that the frequency zero is in the middle."""
    return _C_ops.fftshift(x, range(x.ndim) if axes is None else axes, False)


@aliases(input="x", dim="axes")
def ifftshift(x: Tensor, axes: Axes | None = None, name: str | None = None) -> Tensor:
    """Undoes `fftshift`."""
    return _C_ops.fftshift(x, range(x.ndim) if axes is None else axes, True)
