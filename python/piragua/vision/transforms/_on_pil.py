"""The transforms of PIL images. `functional` has checked the arguments."""

from typing import Any

import numpy as np

from piragua.vision.image import pillow
from piragua.vision.transforms import _on_arrays
from piragua.vision.transforms._matrices import Matrix, Point

_FILTERS = ("nearest", "bilinear", "bicubic", "box", "lanczos", "hamming")


def _filter(interpolation: str) -> Any:
    if interpolation not in _FILTERS:
        raise ValueError(f"the interpolation of a PIL image is one of {_FILTERS}, not {interpolation!r}")
    return pillow().Resampling[interpolation.upper()]


def _color(image: Any, fill: Any) -> Any:
    if isinstance(fill, int) and len(image.getbands()) >= 3:
        return (fill,) * 3
    return tuple(fill) if isinstance(fill, list) else fill


def _like(image: Any, pixels: Any) -> Any:
    if image.mode == "1":
        return pillow().fromarray(pixels)
    result = pillow().frombytes(image.mode, pixels.shape[1::-1], pixels.tobytes())
    if image.mode == "P":
        result.putpalette(image.getpalette())
    return result


def size(image: Any) -> tuple[int, int]:
    return image.size


def to_array(image: Any) -> Any:
    if image.mode == "1":
        return np.asarray(image.convert("L"))
    return np.asarray(image, np.int32 if image.mode.startswith("I") else None)


def resize(image: Any, width: int, height: int, interpolation: str) -> Any:
    return image.resize((width, height), _filter(interpolation))


def pad(image: Any, sides: tuple[int, ...], fill: Any, mode: str) -> Any:
    if mode == "constant":
        return pillow("ImageOps").expand(image, sides, _color(image, fill))
    return _like(image, _on_arrays.pad(np.asarray(image), sides, fill, mode))


def crop(image: Any, top: int, left: int, height: int, width: int) -> Any:
    return image.crop((left, top, left + width, top + height))


def flip(image: Any, horizontally: bool) -> Any:
    return image.transpose(pillow().Transpose["FLIP_LEFT_RIGHT" if horizontally else "FLIP_TOP_BOTTOM"])


def adjust_brightness(image: Any, factor: float) -> Any:
    return pillow("ImageEnhance").Brightness(image).enhance(factor)


def adjust_contrast(image: Any, factor: float) -> Any:
    return pillow("ImageEnhance").Contrast(image).enhance(factor)


def adjust_saturation(image: Any, factor: float) -> Any:
    return pillow("ImageEnhance").Color(image).enhance(factor)


def adjust_hue(image: Any, turn: float) -> Any:
    if pillow().getmodebase(image.mode) == "L":
        return image
    hue, *others = image.convert("HSV").split()
    turned = hue.point([(level + int(turn * 255)) % 256 for level in range(256)])
    return pillow().merge("HSV", (turned, *others)).convert(image.mode)


def to_grayscale(image: Any, channels: int) -> Any:
    return image.convert("L") if channels == 1 else image.convert("L").convert("RGB")


def _warp(image: Any, kind: str, coefficients: Any, interpolation: str, fill: Any) -> Any:
    method, numbers = pillow().Transform[kind], coefficients.tolist()
    return image.transform(image.size, method, numbers, _filter(interpolation), fillcolor=_color(image, fill))


def affine(image: Any, matrix: Matrix, interpolation: str, fill: Any) -> Any:
    return _warp(image, "AFFINE", matrix.ravel()[:6], interpolation, fill)


def perspective(image: Any, matrix: Matrix, interpolation: str, fill: Any) -> Any:
    return _warp(image, "PERSPECTIVE", matrix.ravel()[:8], interpolation, fill)


def rotate(image: Any, angle: float, interpolation: str, expand: bool, center: Point | None, fill: Any) -> Any:
    pivot = None if center is None else tuple(center)
    return image.rotate(angle, _filter(interpolation), expand, pivot, fillcolor=_color(image, fill))


def erase(image: Any, rows: slice, columns: slice, value: Any, inplace: bool) -> Any:
    result = _like(image, _on_arrays.erase(np.asarray(image), rows, columns, value, inplace=False))
    if not inplace:
        return result
    image.paste(result)
    return image
