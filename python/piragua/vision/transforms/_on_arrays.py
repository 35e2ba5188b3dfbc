"""The transforms of arrays of (height, width) or (height, width, channel). `functional` has checked the arguments.

Paddle needs OpenCV for these. Where that is installed it resizes, warps and turns hues here too, so that the pixels are
the same; otherwise our own ops do.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from piragua import _core
from piragua.device.current import making_on
from piragua.framework.mode import mode_guard
from piragua.utils.requirements import try_import
from piragua.vision.transforms import _matrices, _on_tensors
from piragua.vision.transforms._matrices import Matrix, Point, shift

Array = npt.NDArray[Any]

_FILTERS = {
    "nearest": "INTER_NEAREST",
    "bilinear": "INTER_LINEAR",
    "bicubic": "INTER_CUBIC",
    "area": "INTER_AREA",
    "lanczos": "INTER_LANCZOS4",
}
# The level about which Paddle stretches the contrast of an array.
_CONTRAST_PIVOT = 74
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@functools.cache
def _opencv() -> Any:
    try:
        return try_import("cv2")
    except ImportError:
        return None


def _opencv_filter(interpolation: str, ours: tuple[str, ...]) -> int | None:
    if interpolation not in _FILTERS:
        raise ValueError(f"the interpolation of an array is one of {tuple(_FILTERS)}, not {interpolation!r}")
    if _opencv() is None and interpolation not in ours:
        raise ImportError(f"{interpolation!r} needs OpenCV here; try `pip install opencv-python`, or one of {ours}")
    return None if _opencv() is None else getattr(_opencv(), _FILTERS[interpolation])


def _with_axes_of(image: Array, result: Array) -> Array:
    return result.reshape(result.shape[:2] + image.shape[2:])


def _as_tensor(image: Array, function: Callable[..., Any], *arguments: Any) -> Array:
    planes = np.atleast_3d(image).transpose(2, 0, 1).astype(np.result_type(image.dtype, np.float32))
    with mode_guard(static=False), making_on("cpu"):
        result = function(_core.from_numpy(planes), *arguments).numpy().transpose(1, 2, 0)
    if image.dtype.kind in "iu":
        result = np.rint(result).clip(np.iinfo(image.dtype).min, np.iinfo(image.dtype).max)
    return _with_axes_of(image, result.astype(image.dtype, order="C"))


def _is_gray(image: Array) -> bool:
    return image.shape[2:] in ((), (1,))


def size(image: Array) -> tuple[int, int]:
    return image.shape[1], image.shape[0]


def resize(image: Array, width: int, height: int, interpolation: str) -> Array:
    if (code := _opencv_filter(interpolation, ("nearest", "bilinear", "bicubic"))) is not None:
        return _with_axes_of(image, _opencv().resize(image, (width, height), interpolation=code))
    if interpolation != "nearest":
        # `interpolate` would take a single row or column from the edge, so it is taken as the middle one of three.
        result = _as_tensor(image, _on_tensors.resize, *(3 if to == 1 else to for to in (width, height)), interpolation)
        return crop(result, int(height == 1), int(width == 1), height, width)
    rows, columns = (np.arange(to) * old // to for old, to in zip(image.shape, (height, width), strict=False))
    return image[rows][:, columns]


def pad(image: Array, sides: tuple[int, ...], fill: Any, mode: Any) -> Array:
    left, top, right, bottom = sides
    if mode != "constant":
        return np.pad(image, [(top, bottom), (left, right), (0, 0)][: image.ndim], mode)
    height, width = image.shape[:2]
    result = np.full((top + height + bottom, left + width + right, *image.shape[2:]), fill, image.dtype)
    result[top : top + height, left : left + width] = image
    return result


def crop(image: Array, top: int, left: int, height: int, width: int) -> Array:
    return image[top : top + height, left : left + width]


def flip(image: Array, horizontally: bool) -> Array:
    return np.flip(image, int(horizontally)).copy()


def _away_from(base: Any, image: Array, factor: float) -> Array:
    if image.dtype == np.uint8 and np.isscalar(base):
        return _away_from(base, np.arange(256.0), factor).astype(np.uint8)[image]
    return ((image - base) * factor + base).clip(0, 255).astype(image.dtype)


def adjust_brightness(image: Array, factor: float) -> Array:
    return _away_from(0, image.astype(np.uint8, copy=False), factor)


def adjust_contrast(image: Array, factor: float) -> Array:
    return _away_from(_CONTRAST_PIVOT, image, factor)


def adjust_saturation(image: Array, factor: float) -> Array:
    """As in Paddle, the channels are taken as BGR, here and for the hue."""
    return image if _is_gray(image) else _away_from(image[..., :3] @ _LUMA[::-1, None], image, factor)


def adjust_hue(image: Array, turn: float) -> Array:
    if _is_gray(image):
        return image
    levels, steps = image.astype(np.uint8), int(turn * 255)
    if (cv2 := _opencv()) is None:
        return _as_tensor(levels[..., ::-1], _on_tensors.adjust_hue, steps / 256)[..., ::-1].astype(image.dtype)
    colors = cv2.cvtColor(levels, cv2.COLOR_BGR2HSV_FULL)
    colors[..., 0] += np.uint8(steps % 256)
    return cv2.cvtColor(colors, cv2.COLOR_HSV2BGR_FULL).astype(image.dtype)


def to_grayscale(image: Array, channels: int) -> Array:
    gray = np.atleast_3d(image) if _is_gray(image) else image[..., :3] @ _LUMA[:, None]
    return (np.rint(gray) if image.dtype.kind in "iu" else gray).astype(image.dtype).repeat(channels, 2)


def _warp(image: Array, matrix: Matrix, interpolation: str, fill: Any, to: tuple[int, int] | None = None) -> Array:
    """As in OpenCV, the centres of the pixels lie at whole numbers."""
    if (code := _opencv_filter(interpolation, ("nearest", "bilinear"))) is None:
        by_corners = shift(0.5, 0.5) @ matrix @ shift(-0.5, -0.5)

        def warp(planes: Any) -> Any:
            outside = _on_tensors.per_channel(fill, planes)
            return _on_tensors.warp(planes - outside, by_corners, interpolation, None, to) + outside

        return _as_tensor(image, warp)
    cv2 = _opencv()
    function, rows = (cv2.warpPerspective, matrix) if matrix[2, :2].any() else (cv2.warpAffine, matrix[:2])
    color = (fill,) * 4 if np.isscalar(fill) else fill
    warped = function(image, rows, to or size(image), flags=code | cv2.WARP_INVERSE_MAP, borderValue=color)
    return _with_axes_of(image, warped)


perspective = _warp


def affine(image: Array, matrix: Matrix, interpolation: str, fill: Any) -> Array:
    return _warp(image, shift(-0.5, -0.5) @ matrix @ shift(0.5, 0.5), interpolation, fill)


def rotate(image: Array, angle: float, interpolation: str, expand: bool, center: Point | None, fill: Any) -> Array:
    width, height = size(image)
    matrix = _matrices.affine((width / 2, height / 2) if center is None else center, -angle)
    to = _matrices.expanded_size(matrix, width, height) if expand else (width, height)
    return _warp(image, matrix @ shift((width - to[0]) / 2, (height - to[1]) / 2), interpolation, fill, to)


def erase(image: Array, rows: slice, columns: slice, value: Any, inplace: bool) -> Array:
    result = image if inplace else image.copy()
    np.atleast_3d(result)[rows, columns] = value if image.ndim == 3 else np.atleast_3d(value)
    return result
