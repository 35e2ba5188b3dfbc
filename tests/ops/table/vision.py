"""The ops of object detectors. Sampling is linear along each axis, so the references are matrices of weights."""

import numpy as np

from ops.table.common import NEEDS_AXES, indices, parameter
from piragua import concat
from piragua.testing import Input, OpCase, fixed
from piragua.vision import ops

BOXES = [[1, 0.5, 11, 8.5], [-6, -5, 3.5, 4], [4, 3, 4.5, 3.5], [5, 2, 25, 19]]
COUNTS = [1, 0, 3]


def tent(positions, extent):
    return np.maximum(1 - np.abs(positions[..., None] - np.arange(extent)), 0)


def bin_means(low, high, bins, extent, ratio, aligned):
    length = (high - low if aligned else max(high - low, 1)) / bins
    samples = ratio if ratio > 0 else int(np.ceil(length))
    positions = low - 0.5 * aligned + (np.arange(bins)[:, None] + (np.arange(samples) + 0.5) / samples) * length
    is_near = (positions >= -1) & (positions <= extent)
    return (tent(positions.clip(0, extent - 1), extent) * is_near[..., None]).mean(1)


def roi_align(name, ratio, aligned):
    def reference(x, boxes, counts):
        return np.array(
            [
                bin_means(top, bottom, 2, x.shape[2], ratio, aligned)
                @ image
                @ bin_means(left, right, 4, x.shape[3], ratio, aligned).T
                for image, (left, top, right, bottom) in zip(x.repeat(counts, 0), boxes / 2, strict=True)
            ]
        )

    return OpCase(
        name,
        lambda x, boxes, counts: ops.roi_align(x, boxes, counts, (2, 4), 0.5, ratio, aligned),
        reference,
        [Input((3, 2, 5, 7)), fixed(BOXES, None), fixed(COUNTS, "int32")],
        zero_d=NEEDS_AXES,
        empty=[(3, 0, 5, 7), (4, 4), (3,)],
    )


def suppressed(corners, scores, categories):
    kept = []
    boxes = np.hstack([corners, corners + 3])
    for at in np.argsort(-scores):
        rivals = boxes[[other for other in kept if categories[other] == categories[at]]]
        shared = (np.minimum(rivals[:, 2:], boxes[at, 2:]) - np.maximum(rivals[:, :2], boxes[at, :2])).clip(0).prod(1)
        if categories[at] != 1 and not np.any(shared / (18 - shared) > 0.3):
            kept.append(at)
    return np.array(kept, np.int64)


def deformed(x, offset, weight, mask):
    """Two groups and two deformable groups, strides (2, 1), padding (1, 0) and dilations (1, 2)."""
    offset, mask = offset.reshape(len(x), 2, 3, 2, 2, 3, 4), mask.reshape(len(x), 2, 3, 2, 3, 4)
    ys = offset[:, :, :, :, 0] + np.arange(3).reshape(3, 1, 1, 1) + 2 * np.arange(3)[:, None] - 1
    xs = offset[:, :, :, :, 1] + 2 * np.arange(2).reshape(2, 1, 1) + np.arange(4)
    images = x.reshape(len(x), 2, 2, 5, 6)
    patches = np.einsum("ngchw,ngijyxh,ngijyxw,ngijyx->ngcijyx", images, tent(ys, 5), tent(xs, 6), mask)
    return np.einsum("ngcijyx,gocij->ngoyx", patches, weight.reshape(2, 3, 2, 3, 2)).reshape(len(x), 6, 3, 4)


ROWS = [
    roi_align("roi_align", -1, True),
    roi_align("roi_align with two samples, unaligned", 2, False),
    OpCase(
        "nms",
        lambda corners, scores, categories: ops.nms(concat([corners, corners + 3], 1), 0.3, scores, categories, [0, 2]),
        suppressed,
        [Input((31, 2), multiple_of=0.25), Input((31,), distinct=True), indices((31,), 0, 3)],
        zero_d=NEEDS_AXES,
        order=0,
    ),
    OpCase(
        "deformable_conv",
        lambda x, offset, weight, mask: ops.deform_conv2d(x, offset, weight, None, (2, 1), (1, 0), (1, 2), 2, 2, mask),
        deformed,
        [Input((2, 4, 5, 6)), Input((2, 24, 3, 4), avoid=range(-2, 3)), parameter((6, 2, 3, 2)), Input((2, 12, 3, 4))],
        zero_d=NEEDS_AXES,
        empty=[(0, 4, 5, 6), (0, 24, 3, 4), (6, 2, 3, 2), (0, 12, 3, 4)],
        order=1,
        ulps=16,
    ),
]
