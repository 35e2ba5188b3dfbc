"""The functions of `static.nn` that make their own parameters."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import piragua as paddle
from piragua.nn import functional as F
from piragua.static import nn

IMAGES = (2, 4, 5, 3)


def look_ahead(x, weight):
    return x * weight[0] + F.pad(x[:, 1:], [0, 0, 0, 1, 0, 0]) * weight[1]


# The input's shape, the function, the shapes of its parameters, and what it computes from those.
CASES = {
    "conv2d": (
        IMAGES,
        lambda x: nn.conv2d(x, 6, 3, 2, 1, groups=2, act="relu"),
        [[6, 2, 3, 3], [6]],
        lambda x, w, b: F.relu(F.conv2d(x, w, b, 2, 1, groups=2)),
    ),
    "conv3d": (
        (*IMAGES, 2),
        lambda x: nn.conv3d(x, 1, [1, 2, 3], bias_attr=False, data_format="NDHWC"),
        [[1, 2, 1, 2, 3]],
        lambda x, w: F.conv3d(x, w, data_format="NDHWC"),
    ),
    "conv2d_transpose": (
        IMAGES,
        lambda x: nn.conv2d_transpose(x, 2, output_size=[9, 6], padding=[1, 0], stride=2),
        [[4, 2, 3, 2], [2]],
        lambda x, w, b: F.conv2d_transpose(x, w, b, 2, [1, 0]),
    ),
    "conv3d_transpose": (
        (*IMAGES, 2),
        lambda x: nn.conv3d_transpose(x, 2, filter_size=1, groups=2),
        [[4, 1, 1, 1, 1], [2]],
        lambda x, w, b: F.conv3d_transpose(x, w, b, groups=2),
    ),
    "batch_norm": (
        IMAGES,
        lambda x: nn.batch_norm(x, "tanh", is_test=True, data_layout="NHWC"),
        [[3]] * 4,
        lambda x, w, b, mean, variance: F.tanh((x - mean) * w / (variance + 1e-5).sqrt() + b),
    ),
    "group_norm": (IMAGES, lambda x: nn.group_norm(x, 2), [[4]] * 2, lambda x, w, b: F.group_norm(x, 2, w, b)),
    "instance_norm": (IMAGES, nn.instance_norm, [[4]] * 2, lambda x, w, b: F.group_norm(x, 4, w, b)),
    "layer_norm": (
        IMAGES,
        lambda x: nn.layer_norm(x, shift=False, begin_norm_axis=2),
        [[15]],
        lambda x, w: F.layer_norm(x, [5, 3], w),
    ),
    "prelu": (IMAGES, lambda x: nn.prelu(x, "channel"), [[1, 4, 1, 1]], lambda x, w: paddle.where(x > 0, x, x * w)),
    "row_conv": ((2, 4, 3), lambda x: nn.row_conv(x, 1), [[2, 3]], look_ahead),
    "bilinear_tensor_product": (
        (2, 3),
        lambda x: nn.bilinear_tensor_product(x, x[:, :2], 4),
        [[4, 3, 2], [1, 4]],
        lambda x, w, b: paddle.einsum("ni,kij,nj->nk", x, w, x[:, :2]) + b,
    ),
    "embedding": (
        (2, 3),
        lambda x: nn.embedding((x > 0).astype("int64"), [2, 5], is_sparse=True, padding_idx=-2),
        [[2, 5]],
        lambda x, w: (x > 0).astype("float32")[..., None] * w[1],
    ),
}


@pytest.mark.parametrize(("shape", "build", "shapes", "reference"), CASES.values(), ids=CASES)
def test_parameters_and_result(static_mode, run, shape, build, shapes, reference):
    paddle.nn.initializer.set_global_initializer(*[paddle.nn.initializer.Uniform(0.5, 1.5)] * 2)
    try:
        x = paddle.static.data("x", [-1, *shape[1:]])
        result = build(x)
    finally:
        paddle.nn.initializer.set_global_initializer(None)
    parameters = sorted(x.program.all_parameters(), key=lambda each: each.name.replace("w_0", "a"))
    assert [each.shape for each in parameters] == shapes
    actual, expected = run(result, reference(x, *parameters), x=np.random.default_rng(0).normal(size=shape).astype("f"))
    assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


def test_batch_norm_updates_the_moments_that_it_names(run):
    result = nn.batch_norm(paddle.to_tensor([[1.0], [3.0]]), momentum=0.75, moving_mean_name="mean")
    assert_allclose(run(result)[0], [[-1], [1]], rtol=1e-4)
    assert np.array(paddle.static.global_scope().find_var("mean").get_tensor()).tolist() == [0.5]


def test_spectral_norm_leaves_a_largest_singular_value_of_one(run):
    (result,) = run(nn.spectral_norm(paddle.to_tensor([[4.0, 0, 0], [0, 1, 0]]), 1, power_iters=10))
    assert_allclose(result, [[1, 0, 0], [0, 0.25, 0]], rtol=1e-5)


def test_what_cannot_be_built_is_refused(static_mode):
    with pytest.raises(ValueError, match="lacks a size"):
        nn.conv2d(paddle.static.data("x", [1, -1, 3, 3]), 2, 1)
    with pytest.raises(ValueError, match="3 groups"):
        nn.conv2d(paddle.ones(IMAGES), 3, 1, groups=3)
    with pytest.raises(NotImplementedError, match="is_distributed"):
        nn.embedding(paddle.to_tensor([0]), [2, 2], is_distributed=True)
