"""What Paddle cannot vouch for in the functions on images: where it is wrong, refuses, or has no CPU kernel."""

import numpy as np
import pytest

import piragua as paddle
from piragua import _C_ops, nn, static
from piragua.nn import functional as F


def counting(*shape, dtype="float32"):
    return np.arange(np.prod(shape), dtype=dtype).reshape(shape)


def tensor(*shape, dtype="float32"):
    return paddle.to_tensor(counting(*shape, dtype=dtype))


def gradient(function, x):
    x.stop_gradient = False
    return paddle.grad(function(x).sum(), x)[0].numpy()


def test_sizes_follow_the_feed(run):
    x, like = static.data("x", [-1, 1, -1, -1]), static.data("like", [-1, -1])
    size = paddle.shape(like)
    results = [
        F.interpolate(x, size) + like,
        F.interpolate(x, scale_factor=static.data("scale", [2])),
        F.interpolate(x, scale_factor=0.7, mode="area"),
        F.adaptive_avg_pool2d(x, [size[0], None]),
        F.conv2d_transpose(x, paddle.ones([1, 1, 1, 1]), stride=2, output_size=size),
    ]
    image = counting(1, 1, 2, 3)
    feed = {"x": image, "like": np.zeros((4, 6), "float32"), "scale": np.array([2, 2], "float32")}
    to_size, by_scale, area, pooled, spread = run(*results, **feed)
    assert to_size.tolist() == by_scale.tolist() == image.repeat(2, 2).repeat(2, 3).tolist()
    assert area.tolist() == [[[[2, 3]]]]
    assert pooled.tolist() == image.repeat(2, 2).tolist()
    assert spread.tolist() == np.kron(image, [[1, 0], [0, 0]]).tolist()


def test_ops_take_the_arguments_of_saved_models():
    x = tensor(1, 1, 1, 3)
    assert _C_ops.nearest_interp(x, None, None, None, "NCHW", -1, 1, 5, None, "nearest", True, 0).tolist() == [
        [[[0, 1, 1, 2, 2]]]
    ]
    sizes = [paddle.to_tensor([1]), paddle.to_tensor(5)]
    assert _C_ops.bilinear_interp(x, None, sizes, None, "NCHW", -1, -1, -1).tolist() == [[[[0, 0.5, 1, 1.5, 2]]]]


def test_resizing_bytes_keeps_flat_areas():
    resized = F.interpolate(paddle.full([1, 1, 3, 3], 255, "uint8"), [7, 11], mode="bilinear").numpy()
    assert resized.dtype == np.uint8
    assert (resized == 255).all()


def test_channels_last_is_honoured_where_paddle_overlooks_it():
    x = tensor(2, 4, 6, 3) ** 2
    for function in (
        F.instance_norm,
        lambda x, **options: F.interpolate(x, [2, 4], mode="area", **options),
        lambda x, **options: F.interpolate(x, scale_factor=1.5, recompute_scale_factor=True, **options),
    ):
        expected = function(x.transpose([0, 3, 1, 2])).transpose([0, 2, 3, 1])
        np.testing.assert_allclose(function(x, data_format="NHWC").numpy(), expected.numpy(), atol=1e-5)


def test_instance_norm_refuses_running_moments():
    with pytest.raises(NotImplementedError, match="running moments"):
        F.instance_norm(tensor(1, 2, 3), use_input_stats=False)


def test_group_norm_without_a_weight_ignores_a_shift():
    np.testing.assert_allclose(gradient(lambda x: F.group_norm(x, 2), tensor(1, 4, 3)), 0, atol=1e-6)


def test_a_window_of_zeros_gets_no_gradient_from_lp_pooling():
    slopes = gradient(lambda x: F.lp_pool1d(x, 2, 2), paddle.to_tensor([[[0.0, 0, 3, 4]]]))
    np.testing.assert_allclose(slopes, [[[0, 0, 0.6, 0.8]]], rtol=1e-6)


def test_masks_with_same_padding_and_with_a_window_of_padding_alone():
    assert F.max_pool1d(tensor(1, 1, 5), 2, 2, "SAME", True)[1].tolist() == [[[1, 3, 4]]]
    assert F.max_pool1d(tensor(1, 1, 5), 2, 2, 1, True, True)[1].tolist() == [[[0, 2, 4, -1]]]


@pytest.mark.parametrize("index", [-1, 4])
def test_unpooling_refuses_an_index_outside_the_output(index):
    with pytest.raises(ValueError, match=f"index {index} is out of range"):
        F.max_unpool1d(tensor(1, 1, 2), paddle.to_tensor([[[0, index]]]), 2)


def test_fractional_pooling_draws_windows_that_its_gradient_shares():
    paddle.seed(0)
    x, seen = tensor(1, 1, 1, 23), set()
    x.stop_gradient = False
    for _ in range(12):
        maxima, mask = F.fractional_max_pool2d(x, [1, 9], return_mask=True)
        ends = mask.numpy().ravel()
        assert set(np.diff(ends, prepend=-1)) <= {2, 3, 4}
        assert np.flatnonzero(paddle.grad(maxima.sum(), x)[0].numpy()).tolist() == ends.tolist()
        seen.add(tuple(ends))
    assert len(seen) > 1


def test_a_grid_far_outside_or_not_a_number_reads_no_memory():
    grid = paddle.to_tensor([[[[1e30, 0], [0, -1e30], [np.nan, 0], [0, 0]]]], "float32")
    np.testing.assert_array_equal(F.grid_sample(tensor(1, 1, 3, 3), grid).numpy().ravel(), [0, 0, np.nan, 4])


def test_an_affine_grid_of_height_one_runs_through_the_middle():
    grid = F.affine_grid(paddle.to_tensor([[[1.0, 0, 0], [0, 1, 0]]]), [1, 1, 1, 2])
    assert grid.tolist() == [[[[-1, 0], [1, 0]]]]


def test_padding_with_a_tensor(evaluate):
    padded = F.pad(tensor(1, 1, 2), paddle.to_tensor([1, 2]), value=paddle.to_tensor(7.0))
    assert evaluate(padded)[0].tolist() == [[[7, 0, 1, 7, 7]]]


def test_converted_batch_norms_keep_their_parameters_and_results():
    model = nn.Sequential(nn.Sequential(nn.BatchNorm2D(2, momentum=0.5)), nn.BatchNorm2D(2, bias_attr=False))
    x, first = tensor(2, 2, 1, 3), model[0][0]
    expected = model(x).numpy()
    converted = nn.SyncBatchNorm.convert_sync_batchnorm(model)
    assert type(converted[0][0]) is type(converted[1]) is nn.SyncBatchNorm
    assert converted[0][0].weight is first.weight
    assert converted[1].bias.stop_gradient
    np.testing.assert_allclose(converted(x).numpy(), expected, atol=1e-6)
    np.testing.assert_allclose(first._mean.numpy(), [4 * 0.75, 7 * 0.75])


def test_a_shared_batch_norm_is_converted_once_in_all_its_places():
    norm = paddle.nn.BatchNorm2D(2)
    network = paddle.nn.Sequential(norm, norm, paddle.nn.Sequential(norm))
    first, second, (third,) = paddle.nn.SyncBatchNorm.convert_sync_batchnorm(network)
    assert isinstance(first, paddle.nn.SyncBatchNorm) and first is second is third
