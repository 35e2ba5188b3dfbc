"""Resizing, and sampling at a grid."""

import struct
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from piragua import _C_ops, _core
from piragua._keywords import aliases
from piragua._typing import ShapeLike, Tensor
from piragua.nn.functional._spatial import FORMATS, image_format, other_order, per_axis
from piragua.nn.functional.pooling import adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d

__all__ = ["affine_grid", "grid_sample", "interpolate", "upsample"]

ScaleFactor: TypeAlias = float | Sequence[float] | Tensor

# The numbers of spatial axes that each mode takes.
_MODES = {"nearest": (2, 3), "linear": (1,), "bilinear": (2,), "trilinear": (3,), "bicubic": (2,), "area": (1, 2, 3)}
RESIZE_FORMATS = FORMATS | {1: ("NCW", "NWC")}


def _read_sizes(size: Any, rank: int) -> Any:
    """Like Paddle, this drops the fraction of a size."""
    if isinstance(size, Tensor):
        if size.ndim != 1 or size.shape[0] not in (rank, -1):
            raise ValueError(f"interpolate: a tensor of sizes must have the shape [{rank}], not {size.shape}")
        return _C_ops.cast(size, "int64") if isinstance(size, _core.Value) else _read_sizes(size.tolist(), rank)
    if not isinstance(size, list | tuple | range | np.ndarray):
        raise TypeError(f"interpolate: size must be a list with one entry for each spatial axis, not {size!r}")
    if len(size) != rank:
        raise ValueError(f"interpolate: size must have {rank} entries, but it is {size}")
    sizes = [_C_ops.cast(entry, "int64") if isinstance(entry, _core.Value) else int(entry) for entry in size]
    if any(isinstance(entry, int) and entry <= 0 for entry in sizes):
        raise AssertionError(f"interpolate: sizes must be positive, but they are {size}")
    return sizes


def _read_factors(scale_factor: Any, rank: int) -> list[float]:
    given = scale_factor.tolist() if isinstance(scale_factor, _core.Tensor) else scale_factor
    if isinstance(given, str):
        raise TypeError(f"interpolate: scale_factor must be made of numbers, not {given!r}")
    factors = [float(factor) for factor in per_axis(given, rank)]
    if len(factors) != rank or not all(0 < factor < np.inf for factor in factors):
        raise ValueError(f"interpolate: scale_factor must be one positive number or {rank}, not {given}")
    return factors


def _scaled_sizes(x: Tensor, scale_factor: Any, first_axis: int) -> list[Any]:
    if isinstance(scale_factor, _core.Value):
        raise TypeError("interpolate: here scale_factor must be made of numbers, not a Value")
    sizes = []
    for axis, factor in enumerate(_read_factors(scale_factor, x.ndim - 2), first_axis):
        extent = x.shape[axis]
        sizes.append(extent * factor if extent >= 0 else _C_ops.cast(_C_ops.shape64(x)[axis], "float64") * factor)
    return sizes


def _area_means(x: Tensor, sizes: Any, data_format: str) -> Tensor:
    if x.ndim > 3:
        return (adaptive_avg_pool2d if x.ndim == 4 else adaptive_avg_pool3d)(x, sizes, data_format)
    if data_format == "NCW":
        return adaptive_avg_pool1d(x, sizes)
    return _C_ops.transpose(adaptive_avg_pool1d(_C_ops.transpose(x, [0, 2, 1]), sizes), [0, 2, 1])


@aliases(input="x")
@other_order(5, lambda argument: type(argument) is not int, "recompute_scale_factor", "antialias")
def interpolate(
    x: Tensor,
    size: ShapeLike | None = None,
    scale_factor: ScaleFactor | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resizes the spatial axes to `size`, or by `scale_factor`.

    With `align_corners` the centres of the corner elements line up. Otherwise the outer edges do, or in the linear
    modes with `align_mode` 1, the first elements. `recompute_scale_factor` uses the factor only to find the size.
    """
    mode, rank = mode.lower(), x.ndim - 2
    if mode not in _MODES:
        raise ValueError(f"interpolate: the mode must be one of {list(_MODES)}, not {mode!r}")
    if rank not in _MODES[mode]:
        raise ValueError(f"interpolate: the mode {mode!r} does not suit an input of shape {x.shape}")
    data_format = RESIZE_FORMATS[rank][0] if data_format is None else data_format.upper()
    if data_format not in RESIZE_FORMATS[rank]:
        raise ValueError(f"interpolate: data_format must be one of {RESIZE_FORMATS[rank]}, not {data_format!r}")
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate: give either size or scale_factor")
    if size is not None and recompute_scale_factor:
        raise ValueError("interpolate: recompute_scale_factor goes with scale_factor, not with size")
    if not isinstance(align_corners, bool) or not isinstance(antialias, bool):
        raise TypeError(f"interpolate: align_corners and antialias are bools, not {align_corners!r} and {antialias!r}")
    if align_corners and mode == "nearest":
        raise ValueError("interpolate: align_corners does not go with the mode 'nearest'")
    if antialias and mode not in ("bilinear", "bicubic"):
        raise ValueError(f"interpolate: antialias needs the mode 'bilinear' or 'bicubic', not {mode!r}")

    layout = image_format(data_format)
    if size is None and (recompute_scale_factor or mode == "area"):
        size = _scaled_sizes(x, scale_factor, 2 if layout == "NCHW" else 1)
    sizes = scale_tensor = scale = None
    if size is not None:
        sizes = _read_sizes(size, rank)
    elif isinstance(scale_factor, _core.Value):
        scale_tensor = scale_factor
    else:
        scale = struct.pack(f"{rank}d", *_read_factors(scale_factor, rank))
    if mode == "area":
        return _area_means(x, sizes, data_format)
    op = _C_ops.interp_antialias if antialias else getattr(_C_ops, f"{mode}_interp")
    return op(x, None, sizes, scale_tensor, layout, -1, -1, -1, scale, mode, align_corners, align_mode)


def upsample(
    x: Tensor,
    size: ShapeLike | None = None,
    scale_factor: ScaleFactor | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Another name for `interpolate`."""
    return interpolate(x, size, scale_factor, mode, align_corners, align_mode=align_mode, data_format=data_format)


@aliases(input="x")
def grid_sample(
    x: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
    name: str | None = None,
) -> Tensor:
    """Reads images or volumes at the coordinates (x, y[, z]) in the grid's last axis, where [-1, 1] spans an axis."""
    return _C_ops.grid_sample(x, grid, mode, padding_mode, align_corners)


def affine_grid(theta: Tensor, out_shape: ShapeLike, align_corners: bool = True, name: str | None = None) -> Tensor:
    """The grid with which `grid_sample` applies the 2x3 or 3x4 matrices `theta`, for a result of `out_shape`."""
    if not isinstance(theta, Tensor):
        raise TypeError(f"affine_grid: theta must be a tensor, not {type(theta).__name__}")
    return _C_ops.affine_grid(theta, out_shape, align_corners)
