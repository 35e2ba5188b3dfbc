"""What all transforms are made of, and those that only change how an image is stored."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from piragua import _core
from piragua.vision.transforms import functional as F

__all__ = ["BaseTransform", "Compose", "ToTensor", "Transpose"]

Keys = Sequence[str] | None
Given = TypeVar("Given")
Made = TypeVar("Made")


class Compose(Generic[Given, Made]):
    """Applies transforms one after another."""

    def __init__(self, transforms: Sequence[Callable[[Any], Any]]) -> None:
        self.transforms = transforms

    def __call__(self, data: Any) -> Any:
        for transform in self.transforms:
            data = transform(data)
        return data

    def __repr__(self) -> str:
        return "\n".join([f"{type(self).__name__}(", *(f"    {transform}" for transform in self.transforms), ")"])


class BaseTransform(Generic[Given, Made]):
    """Takes an image, or a tuple whose fields `keys` names. Further fields pass through.

    A subclass defines `_apply_KEY` for each key, such as "image", "boxes", "mask" or "coords". What its `_get_params`
    makes of the tuple is in `self.params` while these run.
    """

    def __init__(self, keys: Keys = None) -> None:
        if isinstance(keys, str) or not isinstance(keys, Sequence | None):
            raise ValueError(f"keys must be a sequence of names, not {keys!r}")
        self.keys = ("image",) if keys is None else keys
        self.params: Any = None
        for key in self.keys:
            if not hasattr(self, f"_apply_{key}"):
                raise NotImplementedError(f"{type(self).__name__} has no method _apply_{key} for the key {key!r}")

    def __call__(self, inputs: Any) -> Any:
        fields = inputs if isinstance(inputs, tuple) else (inputs,)
        self.params = self._get_params(fields)
        changed = [getattr(self, f"_apply_{key}")(field) for key, field in zip(self.keys, fields, strict=False)]
        results = (*changed, *fields[len(changed) :])
        return results[0] if len(results) == 1 else results

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        return None

    def _apply_image(self, img: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define how to transform this kind of field")

    _apply_boxes = _apply_mask = _apply_coords = _apply_image


class RandomTransform(BaseTransform[Any, Any]):
    def __call__(self, inputs: Any) -> Any:
        if any(isinstance(field, _core.Value) for field in (inputs if isinstance(inputs, tuple) else (inputs,))):
            name = type(self).__name__
            raise NotImplementedError(f"{name} cannot draw anew in each run of a program; transform what you feed")
        return super().__call__(inputs)


def require_share(name: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise AssertionError(f"{name} must be in [0, 1], not {value}")
    return value


def interval(name: str, value: Any, middle: float = 0, lengths: Sequence[int] = (2,)) -> list[float]:
    """Bounds, from bounds or from how far they lie from `middle`."""
    if isinstance(value, numbers.Real):
        if value < 0:
            raise ValueError(f"{name} must not be negative, but it is {value}")
        return [middle - float(value), middle + float(value)]
    if np.ndim(value) != 1 or len(value) not in lengths:
        raise ValueError(f"{name} must be one number or {' or '.join(map(str, lengths))}, not {value!r}")
    return list(value)


class ToTensor(BaseTransform[Any, Any]):
    """See `to_tensor`."""

    def __init__(self, data_format: str = "CHW", keys: Keys = None) -> None:
        super().__init__(keys)
        self.data_format = data_format

    def _apply_image(self, img: Any) -> Any:
        return F.to_tensor(img, self.data_format)


class Transpose(BaseTransform[Any, Any]):
    """Reorders the axes, by default from channels last to channels first. A PIL image becomes an array."""

    def __init__(self, order: Sequence[int] = (2, 0, 1), keys: Keys = None) -> None:
        super().__init__(keys)
        self.order = order

    def _apply_image(self, img: Any) -> Any:
        return (img if F._is_tensor_image(img) else np.atleast_3d(img)).transpose(self.order)
