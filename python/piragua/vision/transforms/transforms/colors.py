"""Transforms of the pixels' values."""

import math
import numbers
import random
from collections.abc import Callable
from typing import Any

from piragua.vision.transforms import functional as F
from piragua.vision.transforms.transforms.base import BaseTransform, Keys, RandomTransform, interval

__all__ = [
    "BrightnessTransform",
    "ColorJitter",
    "ContrastTransform",
    "Grayscale",
    "HueTransform",
    "Normalize",
    "SaturationTransform",
]


class Normalize(BaseTransform[Any, Any]):
    """See `normalize`. One number stands for three channels."""

    def __init__(
        self, mean: Any = 0.0, std: Any = 1.0, data_format: str = "CHW", to_rgb: bool = False, keys: Keys = None
    ) -> None:
        super().__init__(keys)
        self.mean, self.std = ([each] * 3 if isinstance(each, numbers.Number) else each for each in (mean, std))
        self.data_format = data_format
        self.to_rgb = to_rgb

    def _apply_image(self, img: Any) -> Any:
        return F.normalize(img, self.mean, self.std, self.data_format, self.to_rgb)


class Grayscale(BaseTransform[Any, Any]):
    """See `to_grayscale`."""

    def __init__(self, num_output_channels: int = 1, keys: Keys = None) -> None:
        super().__init__(keys)
        self.num_output_channels = num_output_channels

    def _apply_image(self, img: Any) -> Any:
        return F.to_grayscale(img, self.num_output_channels)


class _RandomAdjustment(RandomTransform):
    _adjust: Callable[[Any, float], Any]
    _neutral, _least, _most = 1.0, 0.0, math.inf

    def __init__(self, value: Any, keys: Keys = None) -> None:
        """`value` holds the bounds of the factor, or says how far it may be from the one that changes nothing."""
        super().__init__(keys)
        name = f"the value of a {type(self).__name__}"
        low, high = interval(name, value, self._neutral)
        if isinstance(value, numbers.Number):
            low = max(low, self._least)
        if not self._least <= low <= high <= self._most:
            raise ValueError(f"{name} must give ordered bounds in [{self._least}, {self._most}], not {value!r}")
        self.value = None if low == high == self._neutral else [low, high]

    def _apply_image(self, img: Any) -> Any:
        return img if self.value is None else self._adjust(img, random.uniform(*self.value))


class BrightnessTransform(_RandomAdjustment):
    """`adjust_brightness` by a random factor."""

    _adjust = staticmethod(F.adjust_brightness)


class ContrastTransform(_RandomAdjustment):
    """`adjust_contrast` by a random factor."""

    _adjust = staticmethod(F.adjust_contrast)


class SaturationTransform(_RandomAdjustment):
    """`adjust_saturation` by a random factor."""

    _adjust = staticmethod(F.adjust_saturation)


class HueTransform(_RandomAdjustment):
    """`adjust_hue` by a random turn."""

    _adjust = staticmethod(F.adjust_hue)
    _neutral, _least, _most = 0.0, -0.5, 0.5


class ColorJitter(RandomTransform):
    """The four random adjustments, in a random order."""

    def __init__(
        self, brightness: Any = 0, contrast: Any = 0, saturation: Any = 0, hue: Any = 0, keys: Keys = None
    ) -> None:
        super().__init__(keys)
        self.brightness = brightness
        self.contrast = contrast
        self.saturation = saturation
        self.hue = hue

    def _apply_image(self, img: Any) -> Any:
        values = {
            BrightnessTransform: self.brightness,
            ContrastTransform: self.contrast,
            SaturationTransform: self.saturation,
            HueTransform: self.hue,
        }
        adjustments = [kind(value) for kind, value in values.items() if value is not None]
        random.shuffle(adjustments)
        for adjustment in adjustments:
            img = adjustment(img)
        return img
