"""Functions and layers on sequences, images and volumes. A call is (function, input shapes, keywords)."""

import numpy as np

from parity.harness import case, error_of, evaluate, normal

SEQUENCES, IMAGES, VOLUMES = (2, 4, 9), (2, 4, 7, 6), (2, 4, 3, 5, 4)
LAST = {"data_format": "NHWC"}

CALLS = {
    "conv1d": ("conv1d", [SEQUENCES, (6, 2, 3), (6,)], {"stride": 2, "padding": [2, 1], "groups": 2}),
    "conv1d_last": (
        "conv1d",
        [(2, 9, 4), (6, 4, 3)],
        {"padding": [[0, 0], [1, 2], [0, 0]], "dilation": 2, "data_format": "NLC"},
    ),
    "conv3d": ("conv3d", [VOLUMES, (4, 1, 2, 3, 2)], {"padding": "SAME", "stride": [1, 2, 3], "groups": 4}),
    "conv1d_transpose": (
        "conv1d_transpose",
        [SEQUENCES, (4, 3, 4), (3,)],
        {"stride": 3, "padding": 2, "output_size": 26},
    ),
    "conv2d_transpose_tiled": ("conv2d_transpose", [IMAGES, (4, 3, 2, 2), (3,)], {"stride": 2}),
    "conv2d_transpose_same": ("conv2d_transpose", [IMAGES, (6, 2, 3, 4)], {"stride": 2, "padding": "SAME"} | LAST),
    "conv2d_transpose_cropped": ("conv2d_transpose", [IMAGES, (4, 3, 2, 3)], {"padding": [2, 1, 0, 3]}),
    "conv3d_transpose": (
        "conv3d_transpose",
        [VOLUMES, (4, 2, 2, 1, 3)],
        {"stride": 2, "output_padding": [1, 0, 1], "groups": 2},
    ),
    "max_pool1d": ("max_pool1d", [SEQUENCES], {"kernel_size": 3, "stride": 2, "padding": [1, 0]}),
    "max_pool3d": ("max_pool3d", [VOLUMES], {"kernel_size": 2, "ceil_mode": True, "data_format": "NDHWC"}),
    "avg_pool1d": ("avg_pool1d", [SEQUENCES], {"kernel_size": 3, "padding": 1, "exclusive": False}),
    "avg_pool3d": ("avg_pool3d", [VOLUMES], {"kernel_size": 3, "stride": 2, "padding": "SAME"}),
    "lp_pool1d": (
        "lp_pool1d",
        [SEQUENCES],
        {"norm_type": 2, "kernel_size": 3, "ceil_mode": True, "data_format": "NLC"},
    ),
    "adaptive_avg_pool3d": ("adaptive_avg_pool3d", [VOLUMES], {"output_size": [2, None, 3]}),
    "adaptive_max_pool1d": ("adaptive_max_pool1d", [SEQUENCES], {"output_size": 4}),
    "fractional": ("fractional_max_pool2d", [(1, 2, 17, 23)], {"output_size": [5, 9], "random_u": 0.7}),
    "fractional_kernel": (
        "fractional_max_pool2d",
        [(1, 2, 17, 23)],
        {"output_size": 6, "kernel_size": 3, "random_u": 0.4},
    ),
    "instance_norm": ("instance_norm", [VOLUMES], {"eps": 0.01}),
    "local_response_norm": ("local_response_norm", [IMAGES], {"size": 4, "alpha": 0.5} | LAST),
    "normalize": ("normalize", [SEQUENCES], {"p": 3, "axis": -1}),
    "nearest_by_factor": ("interpolate", [IMAGES], {"scale_factor": [2, 1.3]}),
    "nearest_volume": ("interpolate", [VOLUMES], {"size": [3, 7, 2], "data_format": "NDHWC"}),
    "factor_that_changes_no_size": ("interpolate", [IMAGES], {"scale_factor": 1.1}),
    "linear": ("interpolate", [SEQUENCES], {"size": [13], "mode": "linear"}),
    "bilinear": ("interpolate", [IMAGES], {"scale_factor": 2, "mode": "bilinear"}),
    "bilinear_first_aligned": ("interpolate", [IMAGES], {"size": [4, 11], "mode": "bilinear", "align_mode": 1}),
    "bilinear_to_one": ("interpolate", [IMAGES], {"size": [1, 4], "mode": "bilinear"}),
    "bilinear_recomputed": (
        "interpolate",
        [IMAGES],
        {"scale_factor": 1.3, "mode": "bilinear", "recompute_scale_factor": True},
    ),
    "bicubic_corners": ("interpolate", [IMAGES], {"size": [9, 4], "mode": "bicubic", "align_corners": True}),
    "trilinear": ("upsample", [VOLUMES], {"scale_factor": [1, 1.5, 2], "mode": "trilinear"}),
    "area": ("interpolate", [IMAGES], {"size": [3, 4], "mode": "area"}),
    "antialias": ("interpolate", [(1, 2, 19, 6)], {"size": [4, 8], "mode": "bilinear", "antialias": True}),
    "grid_sample": ("grid_sample", [IMAGES, (2, 3, 5, 2)], {}),
    "grid_sample_border": (
        "grid_sample",
        [VOLUMES, (2, 2, 3, 5, 3)],
        {"padding_mode": "border", "align_corners": False},
    ),
    "grid_sample_nearest": ("grid_sample", [IMAGES, (2, 3, 5, 2)], {"mode": "nearest"}),
    "grid_sample_reflection": ("grid_sample", [IMAGES, (2, 3, 5, 2)], {"padding_mode": "reflection"}),
    "affine_grid": ("affine_grid", [(2, 3, 4)], {"out_shape": [2, 1, 2, 3, 4]}),
    "pixel_shuffle": ("pixel_shuffle", [(2, 3, 2, 8)], {"upscale_factor": 2} | LAST),
    "channel_shuffle": ("channel_shuffle", [IMAGES], {"groups": 3} | LAST),
    "temporal_shift": ("temporal_shift", [IMAGES], {"seg_num": 2} | LAST),
    "unfold": ("unfold", [IMAGES], {"kernel_sizes": [3, 2], "paddings": [1, 0, 2, 1], "strides": 2}),
    "fold": ("fold", [(2, 12, 12)], {"output_sizes": [4, 5], "kernel_sizes": 2}),
    "pad_circular": ("pad", [IMAGES], {"pad": [1, 2, 3, 0], "mode": "circular"} | LAST),
    "pad_replicate": ("pad", [SEQUENCES], {"pad": [3, -1], "mode": "replicate"}),
    "pad_every_axis": ("pad", [SEQUENCES], {"pad": [1, 0, 0, 2, 1, 1], "value": 1.5}),
    "pad_last_axis": ("pad", [IMAGES], {"pad": [1, 2]}),
}
ALSO_STATIC = ["conv1d", "conv2d_transpose_tiled", "nearest_by_factor", "bilinear", "grid_sample"]


