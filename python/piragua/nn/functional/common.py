"""The linear map, dropout and padding."""

from collections.abc import Sequence
from typing import Any

from piragua import _C_ops, _core
from piragua._typing import Axes, Tensor
from piragua.tensor._arguments import deliver, every_axis_if_none

__all__ = ["dropout", "linear", "pad"]

_PAD_MODES = ("constant", "reflect", "replicate", "circular")
_DATA_FORMATS = {3: ("NCL", "NLC"), 4: ("NCHW", "NHWC"), 5: ("NCDHW", "NDHWC")}


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None) -> Tensor:
    """x @ weight + bias, for a weight of shape [inputs, outputs]."""
    return _C_ops.linear(x, weight, bias)


def dropout(
    x: Tensor,
    p: float | Tensor = 0.5,
    axis: Axes | None = None,
    training: bool = True,
    inplace: bool = False,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    """Zeroes elements with probability `p` in training. The choice varies only along `axis`, if that is given."""
    if not isinstance(p, Tensor):
        if not 0 <= p <= 1:
            raise ValueError(f"dropout: p must be in [0, 1], not {p}")
        if mode == "upscale_in_train" and (p == 0 or not training):
            return x
    return deliver(_C_ops.dropout(x, p, not training, mode, every_axis_if_none(axis)), x if inplace else None)


def _channels_come_last(rank: int, data_format: str | None) -> bool:
    if rank not in _DATA_FORMATS:
        raise AssertionError(f"pad: this form of padding takes 3, 4 or 5 axes, not {rank}")
    if data_format is not None and data_format.upper() not in _DATA_FORMATS[rank]:
        raise AssertionError(f"pad: with {rank} axes data_format is one of {_DATA_FORMATS[rank]}, not {data_format!r}")
    return data_format is not None and data_format.upper().endswith("C")


def pad(
    x: Tensor,
    pad: Sequence[int | Tensor] | Tensor,
    mode: str = "constant",
    value: float = 0.0,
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
    return _C_ops.pad(x, [0] * (2 * rank - len(amounts)) + amounts, value, mode)
