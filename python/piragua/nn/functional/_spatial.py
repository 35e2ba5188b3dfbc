"""The forms that sizes, padding and data formats take in functions on sequences, images and volumes."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from piragua import _C_ops
from piragua._typing import Tensor

PerAxis: TypeAlias = int | Sequence[int]
Padding: TypeAlias = int | str | Sequence[int] | Sequence[Sequence[int]]
_Function = TypeVar("_Function", bound=Callable[..., Any])

FORMATS = {1: ("NCL", "NLC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}


def per_axis(value: Any, rank: int) -> Sequence[Any]:
    """One number stands for every spatial axis."""
    if isinstance(value, list | tuple):
        return value
    return value.ravel().tolist() if isinstance(value, np.ndarray) and value.ndim else (value,) * rank


def check_format(data_format: str, rank: int) -> str:
    if data_format not in FORMATS[rank]:
        raise ValueError(f"data_format must be one of {FORMATS[rank]}, not {data_format!r}")
    return data_format


def image_format(data_format: str) -> str:
    """The format of images that has its channels at the same end."""
    return "NCHW" if data_format[1] == "C" else "NHWC"


def read_padding(padding: Any, data_format: str, rank: int) -> tuple[Sequence[int], str]:
    """The amounts and the algorithm, as ops take them."""
    if isinstance(padding, str):
        if padding.upper() not in ("SAME", "VALID"):
            raise ValueError(f"padding by name is 'SAME' or 'VALID', not {padding!r}")
        return (0,) * rank, padding.upper()
    amounts = per_axis(padding, rank)
    if not amounts or not isinstance(amounts[0], list | tuple):
        return amounts, "EXPLICIT"
    pairs = [tuple(item) for item in amounts]
    if len(pairs) == rank + 2:
        channels = pairs.pop(-1 if data_format.endswith("C") else 1)
        if (pairs.pop(0), channels) != ((0, 0), (0, 0)):
            raise ValueError(f"the batch and the channels cannot be padded, but the padding is {padding}")
    if [len(item) for item in pairs] != [2] * rank:
        raise ValueError(f"nested padding needs a (before, after) pair for each axis, but it is {padding}")
    return [amount for item in pairs for amount in item], "EXPLICIT"


class AsImages:
    """Runs a function of images on sequences, as on images of height 1."""

    def __init__(self, data_format: str = "NCL") -> None:
        self._given_format = check_format(data_format, 1)
        self.format = image_format(data_format)
        self._height = self.format.index("H")

    def enter(self, x: Tensor) -> Tensor:
        if x.ndim != 3:
            raise ValueError(f"a batch of sequences has 3 axes, but this one's shape is {x.shape}")
        return _C_ops.unsqueeze(x, [self._height])

    def leave(self, result: Any) -> Any:
        if isinstance(result, tuple):
            return tuple(map(self.leave, result))
        return _C_ops.squeeze(result, [self._height])

    def padding(self, padding: Padding) -> Padding:
        amounts, algorithm = read_padding(padding, self._given_format, 1)
        return [0] * len(amounts) + list(amounts) if algorithm == "EXPLICIT" else algorithm


def with_height(value: Any, height: int = 1) -> Any:
    """A setting for the length of sequences, with one for the height before it. None stays None."""
    if value is None:
        return None
    values = per_axis(value, 1)
    if len(values) != 1:
        raise ValueError(f"a sequence has one spatial axis, so {value} must be one integer")
    return [height, values[0]]


def other_order(position: int, is_other: Callable[[Any], bool], *names: str) -> Callable[[_Function], _Function]:
    """Paddle also takes PyTorch's order: if the argument at `position` shows it, `names` name those from there on."""

    def decorate(function: _Function) -> _Function:
        @functools.wraps(function)
        def reordering(*args: Any, **kwargs: Any) -> Any:
            if position < len(args) <= position + len(names) and is_other(args[position]):
                return function(*args[:position], **dict(zip(names, args[position:], strict=False)), **kwargs)
            return function(*args, **kwargs)

        return cast(_Function, reordering)

    return decorate
