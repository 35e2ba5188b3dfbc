"""Transforms as functions. Each gives the kind of image that it gets, but for `to_tensor` and `normalize`.

An image is a PIL image, an array of (height, width[, channel]), or a tensor of ([batch,] channel, height, width).
"""

import numbers
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from piragua import tensor
from piragua._typing import Tensor
from piragua.device.current import making_beside
from piragua.vision.transforms import _matrices, _on_arrays, _on_pil, _on_tensors
from piragua.vision.transforms._matrices import Point

__all__ = [
    "adjust_brightness",
    "adjust_contrast",
    "adjust_hue",
    "adjust_saturation",
    "affine",
    "center_crop",
    "crop",
    "erase",
    "hflip",
    "normalize",
    "pad",
    "perspective",
    "resize",
    "rotate",
    "to_grayscale",
    "to_tensor",
    "vflip",
]

Size = int | Sequence[int]


def _is_pil_image(img: Any) -> bool:
    # Whoever has such an image has imported Pillow.
    return "PIL.Image" in sys.modules and isinstance(img, sys.modules["PIL.Image"].Image)


def _is_numpy_image(img: Any) -> bool:
    return isinstance(img, np.ndarray) and img.ndim in (2, 3)


def _is_tensor_image(img: Any) -> bool:
    return isinstance(img, Tensor)


def _kind(img: Any) -> Any:
    if _is_numpy_image(img):
        return _on_arrays
    if _is_pil_image(img):
        return _on_pil
    if not _is_tensor_image(img):
        given = f"a {img.ndim}-d array" if isinstance(img, np.ndarray) else type(img).__name__
        raise TypeError(f"an image is a PIL image, a tensor, or a 2-d or 3-d array, not {given}")
    if img.ndim not in (3, 4):
        raise RuntimeError(f"a tensor that is an image has 3 or 4 axes, not the shape {img.shape}")
    return _on_tensors


def image_size(img: Any) -> tuple[int, int]:
    """The width and the height."""
    return _kind(img).size(img)


def height_and_width(size: Any) -> tuple[int, int]:
    pair: Any = (size, size) if isinstance(size, numbers.Number) else size
    if np.shape(pair) != (2,):
        raise TypeError(f"a size is one number, or a height and a width, not {size!r}")
    if min(pair) < 1:
        raise ValueError(f"a size must be positive, not {size!r}")
    return int(pair[0]), int(pair[1])


def _has_channels_first(data_format: str) -> bool:
    if data_format.upper() not in ("CHW", "HWC"):
        raise ValueError(f"data_format must be 'CHW' or 'HWC', not {data_format!r}")
    return data_format.upper() == "CHW"


def to_tensor(pic: Any, data_format: str = "CHW") -> Tensor:
    """A tensor with an axis of channels. The uint8 of a PIL image or an array becomes float32 in [0, 1]."""
    channels_first = _has_channels_first(data_format)
    if _is_tensor_image(pic):
        return pic if channels_first else pic.transpose([1, 2, 0])
    pixels = np.atleast_3d(_on_pil.to_array(pic) if _kind(pic) is _on_pil else pic)
    if channels_first:
        pixels = np.ascontiguousarray(pixels.transpose(2, 0, 1))
    return tensor.to_tensor(pixels * np.float32(1 / 255) if pixels.dtype == np.uint8 else pixels)


def normalize(img: Any, mean: Any, std: Any, data_format: str = "CHW", to_rgb: bool = False) -> Any:
    """(img - mean) / std for each channel, after reversing the channels if `to_rgb`. A PIL image becomes an array."""
    shape, channel_axis = ([-1, 1, 1], -3) if _has_channels_first(data_format) else ([1, 1, -1], -1)
    if _kind(img) is _on_tensors:
        img = img if img.is_floating_point() else img.astype("float32")
        with making_beside(img):
            mean, std = (tensor.to_tensor(each, img.dtype).reshape(shape) for each in (mean, std))
    else:
        img = img if _is_numpy_image(img) else np.asarray(img, np.float32)
        mean, std = (np.asarray(each, np.float32).reshape(shape) for each in (mean, std))
    given = max(mean.shape[channel_axis], std.shape[channel_axis])
    if img.ndim > 2 and given != 1 and img.shape[channel_axis] not in (given, 1, -1):
        raise ValueError(f"{given} means do not suit an image of shape {list(img.shape)} as {data_format!r}")
    if to_rgb and img.ndim > 2:
        img = img.flip([channel_axis]) if _is_tensor_image(img) else np.flip(img, channel_axis)
    return (img - mean) / std


def resize(img: Any, size: Size, interpolation: str = "bilinear") -> Any:
    """To a height and a width, or with one number so that the shorter side has it."""
    height, width = height_and_width(size)
    if isinstance(size, numbers.Number):
        old_width, old_height = image_size(img)
        if (shorter := min(old_width, old_height)) == 0:
            raise ValueError(f"an empty image, of {old_height} by {old_width}, cannot be resized")
        if shorter == height:
            return img
        height, width = height * old_height // shorter, width * old_width // shorter
    return _kind(img).resize(img, width, height, interpolation)


