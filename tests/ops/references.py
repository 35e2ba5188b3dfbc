"""NumPy versions of what NumPy lacks, shared by the op table and the other tests."""

import itertools
import math

import numpy as np

erf = np.vectorize(math.erf, otypes=[float])


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def log_softmax(x, axis=-1):
    shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def taps(shape, kernel, stride, dilation):
    """For each tap of a 2-d kernel, its position and the index of what it meets in a padded NCHW image."""
    counts = [
        (size - (k - 1) * d - 1) // s + 1 for size, k, s, d in zip(shape[2:], kernel, stride, dilation, strict=True)
    ]
    for tap in itertools.product(*map(range, kernel)):
        spans = [
            slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, n, s in zip(tap, dilation, counts, stride, strict=True)
        ]
        yield tap, (..., *spans)


def split_channels(array, axis, groups):
    return array.reshape(*array.shape[:axis], groups, array.shape[axis] // groups, *array.shape[axis + 1 :])


def conv2d(x, weight, stride=(1, 1), padding=((0, 0), (0, 0)), dilation=(1, 1), groups=1):
    padded = np.pad(x, [(0, 0), (0, 0), *padding])
    image, filters = split_channels(padded, 1, groups), split_channels(weight, 0, groups)
    y = sum(
        np.einsum("ngchw,goc->ngohw", image[met], filters[..., i, j])
        for (i, j), met in taps(padded.shape, weight.shape[2:], stride, dilation)
    )
    return y.reshape(len(x), len(weight), *y.shape[3:])


def conv2d_gradients(x, weight, cotangent, stride, padding, dilation, groups):
    padded = np.pad(x, [(0, 0), (0, 0), *padding])
    image, filters = split_channels(padded, 1, groups), split_channels(weight, 0, groups)
    arriving, d_image, d_filters = split_channels(cotangent, 1, groups), np.zeros(image.shape), np.zeros(filters.shape)
    for (i, j), met in taps(padded.shape, weight.shape[2:], stride, dilation):
        d_image[met] += np.einsum("ngohw,goc->ngchw", arriving, filters[..., i, j])
        d_filters[..., i, j] = np.einsum("ngohw,ngchw->goc", arriving, image[met])
    (top, _), (left, _) = padding
    d_x = d_image.reshape(padded.shape)[..., top : top + x.shape[2], left : left + x.shape[3]]
    return d_x, d_filters.reshape(weight.shape)
