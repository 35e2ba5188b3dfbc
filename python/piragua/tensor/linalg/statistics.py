"""Covariances and histograms."""

from collections.abc import Sequence
from typing import Any

from piragua import _C_ops
from piragua._typing import Tensor
from piragua.device.current import follows_operands
from piragua.tensor.creation import linspace, to_tensor

__all__ = ["bincount", "corrcoef", "cov", "histogram", "histogram_bin_edges", "histogramdd"]


def cov(
    x: Tensor,
    rowvar: bool = True,
    ddof: bool = True,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The covariance matrix of the rows, or of the columns if not `rowvar`; unbiased if `ddof`.

    `fweights` says how often each observation was made, and `aweights` how much it counts.
    """
    return _C_ops.cov(x, rowvar, ddof, fweights, aweights)


def corrcoef(x: Tensor, rowvar: bool = True, name: str | None = None) -> Tensor:
    """Pearson's correlation between the rows, or between the columns if not `rowvar`."""
    return _C_ops.corrcoef(x, rowvar)


def bincount(x: Tensor, weights: Tensor | None = None, minlength: int | Tensor = 0, name: str | None = None) -> Tensor:
    """How often each of 0, 1, ... stands in a vector of integers, or the sum of its weights."""
    return _C_ops.bincount(x, weights, minlength)


def histogram(
    input: Tensor,
    bins: int = 100,
    min: float = 0.0,
    max: float = 0.0,
    weight: Tensor | None = None,
    density: bool = False,
    name: str | None = None,
) -> Tensor:
    """The counts in equally wide bins from `min` to `max`, or over the data's range if the two are equal.

    With weights, or as a density, the result is float32.
    """
    return _C_ops.histogram(input, weight, bins, min, max, density)


@follows_operands
def histogram_bin_edges(
    input: Tensor, bins: int = 100, min: float = 0.0, max: float = 0.0, name: str | None = None
) -> Tensor:
    """`bins + 1` edges from `min` to `max`, or over the data's range if both are 0. One point is widened by a half."""
    if max < min:
        raise ValueError(f"histogram_bin_edges: 'max' must not be below 'min', but they are {max} and {min}")
    bounds = (_C_ops.min(input), _C_ops.max(input)) if min == max == 0 else (min, max)
    low, high = (to_tensor(bound, "float64") for bound in bounds)
    margin = _C_ops.scale(_C_ops.cast(_C_ops.equal(low, high), "float64"), 0.5)
    return linspace(_C_ops.subtract(low, margin), _C_ops.add(high, margin), bins + 1)


def _even_edges(x: Tensor, counts: list[Any], ranges: Sequence[float] | None) -> list[Tensor]:
    if not all(isinstance(count, int) for count in counts):
        raise ValueError("histogramdd: a list of bins holds integers; give tensors of edges in a tuple")
    bounds: Sequence[Any]
    if ranges is None:
        bounds = [extreme(x[..., axis]) for axis in range(len(counts)) for extreme in (_C_ops.min, _C_ops.max)]
    elif len(ranges) == 2 * len(counts):
        bounds = ranges
    else:
        raise AssertionError(f"histogramdd: 'ranges' must hold {2 * len(counts)} numbers, not {len(ranges)}")
    return [linspace(bounds[2 * axis], bounds[2 * axis + 1], count + 1, x.dtype) for axis, count in enumerate(counts)]


@follows_operands
def histogramdd(
    x: Tensor,
    bins: int | list[int] | tuple[Any, ...] = 10,
    ranges: Sequence[float] | None = None,
    density: bool = False,
    weights: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """The histogram of points whose coordinates run along the last axis, and its edges for each coordinate.

    `bins` is a count, a list of counts, or a tuple of tensors of edges. `ranges` holds the lower and the upper bound of
    each coordinate in turn, and by default follows the data.
    """
    if not isinstance(bins, int | list | tuple):
        raise ValueError(f"histogramdd: 'bins' must be an integer, a list or a tuple, not {type(bins).__name__}")
    if x.ndim < 2 or (not isinstance(bins, int) and len(bins) != x.shape[-1]):
        raise AssertionError(f"histogramdd: the shape {x.shape} needs two axes, and bins for each coordinate")
    if isinstance(bins, tuple):
        edges = [to_tensor(each) for each in bins]
    else:
        edges = _even_edges(x, [bins] * x.shape[-1] if isinstance(bins, int) else bins, ranges)
    return _C_ops.histogramdd(x, edges, weights, density), edges
