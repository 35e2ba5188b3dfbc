"""Padding."""

from collections.abc import Sequence
from typing import Any

from piragua import _C_ops, _core
from piragua._keywords import aliases
from piragua._typing import Tensor
from piragua.nn.functional._spatial import FORMATS

__all__ = ["pad", "zeropad2d"]

_PAD_MODES = ("constant", "reflect", "replicate", "circular")
_DATA_FORMATS = {rank + 2: formats for rank, formats in FORMATS.items()}


def _channels_come_last(rank: int, data_format: str | None) -> bool:
    if rank not in _DATA_FORMATS:
        raise AssertionError(f"pad: this form of padding takes 3, 4 or 5 axes, not {rank}")
    if data_format is not None and data_format.upper() not in _DATA_FORMATS[rank]:
        raise AssertionError(f"pad: with {rank} axes data_format is one of {_DATA_FORMATS[rank]}, not {data_format!r}")
    return data_format is not None and data_format.upper().endswith("C")


@aliases(input="x")
def pad(
    x: Tensor,
    pad: Sequence[int | Tensor] | Tensor,
    mode: str = "constant",
    value: float | Tensor = 0.0,
    data_format: str | None = None,
    pad_from_left_axis: bool = True,
    name: str | None = None,
) -> Tensor:
    """Pads by (before, after) pairs that start at the last spatial axis, or at the first axis if each has one."""
    if mode not in _PAD_MODES:
        raise AssertionError(f"pad: the mode is one of {_PAD_MODES}, not {mode!r}")
    amounts: list[Any]
    if isinstance(pad, Tensor):
        amounts = pad.numpy().tolist() if isinstance(pad, _core.Tensor) else _C_ops.unbind(pad)
    else:
        amounts = list(pad)
    rank, count = x.ndim, len(amounts) // 2
    is_spatial = mode != "constant" or 0 < count == rank - 2
    if len(amounts) % 2 or count > (rank - 2 if is_spatial else rank):
        raise ValueError(f"pad: {len(amounts)} amounts do not suit {mode!r} padding of shape {x.shape}")
    if count < rank or not pad_from_left_axis:
        amounts = [amount for pair in reversed(range(count)) for amount in amounts[2 * pair : 2 * pair + 2]]
    if is_spatial and _channels_come_last(rank, data_format):
        amounts += [0, 0]
    amounts = [0] * (2 * rank - len(amounts)) + amounts
    if not isinstance(value, _core.Value):
        return _C_ops.pad(x, amounts, value, mode)
    is_inside = _C_ops.pad(_C_ops.full_like(x, True, "bool"), amounts, False, mode)
    return _C_ops.where(is_inside, _C_ops.pad(x, amounts, 0, mode), _C_ops.cast(value, x.dtype))


def zeropad2d(
    x: Tensor, padding: Sequence[int | Tensor] | Tensor, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """Adds zeros to images: on the left, on the right, at the top and at the bottom."""
    return pad(x, padding, data_format=data_format)
