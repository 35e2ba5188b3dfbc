"""The forms that sizes and padding take in convolution and pooling."""

from collections.abc import Sequence
from typing import Any, TypeAlias

Pair: TypeAlias = int | Sequence[int]
Padding: TypeAlias = int | str | Sequence[int] | Sequence[Sequence[int]]


def pair(value: Any) -> Sequence[int]:
    """One number stands for both the height and the width."""
    return value if isinstance(value, list | tuple) else (value, value)


def read_padding(padding: Any, data_format: str) -> tuple[Sequence[int], str]:
    """The amounts and the algorithm, as ops take them."""
    if isinstance(padding, str):
        if padding.upper() not in ("SAME", "VALID"):
            raise ValueError(f"padding by name is 'SAME' or 'VALID', not {padding!r}")
        return (0, 0), padding.upper()
    amounts: Sequence[Any] = pair(padding)
    if not amounts or not isinstance(amounts[0], list | tuple):
        return amounts, "EXPLICIT"
    pairs = [tuple(item) for item in amounts]
    if len(pairs) == 4:
        channels = pairs.pop(3 if data_format == "NHWC" else 1)
        if (pairs.pop(0), channels) != ((0, 0), (0, 0)):
            raise ValueError(f"the batch and the channels cannot be padded, but the padding is {padding}")
    if [len(item) for item in pairs] != [2, 2]:
        raise ValueError(f"nested padding needs a (before, after) pair for each axis, but it is {padding}")
    return pairs[0] + pairs[1], "EXPLICIT"
