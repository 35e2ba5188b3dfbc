"""Takes gradients in either mode, and checks them against finite differences of the reference.

A gradient g of the results f with cotangents w must give <g, v> = <w, df(x + t v)/dt> for any direction v, so a few
runs of the reference test all of its elements at once. The inner product is that of complex numbers as real pairs,
which is Paddle's convention: the gradient of a holomorphic function is w * conj(f'(x)).
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from piragua import _core
from piragua.testing.compare import expect_within, read_result, relative_error
from piragua.testing.dtypes import HALVES, Array, decode, epsilon
from piragua.testing.samples import Sample, run_reference

_STEP = 2.0**-10
# A central difference of the fourth order, as (steps, weight).
_STENCIL = ((-2, 1 / 12), (-1, -8 / 12), (1, 8 / 12), (2, -1 / 12))
# What truncation and rounding leave of the first and the second difference.
_DIFFERENCE_ERROR = {1: 1e-9, 2: 1e-7}
_PROBES = 2

# A direction for some of the inputs, by their position.
Direction = dict[int, Array]


def differentiate(
    targets: Sequence[Any], cotangents: Sequence[Any], sources: Sequence[Any], keeps_graph: bool
) -> list[Any]:
    """The gradient for each source, which is a leaf Tensor or a Value, or None where none arrives."""
    pairs = [
        pair for pair in zip(targets, cotangents, strict=True) if pair[0] is not None and not pair[0].stop_gradient
    ]
    if not pairs:
        return [None] * len(sources)
    targets, cotangents = [target for target, _ in pairs], [cotangent for _, cotangent in pairs]
    program = _core.building()
    if program is not None:
        return program.gradients(targets, cotangents, sources, [])
    if keeps_graph:
        return _core.grad(targets, cotangents, sources, [], True, True)
    _core.backward(targets, cotangents, False)
    return [source.grad for source in sources]


def _derivative(sample: Sample, directions: Sequence[Direction]) -> list[Array]:
    """The reference's mixed derivative along the directions, for each target."""
    totals = [np.zeros(sample.results[target].shape, complex) for target in sample.targets]
    for points in itertools.product(_STENCIL, repeat=len(directions)):
        moved = list(sample.inputs)
        for (steps, _), direction in zip(points, directions, strict=True):
            for position, vector in direction.items():
                moved[position] = moved[position] + steps * _STEP * vector
        results = run_reference(sample.case, moved)
        for total, target in zip(totals, sample.targets, strict=True):
            # A result that is not finite, such as an empty mean, has no derivative.
            is_finite = np.isfinite(sample.results[target])
            change = np.where(is_finite, results[target], 0) - np.where(is_finite, sample.results[target], 0)
            total += math.prod(weight / _STEP for _, weight in points) * change
    return totals


def _relative_error(sample: Sample, order: int) -> float:
    dtypes = [sample.input_dtypes[i] for i in sample.sources] + [sample.result_dtypes[i] for i in sample.targets]
    coarsest = max(dtypes, key=epsilon)
    # A gradient is several ops, each of which rounds to 16 bits.
    ulps = max(sample.case.ulps, 4) * order * (2 if coarsest in HALVES else 1)
    return relative_error(coarsest, ulps) + _DIFFERENCE_ERROR[order]


def _check_gradient(what: str, sample: Sample, source: int, array: Array | None, earlier: list[Direction]) -> None:
    """`array` is the gradient, for one input, of the derivative along the `earlier` directions."""
    shape = sample.inputs[source].shape
    gradient = np.zeros(shape) if array is None else read_result(what, array, sample.input_dtypes[source], shape)
    if not np.isfinite(gradient).all():
        raise AssertionError(f"{what} is not finite")
    for _ in range(_PROBES):
        probe = sample.draw_direction(source)
        slopes = _derivative(sample, [*earlier, {source: probe}])
        actual = np.vdot(gradient, probe).real
        expected = sum(np.vdot(w, slope).real for w, slope in zip(sample.cotangents, slopes, strict=True))
        # Rounding errors add up as the root of the squares of the terms on both sides.
        scale = float(np.linalg.norm(gradient * probe)) + sum(
            float(np.linalg.norm(w * (np.abs(slope) + sample.magnitudes[target])))
            for w, slope, target in zip(sample.cotangents, slopes, sample.targets, strict=True)
        )
        allowed = _relative_error(sample, len(earlier) + 1) * scale
        if not abs(actual - expected) <= allowed:
            raise AssertionError(
                f"{what} is wrong: along a random direction it gives {actual}, not {expected} within {allowed:.3g}"
            )


def expect_same_gradients(sample: Sample, arrays: Sequence[Array | None], others: Sequence[Array | None]) -> None:
    """Two sets of first gradients agree element by element, within the errors that each may have."""
    for source, array, other in zip(sample.sources, arrays, others, strict=True):
        assert array is not None and other is not None
        expected = decode(other)
        typical = np.linalg.norm(expected) / math.sqrt(max(expected.size, 1))
        allowed = 2 * _relative_error(sample, 1) * (np.abs(expected) + typical)
        expect_within(f"beside the CPU's, the first gradient of input {source}", decode(array), expected, allowed)


def check_first_gradients(sample: Sample, arrays: Sequence[Array | None]) -> None:
    for source, array in zip(sample.sources, arrays, strict=True):
        if array is None:
            raise AssertionError(f"the first gradient of input {source} is missing")
        _check_gradient(f"the first gradient of input {source}", sample, source, array, [])


def check_second_gradients(sample: Sample, arrays: Sequence[Array | None]) -> None:
    """`arrays` are the gradients of <first gradients, directions>: for each source, then for each cotangent."""
    direction = dict(zip(sample.sources, sample.directions, strict=True))
    count = len(sample.sources)
    for source, array in zip(sample.sources, arrays[:count], strict=True):
        _check_gradient(f"the second gradient of input {source}", sample, source, array, [direction])
    # The gradient for a cotangent is the result's own derivative along the direction, element by element.
    for target, array, slope in zip(sample.targets, arrays[count:], _derivative(sample, [direction]), strict=True):
        what = f"the second gradient of the cotangent of result {target}"
        dtype = sample.result_dtypes[target]
        actual = np.zeros(slope.shape) if array is None else read_result(what, array, dtype, slope.shape)
        actual = np.where(np.isfinite(sample.results[target]), actual, 0)
        typical = sample.magnitudes[target] + np.linalg.norm(slope) / math.sqrt(max(slope.size, 1))
        expect_within(what, actual, slope, _relative_error(sample, 2) * (np.abs(slope) + typical))
