"""Fourier transforms. test_linalg_gradients.py runs `VARIANTS` on the interpreter."""

import numpy as np

from ops.table.common import NEEDS_AXES
from piragua import fft, signal
from piragua.testing import Input, OpCase
from piragua.testing.dtypes import ALL, COMPLEX, FLOATS

REALS = FLOATS[:2]


def transform(op, name, shape, *arguments, dtypes=COMPLEX + REALS, order=1):
    function, reference = getattr(fft, name), getattr(np.fft, name)
    return OpCase(
        f"{op} {name}{arguments} of {shape}",
        lambda x: function(x, *arguments),
        lambda x: reference(x, *arguments),
        [Input(shape)],
        dtypes,
        NEEDS_AXES,
        order=order,
        ulps=8,
    )


def frames(x):
    return np.stack([x[..., start : start + 5] for start in range(0, x.shape[-1] - 4, 3)], -1)


def added_up(pieces):
    total = np.zeros((*pieces.shape[:-2], 3 * pieces.shape[-1] + 2), pieces.dtype)
    for index in range(pieces.shape[-1]):
        total[..., 3 * index : 3 * index + 5] += pieces[..., index]
    return total


def framing(name, function, reference, shape, empty=None):
    return OpCase(name, function, reference, [Input(shape)], FLOATS + COMPLEX, NEEDS_AXES, empty, order=1)


ROWS = [
    transform("fft_c2c", "fft", (3, 12)),
    transform("fft_r2c", "rfft", (3, 12), dtypes=REALS),
    transform("fft_c2r", "irfft", (3, 7)),
    OpCase("fftshift", fft.fftshift, lambda x: np.fft.fftshift(x) if x.ndim else x, [Input((3, 4))], ALL[:2], order=0),
    framing("frame", lambda x: signal.frame(x, 5, 3), frames, (2, 19)),
    framing("overlap_add", lambda x: signal.overlap_add(x, 3), added_up, (2, 5, 4)),
]

VARIANTS = [
    *(
        transform("fft_c2c", name, (3, 5, 4), n, 1, norm)
        for name, n, norm in [("fft", 7, "ortho"), ("ifft", 3, "forward")]
    ),
    *(transform("fft_r2c", name, (3, n), dtypes=REALS) for name in ("rfft", "ihfft") for n in (1, 2, 7, 8)),
    *(transform("fft_c2r", name, (3, 5), n) for name in ("irfft", "hfft") for n in (1, 2, 6, 9, 12)),
    transform("fft_c2c", "ifftn", (3, 4, 5), (6, 4), (2, 1)),
    transform("fft_r2c", "rfft2", (3, 4, 5), None, (2, 1), "forward", dtypes=REALS),
    transform("fft_c2r", "irfftn", (3, 4, 5), (5, 7), (1, 2), "ortho"),
    OpCase(
        "fftshift back",
        lambda x: fft.ifftshift(x, -1),
        lambda x: np.fft.ifftshift(x, -1),
        [Input((3, 5))],
        ALL,
        NEEDS_AXES,
    ),
    framing(
        "frame along the first axis", lambda x: signal.frame(x, 5, 3, 0), lambda x: frames(x.T).T, (19, 2), [(19, 0)]
    ),
    framing(
        "overlap_add along the first axis",
        lambda x: signal.overlap_add(x, 3, 0),
        lambda x: added_up(x.T).T,
        (4, 5, 2),
        [(4, 5, 0)],
    ),
]
