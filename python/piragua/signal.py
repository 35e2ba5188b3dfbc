"""Short-time Fourier transforms."""

from typing import Any

from piragua import _C_ops, _core, fft
from piragua._missing import missing_name_hook
from piragua._typing import Tensor
from piragua.device.current import follows_operands
from piragua.framework.dtype import dtype_name
from piragua.tensor.attribute import is_complex
from piragua.tensor.creation import ones, ones_like
from piragua.tensor.linalg import matrix_transpose

__all__ = ["istft", "stft"]
__getattr__ = missing_name_hook(__name__)

_LEAST_ENVELOPE = 1e-11


def frame(x: Tensor, frame_length: int, hop_length: int, axis: int = -1, name: str | None = None) -> Tensor:
    """Overlapping pieces of a signal: [..., frame_length, frames] for axis -1, [frames, frame_length, ...] for 0."""
    return _C_ops.frame(x, frame_length, hop_length, axis)


def overlap_add(x: Tensor, hop_length: int, axis: int = -1, name: str | None = None) -> Tensor:
    """The signal in which the pieces, laid out as by `frame`, are added up."""
    return _C_ops.overlap_add(x, hop_length, axis)


def _expect(holds: bool, problem: str) -> None:
    if not holds:
        raise AssertionError(problem)


def _with_zeros(x: Tensor, before: int, after: int) -> Tensor:
    return _C_ops.pad(x, [0, 0] * (x.ndim - 1) + [before, after], 0)


def _centred_window(window: Tensor | None, win_length: int | None, n_fft: int, dtype: Any) -> Tensor:
    length = n_fft if win_length is None else win_length
    _expect(0 < length <= n_fft, f"win_length must be from 1 to n_fft, {n_fft}, not {length}")
    if window is None:
        window = ones([length], dtype)
    _expect(list(window.shape) == [length], f"the window must have the shape [{length}], not {window.shape}")
    return window if length == n_fft else _with_zeros(window, (n_fft - length) // 2, (n_fft - length + 1) // 2)


@follows_operands
def stft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """The spectra of windowed frames of a signal, or of a batch of them, as [..., frequencies, frames].

    `center` pads the signal by half a frame at each end, with its mirror image or, for 'constant', zeros. Of a real
    signal only the first `n_fft // 2 + 1` frequencies are kept, unless `onesided` is False.
    """
    hop, half = n_fft // 4 if hop_length is None else hop_length, n_fft // 2
    _expect(x.ndim in (1, 2), f"stft takes a signal or a batch of them, but the shape is {x.shape}")
    _expect(hop > 0, f"hop_length must be positive, not {hop}")
    _expect(x.shape[-1] == -1 or n_fft <= x.shape[-1], f"n_fft, {n_fft}, exceeds the signal's length, {x.shape[-1]}")
    _expect(
        not center or pad_mode in ("reflect", "constant"), f"pad_mode must be 'reflect' or 'constant': {pad_mode!r}"
    )
    window = _centred_window(window, win_length, n_fft, x.dtype)
    if center and pad_mode == "reflect":
        x = _C_ops.concat([x[..., half:0:-1], x, x[..., -2 : -2 - half : -1]], -1)
    elif center:
        x = _with_zeros(x, half, half)
    frames = _C_ops.multiply(matrix_transpose(frame(x, n_fft, hop)), window)
    _expect(not (onesided and is_complex(frames)), "a complex signal or window has no one-sided spectrum")
    transform = fft.rfft if (not is_complex(frames) if onesided is None else onesided) else fft.fft
    return matrix_transpose(transform(frames, norm="ortho" if normalized else "backward"))


@follows_operands
def istft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool = True,
    length: int | None = None,
    return_complex: bool = False,
    name: str | None = None,
) -> Tensor:
    """The signal whose `stft` with the same arguments is nearest to `x`, cut to `length` samples if that is given."""
    if not is_complex(x):
        raise TypeError(f"istft takes complex spectra, not {dtype_name(x.dtype)}")
    hop, frequencies = n_fft // 4 if hop_length is None else hop_length, n_fft // 2 + 1 if onesided else n_fft
    _expect(x.ndim in (2, 3) and 0 not in x.shape, f"istft takes a spectrogram or a batch, not the shape {x.shape}")
    _expect(x.shape[-2] in (-1, frequencies), f"there must be {frequencies} frequencies, not {x.shape[-2]}")
    _expect(0 < hop <= (win_length or n_fft), f"hop_length must be from 1 to win_length, not {hop}")
    _expect(not (return_complex and onesided), "a complex signal has no one-sided spectrum")
    window = _centred_window(window, win_length, n_fft, "float32" if x.dtype == _core.DataType.COMPLEX64 else "float64")
    _expect(return_complex or not is_complex(window), "a complex window needs return_complex")

    transform = fft.ifft if return_complex else fft.irfft
    frames = transform(matrix_transpose(x), n_fft, norm="ortho" if normalized else "backward")
    weights = _C_ops.multiply(ones_like(frames[0] if x.ndim == 3 else frames), _C_ops.multiply(window, window))
    start = n_fft // 2 if center else 0
    kept = slice(start, -start or None) if length is None else slice(start, start + length)
    envelope = overlap_add(matrix_transpose(weights), hop)[kept]
    if isinstance(envelope, _core.Tensor) and (abs(envelope.numpy()) < _LEAST_ENVELOPE).any():
        raise ValueError("istft: the windows leave a gap in the signal (the nonzero overlap-add condition fails)")
    return _C_ops.divide(overlap_add(matrix_transpose(_C_ops.multiply(frames, window)), hop)[..., kept], envelope)
