"""matmul and conv2d, with their gradients, at sizes that reach every block, tail and schedule.

The elements are small integers, so every sum is exact in any order and the results must equal NumPy's.
"""

import dataclasses
import itertools
import random

import numpy as np
import pytest

import piragua as paddle
from ops import references
from ops.running import assert_same, with_gradients
from piragua.testing import is_full_run

FULL = is_full_run()
SETTINGS = list(itertools.product(["eager", "static", "unknown sizes"], ["float32", "float64"]))


def integers(shape, seed):
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(float)


def with_settings(problems):
    """Each problem in every mode and dtype in a full run; else in one mode after another, and mostly in float32."""
    if FULL:
        chosen = [(problem, *setting) for problem in problems for setting in SETTINGS]
    else:
        chosen = [(problem, *SETTINGS[2 * (i % 3) + (i % 5 == 4)]) for i, problem in enumerate(problems)]
    return pytest.mark.parametrize(("problem", "mode", "dtype"), chosen, ids=str)


@dataclasses.dataclass(frozen=True)
class Product:
    m: int
    n: int
    k: int
    transpose_x: bool = False
    transpose_y: bool = False
    x_batch: tuple = ()
    y_batch: tuple = ()


def products():
    choose = random.Random(0).choice
    flags = [False, True]
    for n, k in itertools.product([1, 10, 17, 65, 200], [1, 7, 131, 2053]):
        yield Product(choose([1, 5, 6, 7, 13, 97]), n, k, choose(flags), choose(flags))
    for transposes in itertools.product(flags, flags):
        yield Product(259, 531, 1031, *transposes)
    yield from (Product(2051, 10, 33), Product(1, 2063, 517), Product(1, 1, 40_009), Product(64, 256, 784))
    for x_batch, y_batch in [((3,), ()), ((), (3,)), ((5,), (5,)), ((2, 1), (3,)), ((67,), (1,))]:
        yield Product(
            choose([1, 7, 33]), choose([10, 17, 65]), choose([9, 67]), choose(flags), choose(flags), x_batch, y_batch
        )
    sizes = range(1, 140)
    for _ in range(100 if FULL else 8):
        yield Product(choose(sizes), choose(sizes), choose(range(1, 700)), choose(flags), choose(flags))


def transposed(matrices, is_transposed=True):
    return np.swapaxes(matrices, -1, -2) if is_transposed else matrices


def sum_to(array, shape):
    array = array.sum(tuple(range(array.ndim - len(shape))))
    return array.sum(tuple(axis for axis, size in enumerate(shape) if size == 1), keepdims=True)


@with_settings(list(products()))
def test_matmul(problem, mode, dtype):
    x, y = integers((*problem.x_batch, problem.m, problem.k), 1), integers((*problem.y_batch, problem.k, problem.n), 2)
    expected = x @ y
    cotangent = integers(expected.shape, 3)
    result, d_x, d_y = with_gradients(
        lambda x, y: paddle.matmul(x, y, problem.transpose_x, problem.transpose_y),
        [transposed(x, problem.transpose_x), transposed(y, problem.transpose_y)],
        mode,
        dtype,
        cotangent,
    )
    assert_same(result, expected)
    assert_same(transposed(d_x, problem.transpose_x), sum_to(cotangent @ transposed(y), x.shape))
    assert_same(transposed(d_y, problem.transpose_y), sum_to(transposed(x) @ cotangent, y.shape))


@with_settings(
    [Product(7, 17, 5), Product(13, 65, 2053), Product(97, 200, 131), Product(33, 1, 67), Product(1, 10, 784)]
)
def test_matmul_with_an_epilogue(problem, mode, dtype):
    x, weight = integers((problem.m, problem.k), 1), integers((problem.k, problem.n), 2)
    bias, cotangent = integers(problem.n, 3) + 0.5, integers((problem.m, problem.n), 4)
    result, d_x, d_weight, d_bias = with_gradients(
        lambda x, weight, bias: paddle.nn.functional.relu(x @ weight + bias), [x, weight, bias], mode, dtype, cotangent
    )
    passed = cotangent * (x @ weight + bias > 0)
    assert_same(result, np.maximum(x @ weight + bias, 0))
    assert_same(d_x, passed @ weight.T)
    assert_same(d_weight, x.T @ passed)
    assert_same(d_bias, passed.sum(0))


@dataclasses.dataclass(frozen=True)
class Convolution:
    image: tuple
    filters: int
    kernel: tuple = (3, 3)
    stride: tuple = (1, 1)
    padding: tuple = ((1, 1), (1, 1))
    dilation: tuple = (1, 1)
    groups: int = 1
    layout: str = "NCHW"


def convolutions():
    none = ((0, 0), (0, 0))
    yield from (Convolution((2, 3, 9, 11), filters) for filters in (1, 10, 17, 65, 200))
    yield Convolution((1, 229, 5, 7), 17)
    yield Convolution((3, 1, 67, 71), 5)
    yield Convolution((2, 64, 14, 14), 64)
    yield Convolution((2, 67, 7, 5), 33, (1, 1), padding=none)
    yield Convolution((2, 19, 9, 7), 21, (1, 1), (2, 2), none)
    yield Convolution((1, 3, 37, 35), 17, (7, 7), (2, 2), ((3, 3), (3, 3)))
    yield Convolution((3, 5, 5, 3), 7, (5, 3), padding=none)
    yield Convolution((2, 3, 1, 1), 5, padding=((4, 3), (3, 4)))
    yield Convolution((2, 19, 13, 11), 19, groups=19)
    yield Convolution((2, 7, 13, 11), 21, (5, 5), (2, 2), groups=7)
    yield Convolution((2, 17, 9, 11), 65, layout="NHWC")
    choose = random.Random(0).choice

    def pair(options):
        return choose(options), choose(options)

    for _ in range(120 if FULL else 12):
        groups = choose([1, 1, 2, 3])
        image = (choose([1, 2, 5]), groups * choose([1, 3, 9, 17]), *pair(range(13, 24)))
        geometry = pair([1, 2, 3, 5]), pair([1, 1, 2, 3]), (pair([0, 1, 2]), pair([0, 1, 2])), pair([1, 1, 2, 3])
        yield Convolution(
            image, groups * choose([1, 5, 10, 17, 33]), *geometry, groups, choose(["NCHW", "NCHW", "NHWC"])
        )


@with_settings(list(convolutions()))
def test_conv2d(problem, mode, dtype):
    x = integers(problem.image, 1)
    weight = integers((problem.filters, problem.image[1] // problem.groups, *problem.kernel), 2)
    geometry = problem.stride, problem.padding, problem.dilation, problem.groups
    expected = references.conv2d(x, weight, *geometry)
    cotangent = integers(expected.shape, 3)
    expected_d_x, expected_d_weight = references.conv2d_gradients(x, weight, cotangent, *geometry)
    axes = ["NCHW".index(letter) for letter in problem.layout]

    def convolve(x, weight):
        padding = [*problem.padding[0], *problem.padding[1]]
        return paddle.nn.functional.conv2d(
            x, weight, None, problem.stride, padding, problem.dilation, problem.groups, problem.layout
        )

    # Only the batch and the image's sizes may be unknown.
    known_axes = [[problem.layout.index("C")], range(4)]
    result, d_x, d_weight = with_gradients(
        convolve, [x.transpose(axes), weight], mode, dtype, cotangent.transpose(axes), known_axes
    )
    assert_same(result, expected.transpose(axes))
    assert_same(d_x, expected_d_x.transpose(axes))
    assert_same(d_weight, expected_d_weight)
