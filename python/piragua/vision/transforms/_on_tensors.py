"""The transforms of tensors, whose last axes are (channel, height, width). `functional` has checked the arguments.

Floats are in [0, 1], and integers in [0, 255].
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from piragua._typing import Tensor
from piragua.device.current import follows_operands, making_beside
from piragua.nn import functional as F
from piragua.tensor import ones_like, stack, to_tensor, where
from piragua.vision.transforms import _matrices
from piragua.vision.transforms._matrices import Matrix, Point


def _inexact(image: Tensor) -> Tensor:
    return image if image.is_floating_point() else image.astype("float32")


def _like(image: Tensor, result: Tensor) -> Tensor:
    if image.is_floating_point():
        return result
    return (result.clip(0, 255) if image.dtype.name == "UINT8" else result).round().astype(image.dtype)


def _as_batch(image: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
    batch = _inexact(image)
    return _like(image, function(batch) if image.ndim == 4 else function(batch.unsqueeze(0)).squeeze(0))


def per_channel(values: Any, image: Tensor) -> Tensor:
    with making_beside(image):
        return to_tensor(values, image.dtype).reshape([-1, 1, 1])


def size(image: Tensor) -> tuple[int, int]:
    if min(image.shape[-2:]) < 0:
        raise NotImplementedError(f"this transform needs a known height and width, not the shape {image.shape}")
    return image.shape[-1], image.shape[-2]


def resize(image: Tensor, width: int, height: int, interpolation: str) -> Tensor:
    return _as_batch(image, lambda batch: F.interpolate(batch, [height, width], mode=interpolation.lower()))


@follows_operands
def pad(image: Tensor, sides: tuple[int, ...], fill: Any, mode: Any) -> Tensor:
    left, top, right, bottom = sides
    if mode != "constant":
        width, height = size(image)
        image = image.index_select(to_tensor(np.pad(np.arange(height), (top, bottom), mode)), -2)
        return image.index_select(to_tensor(np.pad(np.arange(width), (left, right), mode)), -1)
    amounts = [0, 0] * (image.ndim - 2) + [top, bottom, left, right]
    if np.isscalar(fill):
        return F.pad(image, amounts, value=cast(float, fill))
    is_inside = F.pad(ones_like(image), amounts) != 0
    return where(is_inside, F.pad(image, amounts), per_channel(fill, image))


def crop(image: Tensor, top: int, left: int, height: int, width: int) -> Tensor:
    return image[..., top : top + height, left : left + width]


def flip(image: Tensor, horizontally: bool) -> Tensor:
    return image.flip([-1 if horizontally else -2])


def _is_gray(image: Tensor) -> bool:
    if image.shape[-3] not in (1, 3):
        raise ValueError(f"an image must have 1 or 3 channels before its height, not the shape {image.shape}")
    return image.shape[-3] == 1


def _luma(image: Tensor) -> Tensor:
    image = _inexact(image)
    return image if _is_gray(image) else (image * per_channel([0.2989, 0.587, 0.114], image)).sum(-3, keepdim=True)


def _away_from(base: Any, image: Tensor, factor: float) -> Tensor:
    if factor < 0:
        raise AssertionError(f"the factor must not be negative, but it is {factor}")
    return _like(image, (base + (_inexact(image) - base) * factor).clip(0, 1 if image.is_floating_point() else 255))


def adjust_brightness(image: Tensor, factor: float) -> Tensor:
    return _away_from(0.0, image, factor)


def adjust_contrast(image: Tensor, factor: float) -> Tensor:
    return _away_from(_luma(image).mean([-3, -2, -1], keepdim=True), image, factor)


def adjust_saturation(image: Tensor, factor: float) -> Tensor:
    return _away_from(_luma(image), image, factor)


def adjust_hue(image: Tensor, turn: float) -> Tensor:
    if _is_gray(image):
        return image
    colors = _inexact(image)
    red, green, blue = colors.unbind(-3)
    top = colors.max(-3)
    chroma = top - colors.min(-3)
    # The hue in sixths of a turn, times the chroma.
    hue = where(top == red, green - blue, where(top == green, blue - red + 2 * chroma, red - green + 4 * chroma))
    sixths = hue / where(chroma > 0, chroma, 1.0) + 6 * turn
    # A channel is at the top within a sixth of its own hue, and at the bottom from two sixths on.
    distances = [((sixths - own + 3) % 6 - 3).abs() for own in (0, 2, 4)]
    return _like(image, stack([top - chroma * (distance - 1).clip(0, 1) for distance in distances], -3))


def to_grayscale(image: Tensor, channels: int) -> Tensor:
    return _like(image, _luma(image)).tile([channels, 1, 1])


@follows_operands
def warp(image: Tensor, matrix: Matrix, interpolation: str, fill: Any, to: tuple[int, int] | None = None) -> Tensor:
    """The centre of a pixel is half a unit from its corner. `to` is the result's width and height."""
    width, height = to or size(image)
    xs, ys = np.meshgrid(np.arange(width) + 0.5, np.arange(height) + 0.5)
    points = np.stack([xs, ys, np.ones_like(xs)], -1) @ matrix.T
    places = points[None, ..., :2] / points[..., 2:] / size(image) * 2 - 1

    def sample(batch: Tensor) -> Tensor:
        grid = to_tensor(places, batch.dtype).expand([batch.shape[0], -1, -1, -1])
        sampled = F.grid_sample(batch, grid, interpolation, align_corners=False)
        if fill is None:
            return sampled
        # As in Paddle, the rim has faded to black once before it fades to the fill.
        inside = F.grid_sample(ones_like(batch[:, :1]), grid, interpolation, align_corners=False)
        return sampled * inside + (1 - inside) * per_channel(fill, batch)

    return _as_batch(image, sample)


affine = perspective = warp


def rotate(image: Tensor, angle: float, interpolation: str, expand: bool, center: Point | None, fill: Any) -> Tensor:
    width, height = size(image)
    to_middle = _matrices.shift(-width / 2, -height / 2)
    matrix = _matrices.affine((width / 2, height / 2) if center is None else center, -angle)
    to = _matrices.expanded_size(to_middle @ matrix, width, height) if expand else (width, height)
    return warp(image, matrix @ _matrices.shift((width - to[0]) / 2, (height - to[1]) / 2), interpolation, fill, to)


def erase(image: Tensor, rows: slice, columns: slice, value: Any, inplace: bool) -> Tensor:
    result = image if inplace else image.clone()
    result[..., rows, columns] = value
    return result
