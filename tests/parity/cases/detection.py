"""The ops of detectors that make and choose boxes."""

import numpy as np

from parity.harness import case, normal


def boxes(*shape, spread=12):
    rng = np.random.default_rng(3)
    corners = rng.uniform(0, spread, (*shape, 2))
    return np.concatenate([corners, corners + rng.uniform(0.3, spread, (*shape, 2))], -1).astype("float32")


def chances(*shape):
    return np.random.default_rng(4).random(shape, "float32")


def arrays(results):
    return [arrays(result) if isinstance(result, list) else result.numpy() for result in results]


@case("eager")
def multiclass_nms3(paddle):
    shared = [paddle.to_tensor(boxes(2, 40)), paddle.to_tensor(chances(2, 4, 40)), None]
    own = [paddle.to_tensor(boxes(30, 3)), paddle.to_tensor(chances(30, 3)), paddle.to_tensor([18, 0, 12], "int32")]
    calls = [
        (0.2, 20, 15, 0.4, True, 1.0, 0),
        (0.1, -1, -1, 0.8, False, 0.9, -1),
        (0.5, 3, 100, 0.1, False, 1.0, 2),
        (2.0, 10, 10, 0.5, True, 1.0, -1),
    ]
    return [arrays(paddle._C_ops.multiclass_nms3(*inputs, *call)) for inputs in (shared, own) for call in calls]


@case("eager")
def matrix_nms(paddle):
    inputs = paddle.to_tensor(boxes(2, 40)), paddle.to_tensor(chances(2, 4, 40))
    calls = [(0.2, 0.3, 20, 15), (0.1, 0.1, -1, -1, True, 1.5, -1, False)]
    return [arrays(paddle.vision.ops.matrix_nms(*inputs, *call, return_index=True)) for call in calls]


@case("eager", atol=2e-5)
def generate_proposals(paddle):
    extents = np.array([[20, 17], [14, 22]], "float32")
    given = [chances(2, 3, 4, 5), normal(2, 12, 4, 5), extents, boxes(4, 5, 3), chances(4, 5, 3, 4)]
    calls = [(40, 8, 0.5, 0.1, 1.0, False), (-1, -1, 0.8, 3, 0.9, True), (-1, 4, 0.0, 2, 1.0, False), (9, 4, 0.5, 99)]
    inputs = [paddle.to_tensor(array) for array in given]
    return [arrays(paddle.vision.ops.generate_proposals(*inputs, *call, return_rois_num=True)) for call in calls]


@case("eager", variants={"exclusive": False, "inclusive": True})
def distribute_fpn_proposals(paddle, pixel_offset):
    rois, counts = paddle.to_tensor(boxes(30, spread=40)), paddle.to_tensor([11, 19], "int32")
    return arrays(paddle.vision.ops.distribute_fpn_proposals(rois, 2, 6, 4, 24, pixel_offset, counts))


@case("eager")
def prior_box(paddle):
    inputs = paddle.to_tensor(normal(1, 2, 3, 4)), paddle.to_tensor(normal(1, 3, 20, 30))
    options = {"min_sizes": [4.0, 7.0], "max_sizes": [9.0, 12.0], "aspect_ratios": [2.0, 0.5, 3.0], "flip": True}
    calls = [
        {"min_sizes": [5.0]},
        options | {"clip": True},
        options | {"steps": [6.0, 5.0], "offset": 0.25, "min_max_aspect_ratios_order": True},
    ]
    return [arrays(paddle.vision.ops.prior_box(*inputs, **call)) for call in calls]


@case("eager", variants={"plain": (14, {}), "aware": (16, {"iou_aware": True, "clip_bbox": False})}, atol=2e-5)
def yolo_box(paddle, variant):
    channels, options = variant
    x, extents = paddle.to_tensor(normal(2, channels, 3, 4)), paddle.to_tensor([[30, 50], [41, 27]], "int32")
    return arrays(paddle.vision.ops.yolo_box(x, extents, [3, 4, 7, 5], 2, 0.4, 8, scale_x_y=1.2, **options))


@case("eager", atol=2e-5)
def box_coder(paddle):
    coder, priors = paddle.vision.ops.box_coder, paddle.to_tensor(boxes(5))
    variances, moves = paddle.to_tensor(chances(5, 4) + 0.5), paddle.to_tensor(normal(5, 5, 4))
    return arrays(
        [
            coder(priors, variances, paddle.to_tensor(boxes(3, spread=9)), box_normalized=False),
            coder(priors, variances, moves, "decode_center_size", False),
            coder(priors, [0.1, 0.2, 0.3, 0.4], moves, "decode_center_size", axis=1),
        ]
    )