def run_call(paddle, call, dtype="float32"):
    name, shapes, options = call
    function = getattr(paddle.nn.functional, name)
    arrays = [normal(*shape, seed=seed, dtype=dtype) for seed, shape in enumerate(shapes)]
    return evaluate(paddle, lambda *tensors: function(*tensors, **options), *arrays)


@case("eager", variants=CALLS, rtol=1e-4, atol=2e-5)
def function(paddle, call):
    return run_call(paddle, call)


@case("static", variants={label: CALLS[label] for label in ALSO_STATIC}, rtol=1e-6)
def in_float64(paddle, call):
    return run_call(paddle, call, "float64")


@case(rtol=1e-4, atol=2e-5)
def group_norm_with_the_weight_before_epsilon(paddle):
    def normalise(x, weight, bias):
        return paddle.nn.functional.group_norm(x, 2, weight, bias, 0.1)

    return evaluate(paddle, normalise, normal(*IMAGES), normal(4, seed=1), normal(4, seed=2))


@case(rtol=1e-4, atol=2e-5)
def sizes_from_tensors(paddle):
    def resize(x):
        sizes = paddle.shape(x)[2:] + 2
        larger = paddle.nn.functional.interpolate(x, sizes, mode="bilinear")
        return paddle.nn.functional.interpolate(larger, [sizes[1], 5])

    return evaluate(paddle, resize, normal(*IMAGES), gradients=False)


@case("eager")
def nearest_picks_the_same_elements_where_rounding_decides(paddle):
    def picked(old, **options):
        x = paddle.to_tensor(np.arange(2 * old, dtype="float32").reshape(1, 1, 2, old))
        return paddle.nn.functional.interpolate(x, **options).numpy()

    return [picked(old, size=[3, new]) for old in range(2, 48) for new in (22, 41, 46, 47)] + [
        picked(100, scale_factor=[1, factor]) for factor in (0.29, 0.7, 1.15)
    ]


@case("eager", variants={"1d": (1, SEQUENCES), "3d": (3, VOLUMES)})
def masks_and_unpooling(paddle, variant):
    rank, shape = variant
    F = paddle.nn.functional
    maxima, mask = getattr(F, f"max_pool{rank}d")(paddle.to_tensor(normal(*shape)), 2, return_mask=True)
    return mask.numpy(), getattr(F, f"max_unpool{rank}d")(maxima, mask, 2, output_size=list(shape)).numpy()


