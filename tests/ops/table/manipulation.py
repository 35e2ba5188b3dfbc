import numpy as np

import piragua as paddle
from ops.table.common import CUBE, MATRIX, NEEDS_AXES, ROW
from piragua.nn import functional as F
from piragua.testing import Input, OpCase, fixed
from piragua.testing.dtypes import ALL, INEXACT

# Which axes have size 1 decides the rank of a squeeze, so they are declared.
WITH_ONES = Input((3, 1, 67, 1), known_axes=[1, 3])
IMAGE = Input((3, 2, 5, 7))


def row(name, function, reference, *inputs, dtypes=ALL, zero_d=NEEDS_AXES, **options):
    return OpCase(name, function, reference, inputs, dtypes, zero_d, ulps=0, **options)


def padding(mode, numpy_mode):
    return row(
        f"pad {mode}",
        lambda x: F.pad(x, [1, 4, 2, 0], mode),
        lambda x: np.pad(x, [(0, 0), (0, 0), (2, 0), (1, 4)], numpy_mode),
        IMAGE,
        dtypes=INEXACT,
    )


ROWS = [
    row("reshape", lambda x: paddle.reshape(x, [7, -1, 5]), lambda x: x.reshape(7, len(x), 5), CUBE),
    row("reshape to one axis", lambda x: paddle.reshape(x, [-1]), np.ravel, MATRIX, zero_d=None),
    row(
        "reshape copies a size",
        lambda x: paddle.reshape(x, [0, 35]),
        lambda x: x.reshape(len(x), 35),
        CUBE,
    ),
    row(
        "reshape to 0-d",
        lambda x: paddle.reshape(x, []),
        lambda x: x.reshape(()),
        Input((1, 1)),
        zero_d=None,
        empty="it takes one element",
    ),
    row("reshape by a tensor", paddle.reshape, np.reshape, CUBE, fixed([15, 7]), empty="the shape is given"),
    row(
        "reshape after a transpose",
        lambda x: paddle.reshape(paddle.transpose(x, [2, 0, 1]), [5, -1]),
        lambda x: x.transpose(2, 0, 1).reshape(5, 7 * len(x)),
        CUBE,
    ),
    row(
        "transpose",
        lambda x: paddle.transpose(x, list(range(x.ndim))[::-1]),
        np.transpose,
        Input((35, 67)),
        zero_d=None,
    ),
    row("transpose three axes", lambda x: paddle.transpose(x, [1, -1, 0]), lambda x: x.transpose(1, 2, 0), CUBE),
    row("squeeze", paddle.squeeze, np.squeeze, WITH_ONES, zero_d=None),
    row("squeeze listed axes", lambda x: paddle.squeeze(x, [0, -1]), lambda x: x[..., 0], WITH_ONES),
    row("unsqueeze", lambda x: paddle.unsqueeze(x, [0, -1]), lambda x: x[None, ..., None], MATRIX, zero_d=None),
    row("flatten", paddle.flatten, np.ravel, CUBE, zero_d=None),
    row("flatten the middle", lambda x: paddle.flatten(x, 1, -2), lambda x: x.reshape(len(x), 10, 7), IMAGE),
    row(
        "expand",
        lambda x: paddle.expand(x, [2, -1, 5, -1]),
        lambda x: np.broadcast_to(x, (2, len(x), 5, 67)),
        Input((3, 1, 67)),
    ),
    row(
        "expand a 0-d tensor",
        lambda x: paddle.expand(x, [3, 67]),
        lambda x: np.full((3, 67), x),
        Input(()),
        zero_d=None,
        empty="the shape is given",
    ),
    row(
        "expand_as",
        lambda y, x: paddle.expand_as(x, y),
        lambda y, x: np.broadcast_to(x, y.shape),
        Input((3, 67), differentiable=False),
        ROW,
        zero_d=None,
    ),
    row("tile", lambda x: paddle.tile(x, [2, 1, 3]), lambda x: np.tile(x, (2, 1, 3)), Input((3, 23)), zero_d=None),
    row("flip", lambda x: paddle.flip(x, -1), lambda x: np.flip(x, -1), MATRIX),
    row("flip two axes", lambda x: paddle.flip(x, [0, 1]), lambda x: np.flip(x, (0, 1)), CUBE),
    row("concat", lambda *parts: paddle.concat(parts), lambda *parts: np.concatenate(parts), MATRIX, Input((2, 67))),
    row(
        "concat along the last axis",
        lambda *parts: paddle.concat(parts, -1),
        lambda *parts: np.concatenate(parts, -1),
        *(Input((3, width)) for width in (5, 67, 0, 1)),
    ),
    row(
        "concat of a tensor with itself", lambda x: paddle.concat([x, x], 1), lambda x: np.concatenate([x, x], 1), CUBE
    ),
    row("stack", lambda *parts: paddle.stack(parts), lambda *parts: np.stack(parts), MATRIX, MATRIX, zero_d=None),
    row(
        "stack last",
        lambda *parts: paddle.stack(parts, -1),
        lambda *parts: np.stack(parts, -1),
        *[MATRIX] * 3,
        zero_d=None,
    ),
    row("split", lambda x: paddle.split(x, [1, -1, 17], 1), lambda x: np.split(x, [1, 50], 1), MATRIX),
    row("split with a part left unused", lambda x: paddle.split(x, [2, 3], 1)[1], lambda x: x[:, 2:], CUBE),
    row("split_with_num", lambda x: paddle.split(x, 3, -1), lambda x: np.split(x, 3, -1), Input((5, 69))),
    row("unbind", lambda x: paddle.unbind(x, 1), lambda x: list(x.swapaxes(0, 1)), Input((5, 3, 7), known_axes=[1])),
    row(
        "pad",
        lambda x: F.pad(x, [1, 0, 2, 3], value=3),
        lambda x: np.pad(x, [(1, 0), (2, 3)], constant_values=3),
        MATRIX,
    ),
    padding("constant", "constant"),
    padding("reflect", "reflect"),
    padding("replicate", "edge"),
    padding("circular", "wrap"),
    row(
        "pad with channels last",
        lambda x: F.pad(x, [1, 2, 0, 1], "replicate", data_format="NHWC"),
        lambda x: np.pad(x, [(0, 0), (0, 1), (1, 2), (0, 0)], "edge"),
        IMAGE,
        dtypes=INEXACT,
    ),
    row("unstack", lambda x: paddle.unstack(x, 1, 5), lambda x: list(x.swapaxes(0, 1)), CUBE),
    row(
        "broadcast_tensors",
        lambda x, y: paddle.broadcast_tensors([x, y]),
        np.broadcast_arrays,
        Input((3, 1)),
        ROW,
        zero_d=None,
    ),
    row("roll", lambda x: paddle.roll(x, [4, -9], [0, -1]), lambda x: np.roll(x, [4, -9], [0, -1]), CUBE),
    row("repeat_interleave", lambda x: paddle.repeat_interleave(x, 3, 1), lambda x: np.repeat(x, 3, 1), CUBE),
    row(
        "repeat_interleave_with_tensor_index",
        lambda x, counts: paddle.repeat_interleave(x, counts, 0),
        lambda x, counts: np.repeat(x, counts, 0),
        Input((5, 7)),
        Input((5,), domain=(0, 3), dtype="int32"),
    ),
    row("crop", lambda x: paddle.crop(x, [-1, 2, -1], [0, 1, 3]), lambda x: x[:, 1:3, 3:], CUBE),
]
