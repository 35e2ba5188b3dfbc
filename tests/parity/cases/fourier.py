import numpy as np

from parity.harness import case, evaluate, normal

REAL = normal(3, 4, 5, dtype="float64")
COMPLEX = REAL + 1j * normal(3, 4, 5, seed=1, dtype="float64")
SIGNAL = normal(2, 40, dtype="float64")

TRANSFORMS = {
    "ifft_of_reals": (lambda fft, x: fft.ifft(x, 7, 1), REAL),
    "rfft2": (lambda fft, x: fft.rfft2(x, norm="ortho"), REAL),
    "ihfftn": (lambda fft, x: fft.ihfftn(x, [4, 4], [2, 0]), REAL),
    "hfft2": (lambda fft, x: fft.hfft2(x, norm="forward"), COMPLEX),
    "irfftn": (lambda fft, x: fft.irfftn(x, [3, 7]), COMPLEX),
}


@case(variants=TRANSFORMS, rtol=1e-12, atol=1e-12)
def transform(paddle, variant):
    function, array = variant
    return evaluate(paddle, lambda x: function(paddle.fft, x), array)


@case("eager")
def integers_and_frequencies(paddle):
    fft = paddle.fft
    results = [fft.fft(paddle.arange(5)), fft.fftfreq(5, 0.5), fft.rfftfreq(4), fft.fftshift(paddle.eye(3, 5))]
    return [result.numpy() for result in results]


SHORT_TIME = {
    "plain": {},
    "short_window": {"win_length": 5, "hop_length": 3, "normalized": True},
    "two_sided": {"onesided": False, "center": False},
}


@case("eager", variants=SHORT_TIME, rtol=1e-12, atol=1e-12)
def short_time(paddle, options):
    window = paddle.to_tensor(np.hamming(options.get("win_length", 8)))
    spectra = paddle.signal.stft(paddle.to_tensor(SIGNAL), 8, window=window, **options)
    return spectra.numpy(), paddle.signal.istft(spectra * spectra, 8, window=window, **options).numpy()
