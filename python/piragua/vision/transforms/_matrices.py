"""Warps, as 3x3 matrices that take a point (x, y, 1) of the result to the point of the image that it shows."""

import math
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

Matrix = npt.NDArray[np.float64]
Point = Sequence[float]


def shift(x: float, y: float) -> Matrix:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def _linear(a: float, b: float, c: float, d: float) -> Matrix:
    return np.array([[a, b, 0], [c, d, 0], [0, 0, 1]], np.float64)


def affine(center: Point, angle: float, translate: Point = (0, 0), scale: float = 1, shear: Point = (0, 0)) -> Matrix:
    """Undoes a shear along x, one along y, a clockwise turn and a scaling, all about `center`, and a translation."""
    # Rounded, so that a right angle moves whole pixels.
    cos, sin = round(math.cos(math.radians(angle)), 15), round(math.sin(math.radians(angle)), 15)
    along_x, along_y = (math.tan(math.radians(degrees)) for degrees in shear)
    unturn = _linear(cos / scale, sin / scale, -sin / scale, cos / scale)
    linear = _linear(1, along_x, 0, 1) @ _linear(1, 0, along_y, 1) @ unturn
    return shift(*center) @ linear @ shift(-center[0] - translate[0], -center[1] - translate[1])


def perspective(startpoints: Sequence[Point], endpoints: Sequence[Point]) -> Matrix:
    """Shows each start point at its end point."""
    if np.shape(startpoints) != (4, 2) or np.shape(endpoints) != (4, 2):
        raise ValueError("startpoints and endpoints must be four points (x, y) each")
    equations = []
    for (u, v), (x, y) in zip(startpoints, endpoints, strict=True):
        equations += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    solution = np.linalg.lstsq(np.array(equations, np.float64), np.ravel(startpoints))[0]
    return np.append(solution, 1).reshape(3, 3)


def expanded_size(matrix: Matrix, width: int, height: int) -> tuple[int, int]:
    """The whole pixels that the corners of an image span under a matrix."""
    xs, ys, _ = matrix @ np.array([[0, width, width, 0], [0, 0, height, height], [1, 1, 1, 1]])
    return math.ceil(xs.max()) - math.floor(xs.min()), math.ceil(ys.max()) - math.floor(ys.min())
