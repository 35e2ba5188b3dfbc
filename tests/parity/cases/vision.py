"""Transforms, models and the ops of detectors. Paddle transforms arrays with OpenCV, which its environment lacks."""

import math
import random

import numpy as np
from PIL import Image

from parity.harness import case, evaluate, normal

PIXELS = np.random.default_rng(0).integers(0, 256, (13, 18, 3), np.uint8)
CORNERS = [[0, 0], [17, 0], [17, 12], [0, 12]], [[2, 1], [15, 3], [16, 11], [1, 9]]

# A call is (transform, its arguments...). A function gets the image first.
CALLS = [
    ("Resize", 7),
    ("Resize", (20, 9), "bicubic"),
    ("CenterCrop", (4, 7)),
    ("Pad", (1, 2, 3, 0)),
    ("Pad", (2, 1), 0, "reflect"),
    ("Pad", 2, 0, "edge"),
    ("RandomCrop", (20, 9), 1, True),
    ("RandomResizedCrop", 6),
    ("RandomResizedCrop", 6, (0.9, 1), (3, 4)),
    ("RandomHorizontalFlip",),
    ("RandomVerticalFlip",),
    ("ColorJitter", 0.4, 0.4, 0.4, 0.3),
    ("Grayscale", 3),
    ("Grayscale",),
    ("RandomRotation", 50, "bilinear"),
    ("rotate", 33, "nearest", True, None, (1, 0, 1)),
    ("rotate", -70, "bilinear", False, (3, 4)),
    ("RandomAffine", 30, (0.2, 0.3), (0.7, 1.2), (-10, 10, 5, 20), "bilinear"),
    ("RandomPerspective", 0.7, 0.6, "bilinear"),
    ("perspective", *CORNERS, "bilinear"),
    ("RandomErasing", 0.8, (0.1, 0.3), (0.5, 2), (1, 0, 1)),
    ("Normalize", [1, 2, 3], [4, 5, 6], "HWC", True),
    ("Transpose",),
    ("ToTensor",),
    ("ToTensor", "HWC"),
]


def transformed(paddle, image, calls):
    random.seed(1)
    np.random.seed(1)
    results = {}
    for name, *arguments in calls:
        found = getattr(paddle.vision.transforms, name)
        twice = [found(*arguments)(image) if name[0].isupper() else found(image, *arguments) for _ in range(2)]
        results[f"{name}{arguments}"] = [np.array(result) for result in twice]
    return results


@case("eager")
def pil_transforms(paddle):
    return transformed(paddle, Image.fromarray(PIXELS), CALLS)


@case("eager", atol=2e-5)
def tensor_transforms(paddle):
    calls = [call for call in CALLS if call[0] != "Normalize"] + [("Normalize", [0.1, 0.2, 0.3], 0.5)]
    return transformed(paddle, paddle.vision.transforms.to_tensor(PIXELS), calls)


@case("eager")
def array_transforms(paddle):
    kinds = ("CenterCrop", "RandomErasing", "Normalize", "Transpose", "ToTensor")
    return transformed(paddle, PIXELS, [call for call in CALLS if call[0] in kinds])


def built(paddle, name, **options):
    with paddle.utils.unique_name.guard():
        return getattr(paddle.vision.models, name)(**options)


LAYOUTS = {
    "resnet34": {},
    "resnext50_32x4d": {"num_classes": 0},
    "wide_resnet50_2": {"with_pool": False, "num_classes": 3},
    "mobilenet_v3_large": {"scale": 0.35},
}


@case("eager", variants={name: name for name in LAYOUTS})
def model_layout(paddle, name):
    with paddle.LazyGuard():
        model = built(paddle, name, **LAYOUTS[name])
    return [(key, value.name, list(value.shape)) for key, value in model.state_dict().items()]


MODELS = {
    "lenet": ("LeNet", {}, (2, 1, 28, 28)),
    "resnet": ("resnet18", {"num_classes": 5}, (1, 3, 33, 33)),
    "mobilenet_v1": ("mobilenet_v1", {"scale": 0.25, "num_classes": 5}, (1, 3, 33, 33)),
    "mobilenet_v2": ("mobilenet_v2", {"scale": 0.25, "num_classes": 0, "with_pool": False}, (1, 3, 33, 33)),
    "mobilenet_v3": ("mobilenet_v3_small", {"scale": 0.5, "num_classes": 5}, (1, 3, 33, 33)),
}


@case("eager", variants=MODELS, rtol=1e-4, atol=1e-4)
def model_output(paddle, variant):
    name, options, shape = variant
    model = built(paddle, name, **options)
    model.eval()
    noise = normal(9973)
    for seed, (key, value) in enumerate(model.state_dict().items()):
        spread = 0.1 if value.ndim == 1 else math.prod(value.shape[1:]) ** -0.5
        is_scale = value.ndim == 1 and key.endswith(("weight", "variance"))
        value.set_value(np.resize(np.roll(noise, seed * 37), value.shape) * np.float32(spread) + is_scale)
    return [(key, value.name) for key, value in model.state_dict().items()], model(
        paddle.to_tensor(normal(*shape))
    ).numpy()


@case("eager", rtol=1e-4, atol=1e-4)
def bottleneck(paddle):
    block = paddle.vision.models.resnet.BottleneckBlock(16, 4, groups=2, base_width=32, dilation=2)
    for seed, parameter in enumerate(block.parameters()):
        parameter.set_value(normal(*parameter.shape, seed=seed))
    return block(paddle.to_tensor(normal(2, 16, 5, 5))).numpy()


def random_boxes(count, spread):
    rng = np.random.default_rng(2)
    corners = rng.uniform(-2, spread, (count, 2))
    return np.hstack([corners, corners + rng.uniform(0.3, 9, (count, 2))]).astype("float32")


@case("eager")
def nms(paddle):
    boxes, scores = paddle.to_tensor(random_boxes(60, 6)), paddle.to_tensor(normal(60))
    categories = paddle.to_tensor(np.arange(60) % 4)
    calls = [(), (0.1, scores), (0.2, scores, categories, [0, 3, 2]), (0.5, scores, categories, [0, 1, 2, 3], 7)]
    return [paddle.vision.ops.nms(boxes, *arguments).numpy() for arguments in calls]


@case(variants={"adaptive": (0.7, -1, True), "fixed": (1.0, 3, False)}, atol=1e-5)
def roi_align(paddle, options):
    def pooled(x):
        boxes, counts = paddle.to_tensor(random_boxes(6, 9)), paddle.to_tensor([4, 2], "int32")
        return paddle.vision.ops.roi_align(x, boxes, counts, (3, 2), *options).reshape([6, 3, 3, 2])

    return evaluate(paddle, pooled, normal(2, 3, 8, 9))


@case("eager", variants={"moved": 1.5, "unmoved": 0}, atol=2e-5)
def deformable_convolution(paddle, spread):
    def convolved(x, offset, weight, bias, mask=None):
        return paddle.vision.ops.deform_conv2d(x, offset, weight, bias, (1, 2), 1, 1, 2, 3, mask)

    arrays = normal(2, 6, 5, 6), normal(2, 36, 5, 3) * np.float32(spread), normal(6, 2, 3, 3), normal(6)
    layer = paddle.vision.ops.DeformConv2D(6, 3, (3, 2), groups=3, bias_attr=False)
    shapes = {key: list(value.shape) for key, value in layer.state_dict().items()}
    return evaluate(paddle, convolved, *arrays, *([normal(2, 18, 5, 3, seed=1)] if spread else [])), shapes
