"""Transforms that resize, crop, pad, flip or blank out."""

import math
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from piragua import tensor
from piragua.device.current import follows_operands
from piragua.vision.transforms import functional as F
from piragua.vision.transforms.functional import Size, height_and_width, image_size, padded_sides
from piragua.vision.transforms.transforms.base import BaseTransform, Keys, RandomTransform, require_share

__all__ = [
    "CenterCrop",
    "Pad",
    "RandomCrop",
    "RandomErasing",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Resize",
]

_ATTEMPTS = 10


class Resize(BaseTransform[Any, Any]):
    """See `resize`."""

    def __init__(self, size: Size, interpolation: str = "bilinear", keys: Keys = None) -> None:
        super().__init__(keys)
        height_and_width(size)
        self.size = size
        self.interpolation = interpolation

    def _apply_image(self, img: Any) -> Any:
        return F.resize(img, self.size, self.interpolation)


class CenterCrop(BaseTransform[Any, Any]):
    """See `center_crop`."""

    def __init__(self, size: Size, keys: Keys = None) -> None:
        super().__init__(keys)
        self.size = height_and_width(size)

    def _apply_image(self, img: Any) -> Any:
        return F.center_crop(img, self.size)


class Pad(BaseTransform[Any, Any]):
    """See `pad`."""

    def __init__(self, padding: Size, fill: Any = 0, padding_mode: str = "constant", keys: Keys = None) -> None:
        super().__init__(keys)
        padded_sides(padding, padding_mode)
        self.padding = padding
        self.fill = fill
        self.padding_mode = padding_mode

    def _apply_image(self, img: Any) -> Any:
        return F.pad(img, self.padding, self.fill, self.padding_mode)


class _RandomFlip(RandomTransform):
    def __init__(self, prob: float = 0.5, keys: Keys = None) -> None:
        super().__init__(keys)
        self.prob = require_share("prob", prob)


class RandomHorizontalFlip(_RandomFlip):
    """`hflip`, with the probability `prob`."""

    def _apply_image(self, img: Any) -> Any:
        return F.hflip(img) if random.random() < self.prob else img


class RandomVerticalFlip(_RandomFlip):
    """`vflip`, with the probability `prob`."""

    def _apply_image(self, img: Any) -> Any:
        return F.vflip(img) if random.random() < self.prob else img


def _crop_anywhere(img: Any, height: int, width: int) -> Any:
    old_width, old_height = image_size(img)
    return F.crop(img, random.randint(0, old_height - height), random.randint(0, old_width - width), height, width)


class RandomCrop(RandomTransform):
    """A crop at a random place, after `padding`. `pad_if_needed` pads both ends of an axis that is too short."""

    def __init__(
        self,
        size: Size,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill: Any = 0,
        padding_mode: str = "constant",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.size = height_and_width(size)
        self.padding = padding
        self.pad_if_needed = pad_if_needed
        self.fill = fill
        self.padding_mode = padding_mode

    def _apply_image(self, img: Any) -> Any:
        if self.padding is not None:
            img = F.pad(img, self.padding, self.fill, self.padding_mode)
        (height, width), (old_width, old_height) = self.size, image_size(img)
        if (height, width) == (old_height, old_width):
            return img
        if any(missing := (max(width - old_width, 0), max(height - old_height, 0))):
            if not self.pad_if_needed:
                raise ValueError(
                    f"a crop of {height} by {width} does not fit in an image of {old_height} by {old_width}; "
                    "set pad_if_needed"
                )
            img = F.pad(img, missing, self.fill, self.padding_mode)
        return _crop_anywhere(img, height, width)


def _require_bounds(scale: Sequence[float], ratio: Sequence[float]) -> None:
    if not (0 <= scale[0] <= scale[1] and 0 < ratio[0] <= ratio[1]):
        raise AssertionError(f"scale and ratio must each be positive bounds in order, not {scale} and {ratio}")


def _random_rectangles(area: int, scale: Sequence[float], ratio: Sequence[float]) -> Iterator[tuple[int, int]]:
    """Pairs of sides. `scale` bounds their share of the area, and `ratio` the first over the second."""
    for _ in range(_ATTEMPTS):
        part = np.random.uniform(scale[0], scale[1]) * area
        aspect = math.exp(np.random.uniform(math.log(ratio[0]), math.log(ratio[1])))
        yield round(math.sqrt(part * aspect)), round(math.sqrt(part / aspect))


class RandomResizedCrop(RandomTransform):
    """A random crop, resized. `scale` bounds its share of the area, and `ratio` its width over its height."""

    def __init__(
        self,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: str = "bilinear",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        _require_bounds(scale, ratio)
        self.size = height_and_width(size)
        self.scale = scale
        self.ratio = ratio
        self.interpolation = interpolation

    def _crop(self, img: Any) -> Any:
        old_width, old_height = image_size(img)
        for width, height in _random_rectangles(old_width * old_height, self.scale, self.ratio):
            if 0 < width <= old_width and 0 < height <= old_height:
                return _crop_anywhere(img, height, width)
        # The largest crop in the middle that has a ratio within the bounds.
        width, height = (
            min(old_width, round(old_height * self.ratio[1])),
            min(old_height, round(old_width / self.ratio[0])),
        )
        return F.crop(img, (old_height - height) // 2, (old_width - width) // 2, height, width)

    def _apply_image(self, img: Any) -> Any:
        return F.resize(self._crop(img), self.size, self.interpolation)


class RandomErasing(RandomTransform):
    """With the probability `prob`, writes `value`, or noise for "random", over a random rectangle.

    `scale` bounds its share of the area, and `ratio` its height over its width.
    """

    def __init__(
        self,
        prob: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: Any = 0,
        inplace: bool = False,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        _require_bounds(scale, ratio)
        require_share("scale", scale[1])
        if isinstance(value, str) and value != "random":
            raise ValueError(f"value must be numbers or 'random', not {value!r}")
        self.prob = require_share("prob", prob)
        self.scale = scale
        self.ratio = ratio
        self.value = value
        self.inplace = inplace

    @follows_operands
    def _patch(self, img: Any, height: int, width: int) -> Any:
        is_noise = isinstance(self.value, str)
        if F._is_tensor_image(img):
            if is_noise:
                return tensor.randn([img.shape[-3], height, width]).astype(img.dtype)
            return tensor.to_tensor(self.value, img.dtype).reshape([-1, 1, 1])
        if is_noise:
            return np.random.normal(size=(height, width, np.atleast_3d(img).shape[2])) * 255
        return np.reshape(self.value, (1, 1, -1))

    def _apply_image(self, img: Any) -> Any:
        if random.random() >= self.prob:
            return img
        old_width, old_height = image_size(img)
        for height, width in _random_rectangles(old_width * old_height, self.scale, self.ratio):
            if height < old_height and width < old_width:
                patch = self._patch(img, height, width)
                top, left = np.random.randint(old_height - height + 1), np.random.randint(old_width - width + 1)
                return F.erase(img, top, left, height, width, patch, self.inplace)
        return img
