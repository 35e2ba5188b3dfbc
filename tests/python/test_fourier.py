"""Fourier transforms of every kind of length, and the short-time transform."""

import numpy as np
import pytest

import piragua as paddle
from piragua import fft, signal


def relative_error(actual, expected):
    return np.linalg.norm(actual.numpy() - expected) / np.linalg.norm(expected)


# The last is a prime, too long for a quadratic transform.
@pytest.mark.parametrize("length", [1, 2, 31, 37, 74, 2 * 3 * 5 * 7 * 11, 4096, 37 * 41, 65537])
@pytest.mark.parametrize(("dtype", "bound"), [("float32", 1e-7), ("float64", 3e-15)])
def test_every_length_is_accurate(length, dtype, bound):
    x = np.random.default_rng(0).standard_normal((3 if length < 10000 else 1, length)).astype(dtype)
    wide, tensor = x.astype(float), paddle.to_tensor(x)
    assert relative_error(fft.ifft(tensor), np.fft.ifft(wide)) < bound
    assert relative_error(fft.rfft(tensor), np.fft.rfft(wide)) < bound
    assert relative_error(fft.irfft(fft.rfft(tensor), length), wide) < bound


def test_nan_stays_in_its_own_line():
    spectra = fft.rfft(paddle.to_tensor([[np.nan, 1, 2, 3], [1, 1, 1, 1]])).numpy()
    assert np.isnan(spectra[0]).all()
    assert spectra[1].tolist() == [4, 0, 0]


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        (lambda x: fft.fftn(x, axes=[0, 0]), "listed twice"),
        (lambda x: fft.fftn(x[0, 0]), "no axis"),
        (lambda x: fft.fft(x, 0), "positive"),
        (lambda x: fft.fft(x, 2.5), "integers"),
        (lambda x: fft.fft2(x, [2, 2, 2]), "2 integers"),
        (lambda x: fft.fftn(x, [2], [0, 1]), "1 lengths for 2 axes"),
        (lambda x: fft.fft(x, norm="both"), "'norm' must be"),
    ],
)
def test_bad_arguments(call, problem):
    with pytest.raises(ValueError, match=problem):
        call(paddle.ones([2, 2]))


@pytest.mark.parametrize("n_fft", [16, 15])
def test_istft_undoes_stft(n_fft):
    x = np.random.default_rng(0).standard_normal((2, 64))
    options = {"n_fft": n_fft, "hop_length": 4, "window": paddle.to_tensor(np.hanning(n_fft))}
    assert relative_error(signal.istft(signal.stft(paddle.to_tensor(x), **options), **options, length=64), x) < 1e-14


def test_istft_refuses_windows_that_leave_a_gap():
    with pytest.raises(ValueError, match="gap"):
        signal.istft(paddle.ones([3, 4], "complex128"), 4, 4, window=paddle.to_tensor(np.hanning(4)))
