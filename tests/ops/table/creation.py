import numpy as np

import piragua as paddle
from ops.table.common import CUBE, MATRIX, NEEDS_AXES, NO_TENSOR, SHAPE, indices
from piragua import _C_ops
from piragua.nn import functional as F
from piragua.testing import Input, OpCase, fixed
from piragua.testing.dtypes import ALL, COMPLEX, FLOATS, INTEGERS, REAL

GIVEN = {"zero_d": "the elements are given", "empty": "the elements are given"}


def source(name, function, expected, dtypes=ALL, ulps=0):
    """`function` takes a dtype. The row's one input is there to give it."""
    return OpCase(
        name,
        lambda like: function(like.dtype),
        lambda like: np.asarray(expected).astype(like.dtype),
        [fixed(0, None)],
        dtypes,
        zero_d=NO_TENSOR,
        empty=NO_TENSOR,
        ulps=ulps,
    )


def cast_to(target):
    def reference(x):
        if target == "bool":
            return x != 0
        if target in INTEGERS:
            return np.trunc(x.real + 0).astype(target)
        return x.astype(complex) if target in COMPLEX else x.real.astype(float)

    # Converting a negative float to uint8 is undefined.
    x = Input(SHAPE, domain=(0 if target == "uint8" else -9, 9))
    order = 2 if target in FLOATS + COMPLEX else 0
    return OpCase(
        f"cast to {target}",
        lambda x: paddle.cast(x, target),
        reference,
        [x],
        ALL,
        result_dtypes=[target],
        order=order,
        ulps=0,
    )


def triangle(name, diagonal, x):
    return OpCase(
        f"{name} diagonal={diagonal}",
        lambda x: getattr(paddle, name)(x, diagonal),
        lambda x: getattr(np, name)(x, diagonal),
        [x],
        ALL,
        zero_d=NEEDS_AXES,
        ulps=0,
    )


def overwrite(x, target):
    target = paddle.assign(target)
    paddle.assign(x, target)
    return target


ROWS = [
    source("full", lambda dtype: paddle.full(SHAPE, 3, dtype), np.full(SHAPE, 3)),
    source("full 0-d", lambda dtype: paddle.full([], 0.1, dtype), 0.1, FLOATS),
    source("full empty", lambda dtype: paddle.ones([2, 0], dtype), np.ones((2, 0))),
    source("full of zeros", lambda dtype: paddle.zeros([5], dtype), np.zeros(5)),
    source("full of a large integer", lambda dtype: paddle.full([2], 2**62 + 1, dtype), [2**62 + 1] * 2, ("int64",)),
    OpCase("full from tensors", paddle.full, np.full, [fixed([3, 67]), fixed(2.5, None)], ("float32",), **GIVEN),
    OpCase("full_like", lambda x: paddle.full_like(x, 3), lambda x: np.full_like(x, 3), [MATRIX], ALL, order=0, ulps=0),
    OpCase(
        "full_like in another dtype",
        lambda x: paddle.ones_like(x, "int32"),
        lambda x: np.ones_like(x, np.int32),
        [MATRIX],
        order=0,
    ),
    OpCase("fill", lambda x: _C_ops.fill(x, 3), lambda x: np.full_like(x, 3), [MATRIX], ALL, ulps=0),
    source("arange", lambda dtype: paddle.arange(2, 70, 1, dtype), np.arange(2, 70), REAL),
    source("arange downwards", lambda dtype: paddle.arange(9, -4, -3, dtype), np.arange(9, -4, -3), ("int64", "int32")),
    source(
        "arange by a fraction", lambda dtype: paddle.arange(-1, 2, 0.35, dtype), np.arange(-1, 2, 0.35), FLOATS, ulps=1
    ),
    source("arange empty", lambda dtype: paddle.arange(3, 3, 1, dtype), [], REAL),
    OpCase(
        "arange from tensors",
        lambda start, end, step: paddle.arange(start, end, step, start.dtype),
        np.arange,
        [fixed(1, None), fixed(140, None), fixed(2, None)],
        ("int64", "float32", "float64"),
        **GIVEN,
    ),
    source("linspace", lambda dtype: paddle.linspace(-1, 2.5, 67, dtype), np.linspace(-1, 2.5, 67), FLOATS, ulps=1),
    source("linspace of one", lambda dtype: paddle.linspace(3, 9, 1, dtype), [3], (*FLOATS, "int32", "int64")),
    source("linspace empty", lambda dtype: paddle.linspace(3, 9, 0, dtype), [], FLOATS),
    source("eye", lambda dtype: paddle.eye(5, 67, dtype), np.eye(5, 67)),
    source("eye empty", lambda dtype: paddle.eye(0, dtype=dtype), np.eye(0), FLOATS),
    triangle("tril", 0, MATRIX),
    triangle("tril", -2, CUBE),
    triangle("triu", 0, CUBE),
    triangle("triu", 9, MATRIX),
    OpCase(
        "one_hot",
        lambda x: F.one_hot(x, 67),
        lambda x: np.eye(67)[x],
        [indices((3, 5), 0, 67, None)],
        ("int64", "int32"),
    ),
    OpCase("shape64", paddle.shape, lambda x: np.array(x.shape, np.int64), [CUBE], ALL, order=0),
    OpCase("numel", paddle.numel, lambda x: np.int64(x.size), [CUBE], ALL, order=0),
    *(cast_to(target) for target in ALL),
    source("assign_value", lambda dtype: paddle.to_tensor(np.eye(3, 67, 5).tolist(), dtype), np.eye(3, 67, 5)),
    source("assign_value 0-d", lambda dtype: paddle.assign(np.array(7, np.int64)), 7, ("int64",)),
    source("assign_value empty", lambda dtype: paddle.assign(np.zeros((2, 0))), np.zeros((2, 0)), ("float64",)),
    OpCase("assign", paddle.assign, np.copy, [MATRIX], ALL, ulps=0),
    OpCase(
        "assign_out_", overwrite, lambda x, _: x, [MATRIX, Input(SHAPE, differentiable=False)], ALL, order=0, ulps=0
    ),
    source(
        "logspace", lambda dtype: paddle.logspace(-1, 2.5, 9, 3, dtype), np.logspace(-1, 2.5, 9, base=3), FLOATS, ulps=2
    ),
    source(
        "tril_indices",
        lambda dtype: paddle.tril_indices(7, 4, -1, dtype),
        np.tril_indices(7, -1, 4),
        ("int64", "int32"),
    ),
    source(
        "triu_indices", lambda dtype: paddle.triu_indices(4, 7, 2, dtype), np.triu_indices(4, 2, 7), ("int64", "int32")
    ),
    OpCase("diag of a matrix", lambda x: paddle.diag(x, 2), lambda x: np.diag(x, 2), [MATRIX], ALL, NEEDS_AXES, ulps=0),
    OpCase(
        "diag_embed",
        lambda x: paddle.diag_embed(x, -2, 2, 0),
        lambda x: (np.eye(7, k=-2, dtype=x.dtype) * np.pad(x, [(0, 0), (0, 2)])[:, None]).transpose(2, 0, 1),
        [Input((3, 5))],
        ALL,
        NEEDS_AXES,
        ulps=0,
    ),
    OpCase(
        "meshgrid",
        paddle.meshgrid,
        lambda x, y: np.meshgrid(x, y, indexing="ij"),
        [Input((3,)), Input((19,))],
        ALL,
        ulps=0,
    ),
]
