"""The printed form of a tensor, character for character that of Paddle."""

import dataclasses
import math
from typing import Any

import numpy.typing as npt

from piragua._core import Tensor
from piragua.framework.dtype import dtype_name

_PREFIX = "Tensor("
_ELLIPSIS = "..."


@dataclasses.dataclass
class _Options:
    precision: int = 8
    threshold: int = 1000
    edgeitems: int = 3
    sci_mode: bool = False
    linewidth: int = 80


_options = _Options()


def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sci_mode: bool | None = None,
    linewidth: int | None = None,
) -> None:
    """Changes how tensors print. One of more than `threshold` elements shows `edgeitems` at each end of an axis."""
    global _options
    given = zip(dataclasses.fields(_Options), (precision, threshold, edgeitems, sci_mode, linewidth), strict=True)
    changes: dict[str, Any] = {field.name: value for field, value in given if value is not None}
    for name, value in changes.items():
        if not isinstance(value, int):
            raise TypeError(f"set_printoptions: {name} must be an integer or a bool, not {type(value).__name__}")
        if value < 0:
            raise ValueError(f"set_printoptions: {name} cannot be negative, but it is {value}")
    _options = dataclasses.replace(_options, **changes)


def _number_text(number: Any) -> str:
    spec = f".{_options.precision}{'e' if _options.sci_mode else 'f'}"
    if isinstance(number, complex):
        return f"({number.real:{spec}}{number.imag:+{spec}}j)"
    if not isinstance(number, float):
        return str(number)
    if not _options.sci_mode and (number.is_integer() or math.isinf(number)):
        return f"{number:.0f}."
    return format(number, spec)


def _is_negative(number: Any) -> bool:
    return (number.real, number.imag) < (0, 0)


def _shown(array: npt.NDArray[Any], summarise: bool) -> Any:
    """Nested lists of the numbers to print, with an ellipsis where some are left out."""
    if not summarise or array.ndim == 0:
        return array.tolist()
    length, edge = len(array), _options.edgeitems
    if length <= 2 * edge:
        return [_shown(row, summarise) for row in array]
    head, tail = ([_shown(row, summarise) for row in part] for part in (array[:edge], array[length - edge :]))
    return [*head, _ELLIPSIS, *tail]


def _numbers_in(shown: Any) -> list[Any]:
    if isinstance(shown, list):
        return [number for item in shown for number in _numbers_in(item)]
    return [] if shown is _ELLIPSIS else [shown]


class _Layout:
    """Sets the numbers in columns of one width."""

    def __init__(self, numbers: list[Any]) -> None:
        self._width = max((len(_number_text(number)) for number in numbers), default=0)
        self._signed = any(map(_is_negative, numbers))

    def _cell(self, number: Any) -> str:
        text = _number_text(number)
        if self._signed and not _is_negative(number) and len(text) < self._width:
            text = " " + text
        return text.ljust(self._width)

    def render(self, shown: Any, rank: int, indent: int) -> str:
        if shown is _ELLIPSIS:
            return _ELLIPSIS
        if rank == 0:
            return self._cell(shown)
        parts = [self.render(item, rank - 1, indent + 1) for item in shown]
        if rank == 1:
            per_line = max(1, (_options.linewidth - indent) // (self._width + len(", ")))
            parts = [", ".join(parts[start : start + per_line]) for start in range(0, len(parts), per_line)]
        separator = "," + "\n" * max(1, rank - 1) + " " * (indent + 1)
        return f"[{separator.join(parts)}]"


def format_tensor(source: Tensor, numbers: npt.NDArray[Any]) -> str:
    shown = _shown(numbers, summarise=numbers.size > _options.threshold)
    # Paddle measures only the ends of each axis, even when it prints all of it.
    contents = _Layout(_numbers_in(_shown(numbers, summarise=True))).render(shown, numbers.ndim, len(_PREFIX))
    return (
        f"{_PREFIX}shape={source.shape}, dtype={dtype_name(source.dtype)}, place={source.place}, "
        f"stop_gradient={source.stop_gradient},\n{' ' * len(_PREFIX)}{contents})"
    )
