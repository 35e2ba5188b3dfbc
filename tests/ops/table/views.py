import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import piragua as paddle
from ops.table.common import CUBE, NEEDS_AXES
from piragua.testing import Input, OpCase
from piragua.testing.dtypes import ALL, COMPLEX


def row(name, function, reference, x, dtypes=ALL, zero_d=NEEDS_AXES, **options):
    return OpCase(name, function, reference, [x], dtypes, zero_d, ulps=0, **options)


ROWS = [
    row(
        "as_strided",
        lambda x: paddle._C_ops.as_strided(x, [4, 19], [3, 2], 5),
        lambda x: x.ravel()[5 + 3 * np.arange(4)[:, None] + 2 * np.arange(19)],
        Input((3, 19)),
        empty="the view must lie within the tensor",
    ),
    row("tensor_unfold", lambda x: x.unfold(1, 3, 2), lambda x: sliding_window_view(x, 3, 1)[:, ::2], CUBE),
    row(
        "as_complex", paddle.as_complex, lambda x: x[..., 0] + 1j * x[..., 1], Input((3, 19, 2)), ("float32", "float64")
    ),
    row("as_real", paddle.as_real, lambda x: np.stack([x.real, x.imag], -1), CUBE, COMPLEX, zero_d=None),
    row("view_dtype", lambda x: x.view("int16"), lambda x: x.view(np.int16), Input((3, 6)), ("int32", "int8", "int64")),
]
