"""Seeded inputs for a row, with what its reference makes of them."""

import math
import warnings
import zlib
from collections.abc import Sequence

import numpy as np

from piragua.testing.case import Input, OpCase, Shape
from piragua.testing.dtypes import COMPLEX, INEXACT, Array, narrow_dtype, part_dtype, rounded

# Several times as far as finite differences move an element.
_MARGIN = 2.0**-5
_MOST_REDRAWS = 200
_DRAWS_FOR_MAGNITUDE = 4


def _draw_distinct(generator: np.random.Generator, count: int, dtype: str) -> Array:
    """Shuffled neighbours, as near to 1 in magnitude as the dtype and the margin allow."""
    if dtype not in INEXACT:
        pool = np.arange(count) - (0 if dtype == "uint8" else count // 2)
    else:
        magnitudes = np.unique(rounded(np.arange(1, 8 * count + 2) * _MARGIN, dtype))[: (count + 1) // 2]
        pool = np.concatenate([magnitudes, -magnitudes])
    values = rounded(generator.permutation(pool)[:count], dtype)
    if len(np.unique(values)) < count:
        raise ValueError(f"{dtype} has too few numbers for {count} distinct elements; use a smaller input")
    return values


def _draw_uniform(generator: np.random.Generator, spec: Input, count: int, dtype: str) -> Array:
    if dtype == "bool":
        return generator.random(count) < 0.5
    signs = generator.choice([-1, 1], count) if spec.either_sign and dtype != "uint8" else 1
    if dtype in INEXACT:
        low, high = spec.domain or (-2, 2)
        values = generator.uniform(low, high, count) * signs
        return rounded(np.rint(values / spec.multiple_of) * spec.multiple_of if spec.multiple_of else values, dtype)
    low, high = spec.domain or (-9, 9)
    low = max(low, 0) if dtype == "uint8" else low
    return rounded(generator.integers(math.ceil(low), math.floor(high), count, endpoint=True) * signs, dtype)


def _draw_real(generator: np.random.Generator, spec: Input, count: int, dtype: str) -> Array:
    if spec.distinct and dtype != "bool":
        return _draw_distinct(generator, count, dtype)
    values = _draw_uniform(generator, spec, count, dtype)
    if dtype not in INEXACT:
        return values
    for _ in range(_MOST_REDRAWS):
        too_near = (np.abs(values[:, None] - np.asarray(spec.avoid, float)) < _MARGIN).any(axis=1)
        if not too_near.any():
            return values
        values[too_near] = _draw_uniform(generator, spec, int(too_near.sum()), dtype)
    raise ValueError(f"the domain {spec.domain} leaves no room beside {spec.avoid} in {dtype}")


def draw(generator: np.random.Generator, spec: Input, shape: Shape, dtype: str) -> Array:
    """Elements of `dtype` for one input, in wide form."""
    if spec.values is not None:
        return rounded(spec.values, dtype)
    values = _draw_real(generator, spec, math.prod(shape), part_dtype(dtype))
    if dtype in COMPLEX:
        # Clear of the real axis and of +-i, where the usual branch cuts and poles are.
        imaginary = Input(shape, domain=(0.15, 0.6), either_sign=True, multiple_of=spec.multiple_of and 0.25)
        values = values + 1j * _draw_real(generator, imaginary, values.size, part_dtype(dtype))
    return values.reshape(shape)


def draw_direction(generator: np.random.Generator, shape: Shape, dtype: str) -> Array:
    """No element is near zero, so an error in any element of a gradient shows in its product with this."""
    return draw(generator, Input(shape, domain=(0.25, 0.75), either_sign=True), shape, dtype)


def run_reference(case: OpCase, inputs: Sequence[Array]) -> list[Array]:
    with warnings.catch_warnings():
        # NumPy warns of empty means and of infinities, which rows ask for.
        warnings.simplefilter("ignore", RuntimeWarning)
        results = case.reference(*(np.array(values) for values in inputs))
    return [np.asarray(result) for result in (results if isinstance(results, list | tuple) else [results])]


def _typical_magnitude(results: Sequence[Array]) -> float:
    magnitudes = np.concatenate([np.abs(result.astype(complex)).ravel() for result in results])
    finite = magnitudes[np.isfinite(magnitudes)]
    return float(np.sqrt(np.mean(finite**2))) if finite.size else 0.0


class Sample:
    """The arrays of one variant of a row in one dtype, all in wide form."""

    def __init__(self, case: OpCase, dtype: str, variant: str) -> None:
        shapes = case.shapes(variant)
        if shapes is None:
            raise ValueError(f"the row has no {variant} variant")
        self.case = case
        self.generator = np.random.default_rng(zlib.crc32(f"{case.name} {dtype} {variant}".encode()))
        self.input_dtypes = [spec.dtype or dtype for spec in case.inputs]
        specs = list(zip(case.inputs, shapes, self.input_dtypes, strict=True))
        draws = [[draw(self.generator, *spec) for spec in specs] for _ in range(_DRAWS_FOR_MAGNITUDE)]
        results = [run_reference(case, inputs) for inputs in draws]
        self.inputs, self.results = draws[0], results[0]
        # A result may be small by cancellation, and its error is not; other draws tell how large it usually is.
        self.magnitudes = [_typical_magnitude(same_result) for same_result in zip(*results, strict=True)]
        stated = case.result_dtypes or [None] * len(self.results)
        self.result_dtypes = [
            name or narrow_dtype(result, dtype) for name, result in zip(stated, self.results, strict=True)
        ]

        # The positions of the inputs that get a gradient, and of the results that pass one back.
        self.sources = [i for i, spec in enumerate(case.inputs) if spec.differentiable and specs[i][2] in INEXACT]
        self.targets = [i for i, name in enumerate(self.result_dtypes) if name in INEXACT]
        # The first gradient starts from the cotangents, and the second from the directions.
        self.cotangents = [
            draw_direction(self.generator, self.results[i].shape, self.result_dtypes[i]) for i in self.targets
        ]
        self.directions = [self.draw_direction(i) for i in self.sources]

    def draw_direction(self, position: int) -> Array:
        return draw_direction(self.generator, self.inputs[position].shape, self.input_dtypes[position])