LAYERS = {
    "Conv1D": ([4, 2, 3], {"padding": 2, "padding_mode": "reflect"}, SEQUENCES),
    "Conv3D": ([4, 2, 2], {"bias": False, "groups": 2}, VOLUMES),
    "Conv1DTranspose": ([4, 2, 3, 2, 1, 1, 2], {}, SEQUENCES),
    "Conv2DTranspose": ([4, 3, 2], {"stride": 2}, IMAGES),
    "Conv3DTranspose": ([4, 2, 2, 1, 0, 0, 2], {}, VOLUMES),
    "AvgPool1D": ([3, 2, 1, False], {}, SEQUENCES),
    "MaxPool3D": ([2], {}, VOLUMES),
    "LPPool2D": ([2, 2, None, True], {}, IMAGES),
    "AdaptiveMaxPool2D": ([3], {}, IMAGES),
    "FractionalMaxPool3D": ([2], {"random_u": 0.5}, VOLUMES),
    "BatchNorm": ([4], {"act": "relu", "moving_mean_name": "kept_mean"}, IMAGES),
    "BatchNorm3D": ([4], {"use_global_stats": True}, VOLUMES),
    "InstanceNorm1D": ([4], {}, SEQUENCES),
    "GroupNorm": ([2, 4], {"eps": 0.1, "bias_attr": False}, IMAGES),
    "LocalResponseNorm": ([3], {}, SEQUENCES),
    "SpectralNorm": ([IMAGES], {"dim": 1, "power_iters": 2}, IMAGES),
    "Upsample": ([], {"scale_factor": 2, "mode": "BILINEAR", "data_format": "NCHW"}, IMAGES),
    "UpsamplingBilinear2D": ([5], {}, IMAGES),
    "ReflectionPad2D": ([2], {}, IMAGES),
    "ConstantPad3D": ([[1, 0, 0, 2, 1, 1], 3.0], {}, VOLUMES),
    "PixelUnshuffle": ([2], {"data_format": "NHWC"}, (1, 4, 6, 3)),
    "Unfold": ([2, 2, 1], {}, IMAGES),
    "Fold": ([], {"output_size": [4, 5], "kernel_size": 2}, (2, 12, 12)),
}


@case("eager", variants={name: name for name in LAYERS}, rtol=1e-4, atol=2e-5)
def layer(paddle, name):
    arguments, options, shape = LAYERS[name]
    with paddle.utils.unique_name.guard():
        built = getattr(paddle.nn, name)(*arguments, **options)
    described = {key: (each.name, list(each.shape), each.stop_gradient) for key, each in built.state_dict().items()}
    text = repr(built)
    for seed, each in enumerate(built.parameters()):
        each.set_value(np.abs(normal(*each.shape, seed=seed)))
    result = built(paddle.to_tensor(normal(*shape))).numpy()
    return text, described, result, [each.numpy() for each in built.parameters()]


REFUSED = {
    "sequence_of_wrong_rank": ("conv1d", [IMAGES, (2, 4, 3)], {}),
    "format_of_wrong_rank": ("conv3d", [VOLUMES, (2, 4, 1, 1, 1)], LAST),
    "transposed_channels": ("conv2d_transpose", [IMAGES, (3, 4, 1, 1)], {}),
    "output_size_too_large": ("conv2d_transpose", [IMAGES, (4, 1, 1, 1)], {"stride": 2, "output_size": [15, 11]}),
    "output_padding_too_large": ("conv2d_transpose", [IMAGES, (4, 1, 1, 1)], {"output_padding": 1}),
    "output_size_and_padding": ("conv1d_transpose", [SEQUENCES, (4, 1, 1)], {"output_padding": 1, "output_size": 9}),
    "mask_with_channels_last": (
        "max_pool3d",
        [VOLUMES],
        {"kernel_size": 2, "return_mask": True, "data_format": "NDHWC"},
    ),
    "zero_norm": ("lp_pool2d", [IMAGES], {"norm_type": 0, "kernel_size": 2}),
    "random_u": ("fractional_max_pool2d", [IMAGES], {"output_size": 2, "random_u": 1.0}),
    "uneven_groups": ("group_norm", [IMAGES], {"num_groups": 3}),
    "no_size": ("interpolate", [IMAGES], {}),
    "zero_size": ("interpolate", [IMAGES], {"size": [0, 2]}),
    "one_size": ("interpolate", [IMAGES], {"size": 3}),
    "vanishing_scale": ("interpolate", [IMAGES], {"scale_factor": 0.1}),
    "mode_of_wrong_rank": ("interpolate", [SEQUENCES], {"size": [3], "mode": "bicubic"}),
    "align_mode": ("interpolate", [IMAGES], {"size": [3, 3], "align_mode": 2}),
    "grid_batch": ("grid_sample", [IMAGES, (3, 1, 1, 2)], {}),
    "grid_mode": ("grid_sample", [IMAGES, (2, 1, 1, 2)], {"mode": "bicubic"}),
    "shuffle_remainder": ("pixel_shuffle", [IMAGES], {"upscale_factor": 3}),
    "shuffle_by_a_float": ("channel_shuffle", [IMAGES], {"groups": 2.0}),
    "fold_blocks": ("fold", [(2, 12, 11)], {"output_sizes": [4, 5], "kernel_sizes": 2}),
    "reflection_too_wide": ("pad", [SEQUENCES], {"pad": [9, 0], "mode": "reflect"}),
}


@case("eager", variants=REFUSED)
def refusal(paddle, call):
    name, shapes, options = call
    tensors = [paddle.to_tensor(normal(*shape)) for shape in shapes]
    return error_of(lambda: getattr(paddle.nn.functional, name)(*tensors, **options))
