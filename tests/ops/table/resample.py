"""Resizing is linear along each axis, so its references are matrices of a filter's weights."""

import numpy as np

from ops.table.common import NEEDS_AXES
from piragua.nn import functional as F
from piragua.testing import Input, OpCase


def triangle(distance):
    return np.maximum(1 - np.abs(distance), 0)


def cubic(distance, a=-0.75):
    d = np.abs(distance)
    return np.select([d < 1, d < 2], [(a + 2) * d**3 - (a + 3) * d**2 + 1, a * (d**3 - 5 * d**2 + 8 * d - 4)])


def centers(count, step):
    return (np.arange(count) + 0.5) * step - 0.5


def weights(kernel, positions, extent):
    """Taps beyond an end read the end."""
    taps = np.arange(-3, extent + 3)
    return kernel(positions[:, None] - taps) @ np.eye(extent)[np.clip(taps, 0, extent - 1)]


def widened(count, extent):
    step = extent / count
    matrix = cubic((centers(count, step)[:, None] - np.arange(extent)) / max(step, 1), -0.5)
    return matrix / matrix.sum(1, keepdims=True)


def resized(name, shape, matrices, first_axis=2, **options):
    def reference(x):
        for axis, matrix in enumerate(matrices, first_axis):
            x = np.moveaxis(np.tensordot(matrix, x, (1, axis)), 0, axis)
        return x

    # The positions are rounded, which moves a result by their error times the difference of its neighbours.
    return OpCase(
        name, lambda x: F.interpolate(x, **options), reference, [Input(shape)], zero_d=NEEDS_AXES, order=1, ulps=16
    )


def sampled(x, grid, kernel, inside):
    """Without aligned corners. `inside` brings the positions along an axis of a given size into it."""
    factors = []
    for axis, extent in enumerate(x.shape[2:]):
        positions = inside(((grid[..., -1 - axis] + 1) * extent - 1) / 2, extent)
        factors.append(kernel(positions[..., None] - np.arange(extent)))
    return np.einsum("nchw,nyxh,nyxw->ncyx" if x.ndim == 4 else "ncdhw,nzyxd,nzyxh,nzyxw->nczyx", x, *factors)


def reflected(positions, extent):
    return np.clip(extent - 0.5 - np.abs((positions + 0.5) % (2 * extent) - extent), 0, extent - 1)


def affine_grid(theta):
    y, x = np.meshgrid(centers(3, 2 / 3) - 0.5, centers(5, 2 / 5) - 0.5, indexing="ij")
    return np.einsum("nij,jyx->nyxi", theta, np.stack([x, y, np.ones_like(x)]))


def grid(*shape, differentiable=True):
    """On axes of 4 elements, the kinks and steps are all at quarters."""
    return Input(
        shape, (-1.6, 1.6), avoid=np.arange(-8, 9) / 4, differentiable=differentiable, known_axes=[len(shape) - 1]
    )


IMAGE = (2, 3, 5, 7)

ROWS = [
    resized("nearest_interp to a size", IMAGE, [np.eye(5)[np.arange(10) // 2], np.eye(7)[[0, 1, 3, 5]]], size=[10, 4]),
    resized(
        "linear_interp by an inexact factor",
        (2, 3, 7),
        [weights(triangle, np.arange(11) / 1.7, 7)],
        scale_factor=1.7,
        mode="linear",
        align_mode=1,
    ),
    resized(
        "bilinear_interp channels last",
        (2, 5, 7, 3),
        [weights(triangle, centers(7, 1 / 1.5), 5), weights(triangle, centers(3, 2), 7)],
        1,
        scale_factor=[1.5, 0.5],
        mode="bilinear",
        data_format="NHWC",
    ),
    resized(
        "trilinear_interp with aligned corners",
        (2, 1, 3, 5, 7),
        [weights(triangle, np.linspace(0, old - 1, new), old) for old, new in [(3, 4), (5, 3), (7, 9)]],
        size=[4, 3, 9],
        mode="trilinear",
        align_corners=True,
    ),
    resized(
        "bicubic_interp",
        IMAGE,
        [weights(cubic, centers(3, 5 / 3), 5), weights(cubic, centers(9, 7 / 9), 7)],
        size=[3, 9],
        mode="bicubic",
    ),
    resized(
        "interp_antialias", (2, 3, 5, 17), [widened(7, 5), widened(4, 17)], size=[7, 4], mode="bicubic", antialias=True
    ),
    OpCase(
        "grid_sample",
        lambda x, grid: F.grid_sample(x, grid, align_corners=False),
        lambda x, grid: sampled(x, grid, triangle, lambda positions, extent: positions),
        [Input((3, 2, 4, 4)), grid(3, 5, 7, 2)],
        zero_d=NEEDS_AXES,
        order=1,
        ulps=16,
    ),
    OpCase(
        "grid_sample of the nearest in reflected volumes",
        lambda x, grid: F.grid_sample(x, grid, "nearest", "reflection", False),
        lambda x, grid: sampled(x, grid, lambda distance: np.abs(distance) < 0.5, reflected),
        [Input((5, 2, 4, 4, 4)), grid(5, 2, 3, 7, 3, differentiable=False)],
        zero_d=NEEDS_AXES,
        order=1,
    ),
    OpCase(
        "affine_grid",
        lambda theta: F.affine_grid(theta, [4, 1, 3, 5], False),
        affine_grid,
        [Input((4, 2, 3))],
        zero_d=NEEDS_AXES,
        order=1,
    ),
]
