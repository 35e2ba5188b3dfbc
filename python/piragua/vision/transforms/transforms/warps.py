"""Random turns, affine maps and changes of perspective."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from piragua.vision.transforms import functional as F
from piragua.vision.transforms.transforms.base import Keys, RandomTransform, interval, require_share

__all__ = ["RandomAffine", "RandomPerspective", "RandomRotation"]


class RandomRotation(RandomTransform):
    """`rotate` by an angle within `degrees`: two bounds, or one number for both directions."""

    def __init__(
        self,
        degrees: float | Sequence[float],
        interpolation: str = "nearest",
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Any = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.degrees = interval("degrees", degrees)
        self.interpolation = interpolation
        self.expand = expand
        self.center = center
        self.fill = fill

    def _apply_image(self, img: Any) -> Any:
        return F.rotate(img, random.uniform(*self.degrees), self.interpolation, self.expand, self.center, self.fill)


class RandomAffine(RandomTransform):
    """`affine` with arguments drawn within bounds. `translate` holds shares of the width and the height."""

    def __init__(
        self,
        degrees: float | Sequence[float],
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: float | Sequence[float] | None = None,
        interpolation: str = "nearest",
        fill: Any = 0,
        center: Sequence[float] | None = None,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        if translate is not None and (np.shape(translate) != (2,) or min(translate) < 0 or max(translate) > 1):
            raise ValueError(f"translate must be two numbers in [0, 1], not {translate!r}")
        if scale is not None and (np.shape(scale) != (2,) or min(scale) <= 0):
            raise ValueError(f"scale must be two positive numbers, not {scale!r}")
        self.degrees = interval("degrees", degrees)
        self.translate = translate
        self.scale = scale
        self.shear = None if shear is None else interval("shear", shear, lengths=(2, 4))
        self.interpolation = interpolation
        self.fill = 0 if fill is None else fill
        self.center = center

    def _apply_image(self, img: Any) -> Any:
        angle = random.uniform(*self.degrees)
        translation = [0, 0]
        if self.translate is not None:
            reaches = np.multiply(self.translate, F.image_size(img))
            translation = [int(random.uniform(-reach, reach)) for reach in reaches]
        scale = 1.0 if self.scale is None else random.uniform(*self.scale)
        shears = [random.uniform(*bounds) for bounds in np.reshape(self.shear or [], (-1, 2))]
        return F.affine(
            img, angle, translation, scale, (shears + [0, 0])[:2], self.interpolation, self.fill, self.center
        )


class RandomPerspective(RandomTransform):
    """With the probability `prob`, moves each corner inwards by up to `distortion_scale` of the way to the middle."""

    def __init__(
        self,
        prob: float = 0.5,
        distortion_scale: float = 0.5,
        interpolation: str = "nearest",
        fill: Any = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.prob = require_share("prob", prob)
        self.distortion_scale = require_share("distortion_scale", distortion_scale)
        self.interpolation = interpolation
        self.fill = fill

    def get_params(self, width: int, height: int, distortion_scale: float) -> tuple[list[list[int]], list[list[int]]]:
        """The corners, clockwise from the top left, and where they go."""

        def moved(coordinate: int, extent: int) -> int:
            reach = int(distortion_scale * (extent // 2)) + 1
            return int(random.uniform(extent - reach, extent) if coordinate else random.uniform(0, reach))

        corners = [[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]]
        return corners, [[moved(x, width), moved(y, height)] for x, y in corners]

    def _apply_image(self, img: Any) -> Any:
        if random.random() >= self.prob:
            return img
        points = self.get_params(*F.image_size(img), self.distortion_scale)
        return F.perspective(img, *points, self.interpolation, self.fill)