def padded_sides(padding: Any, padding_mode: str) -> tuple[int, ...]:
    if padding_mode not in ("constant", "edge", "reflect", "symmetric"):
        raise AssertionError(f"padding_mode must be 'constant', 'edge', 'reflect' or 'symmetric', not {padding_mode!r}")
    if np.shape(padding) not in ((), (2,), (4,)):
        raise ValueError(f"padding must be 1, 2 or 4 numbers, not {padding!r}")
    return tuple(np.resize(padding, 4).tolist())


def pad(img: Any, padding: Size, fill: Any = 0, padding_mode: str = "constant") -> Any:
    """`padding` is for all sides, for (left and right, top and bottom), or for (left, top, right, bottom)."""
    sides = padded_sides(padding, padding_mode)
    if _kind(img) is _on_arrays and min(sides) < 0:
        raise ValueError(f"the padding of an array must not be negative, but it is {padding!r}")
    return _kind(img).pad(img, sides, fill, padding_mode)


def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    """What lies outside a PIL image is black. Arrays and tensors are sliced."""
    return _kind(img).crop(img, top, left, height, width)


def center_crop(img: Any, output_size: Size) -> Any:
    """The middle of the image."""
    height, width = height_and_width(output_size)
    old_width, old_height = image_size(img)
    if (height > old_height or width > old_width) and not _is_pil_image(img):
        raise ValueError(f"a crop of {height} by {width} does not fit in an image of {old_height} by {old_width}")
    return crop(img, round((old_height - height) / 2), round((old_width - width) / 2), height, width)


def hflip(img: Any) -> Any:
    """Swaps left and right."""
    return _kind(img).flip(img, horizontally=True)


def vflip(img: Any) -> Any:
    """Swaps top and bottom."""
    return _kind(img).flip(img, horizontally=False)


def adjust_brightness(img: Any, brightness_factor: float) -> Any:
    """0 gives black, and 1 the image itself."""
    return _kind(img).adjust_brightness(img, brightness_factor)


def adjust_contrast(img: Any, contrast_factor: float) -> Any:
    """0 gives an even gray, and 1 the image itself."""
    return _kind(img).adjust_contrast(img, contrast_factor)


def adjust_saturation(img: Any, saturation_factor: float) -> Any:
    """0 gives shades of gray, and 1 the image itself."""
    return _kind(img).adjust_saturation(img, saturation_factor)


def adjust_hue(img: Any, hue_factor: float) -> Any:
    """Turns each hue by this part of the colour wheel."""
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"hue_factor must be in [-0.5, 0.5], not {hue_factor}")
    return _kind(img).adjust_hue(img, hue_factor)


def to_grayscale(img: Any, num_output_channels: int = 1) -> Any:
    """The luma of an RGB image, in one channel or in three."""
    if num_output_channels not in (1, 3):
        raise ValueError(f"num_output_channels must be 1 or 3, not {num_output_channels!r}")
    return _kind(img).to_grayscale(img, num_output_channels)


def affine(
    img: Any,
    angle: float,
    translate: Point,
    scale: float,
    shear: float | Point,
    interpolation: str = "nearest",
    fill: Any = 0,
    center: Point | None = None,
) -> Any:
    """Shears, turns clockwise and scales about `center`, and then translates. Angles are in degrees."""
    if np.shape(translate) != (2,) or np.shape(shear) not in ((), (1,), (2,)):
        raise ValueError(f"translate must be two numbers and shear one or two, not {translate!r} and {shear!r}")
    if scale <= 0:
        raise ValueError(f"scale must be positive, not {scale}")
    shears = np.resize(shear if np.ndim(shear) else [shear, 0], 2).tolist()
    pivot = [extent / 2 for extent in image_size(img)] if center is None else center
    return _kind(img).affine(img, _matrices.affine(pivot, angle, translate, scale, shears), interpolation, fill)


def rotate(
    img: Any,
    angle: float,
    interpolation: str = "nearest",
    expand: bool = False,
    center: Point | None = None,
    fill: Any = 0,
) -> Any:
    """Turns anticlockwise, by degrees. With `expand`, the result grows to hold the whole image."""
    return _kind(img).rotate(img, angle, interpolation, expand, center, fill)


def perspective(
    img: Any, startpoints: Sequence[Point], endpoints: Sequence[Point], interpolation: str = "nearest", fill: Any = 0
) -> Any:
    """Warps the image so that each of four start points comes to its end point."""
    return _kind(img).perspective(img, _matrices.perspective(startpoints, endpoints), interpolation, fill)


def erase(img: Any, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Any:
    """Writes `v` over `h` rows from row `i` and `w` columns from column `j`."""
    return _kind(img).erase(img, slice(i, i + h), slice(j, j + w), v, inplace)
