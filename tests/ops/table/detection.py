"""The ops of detectors that make and choose boxes. Inputs lie on grids, so that no dtype decides a tie differently."""

import numpy as np

from ops.table.common import NEEDS_AXES
from piragua import _C_ops, concat
from piragua.testing import Input, OpCase, fixed
from piragua.vision import ops

WIDE = ("float32", "float64")
VARIANCES = [0.5, 0.25, 0.125, 0.25]


def boxes_at(corners, join=np.concatenate):
    return join([corners, corners + 3], -1)


def overlaps(boxes):
    low, high = np.maximum(boxes[:, None, :2], boxes[:, :2]), np.minimum(boxes[:, None, 2:], boxes[:, 2:])
    shared, areas = np.maximum(high - low, 0).prod(-1), (boxes[:, 2:] - boxes[:, :2]).prod(-1)
    return shared / (areas[:, None] + areas - shared)


def greedy(boxes, threshold):
    kept, table = [], overlaps(boxes)
    for at in range(len(boxes)):
        if (table[at, kept] <= threshold).all():
            kept.append(at)
    return kept


def detections(rescore, is_by_class):
    """Class 0 is the background. Nine boxes of a class are looked at, and seven of an image kept."""

    def reference(corners, scores):
        rows, counts = [], []
        for image, boxes in enumerate(boxes_at(corners)):
            found = []
            for label in (1, 2):
                own = scores[image, label]
                order = np.array([at for at in np.argsort(-own)[:9] if own[at] > 0.1], int)
                for at, score in rescore(boxes[order], own[order]):
                    found.append([label, score, *boxes[order[at]], image * len(boxes) + order[at]])
            best = sorted(found, key=lambda row: -row[1])[:7]
            rows += sorted(best, key=lambda row: row[0]) if is_by_class else best
            counts.append(len(best))
        table = np.reshape(rows, (-1, 7))
        return table[:, :6], table[:, 6:].astype(np.int32), np.array(counts, np.int32)

    return reference


def decayed(boxes, scores):
    table = np.triu(overlaps(boxes), 1)
    factors = np.exp(2 * (table.max(0, initial=0)[:, None] ** 2 - table**2)).min(0, initial=1)
    return [(at, score) for at, score in enumerate(scores * factors) if score > 0.2]


def decoded(priors, moves):
    sides = priors[..., 2:] - priors[..., :2]
    centres, halves = priors[..., :2] + sides * (0.5 + moves[..., :2]), sides * np.exp(moves[..., 2:]) / 2
    return np.concatenate([centres - halves, centres + halves], -1)


ANCHORS = np.array([[x, y, x + side, y + side] for y in (0, 3, 6) for x in (0, 3, 6, 9) for side in (4, 7)], float)


def proposals(scores, deltas, extents, anchors, variances):
    rows, counts = [], []
    for own, moves, (height, width) in zip(scores, deltas, extents, strict=False):
        own, moves = own.transpose(1, 2, 0).ravel(), moves.transpose(1, 2, 0).reshape(-1, 4)
        order = np.argsort(-own)[:15]
        boxes = decoded(anchors, moves * variances)[order].clip(0, [width, height] * 2)
        table = np.column_stack([boxes, own[order]])[(boxes[:, 2:] - boxes[:, :2] >= 2).all(1)]
        kept = table[greedy(table[:, :4], 0.3)][:6]
        rows += list(kept)
        counts.append(len(kept))
    table = np.reshape(rows, (-1, 5))
    return table[:, :4], table[:, 4:], np.array(counts, np.int32)


def by_level(sides, counts):
    boxes, images = np.hstack([0 * sides, sides]), np.repeat(np.arange(len(counts)), counts)
    levels = np.digitize(sides.prod(1), [16, 64])
    each = [np.bincount(images[levels == level], minlength=len(counts)).astype(np.int32) for level in range(3)]
    positions = np.argsort(np.argsort(levels, kind="stable")).astype(np.int32)
    return *(boxes[levels == level] for level in range(3)), *each, positions[:, None]


def distributed(sides, counts):
    boxes, positions, each = ops.distribute_fpn_proposals(concat([0 * sides, sides], 1), 2, 4, 3, 4, False, counts)
    return *boxes, *each, positions


def priors(x, image):
    sides = np.array([[2, 2], [4, 1], [1, 4], [4, 4]])
    boxes = np.zeros((*x.shape[2:], 4, 4))
    for row, column in np.ndindex(*x.shape[2:]):
        centre = (np.array([column, row]) + 0.5) / x.shape[:1:-1]
        reach = sides / 2 / image.shape[:1:-1]
        boxes[row, column] = np.hstack([centre - reach, centre + reach]).clip(0, 1)
    return boxes, np.broadcast_to(VARIANCES, boxes.shape)


def yolo(x, extents):
    boxes, scores = np.zeros((len(x), 2, 3, 5, 4)), np.zeros((len(x), 2, 3, 5, 2))
    for at in np.ndindex(*boxes.shape[:4]):
        image, anchor, row, column = at
        raw, extent = x[image, 7 * anchor : 7 * anchor + 7, row, column], extents[image, ::-1]
        squashed = 1 / (1 + np.exp(-raw))
        if squashed[4] >= 0.4:
            centre = ([column, row] + squashed[:2] * 1.5 - 0.25) / [5, 3] * extent
            reach = np.exp(raw[2:4]) * [[3, 4], [7, 5]][anchor] / [40, 24] * extent / 2
            boxes[at] = [*np.maximum(centre - reach, 0), *np.minimum(centre + reach, extent - 1)]
            scores[at] = squashed[4] * squashed[5:]
    return boxes.reshape(len(x), 30, 4), scores.reshape(len(x), 30, 2)


def encoded(corners, targets):
    moves = (targets[:, None] - corners) / 3
    return np.concatenate([moves, 0 * moves], -1) / VARIANCES


def row(name, function, reference, inputs, **options):
    return OpCase(name, function, reference, inputs, WIDE, zero_d=NEEDS_AXES, order=0, **options)


CORNERS = Input((4, 13, 2), multiple_of=0.25)
SCORES = Input((4, 3, 13), domain=(0, 1), distinct=True)

ROWS = [
    row(
        "multiclass_nms3",
        lambda corners, scores: _C_ops.multiclass_nms3(boxes_at(corners, concat), scores, None, 0.1, 9, 7, 0.3),
        detections(lambda boxes, scores: [(at, scores[at]) for at in greedy(boxes, 0.3)], True),
        [CORNERS, SCORES],
    ),
    row(
        "matrix_nms",
        lambda corners, scores: _C_ops.matrix_nms(boxes_at(corners, concat), scores, 0.1, 9, 7, 0.2, True),
        detections(decayed, False),
        [CORNERS, SCORES],
    ),
    row(
        "generate_proposals",
        lambda *inputs: ops.generate_proposals(*inputs, 15, 6, 0.3, 2, return_rois_num=True),
        proposals,
        [
            Input((5, 2, 3, 4), distinct=True),
            Input((5, 8, 3, 4)),
            Input((5, 2), domain=(9, 14), multiple_of=1),
            fixed(ANCHORS, None),
            fixed([VARIANCES] * len(ANCHORS), None),
        ],
    ),
    row(
        "distribute_fpn_proposals",
        distributed,
        by_level,
        [Input((19, 2), domain=(1, 12), multiple_of=1), fixed([7, 0, 12], "int32")],
        empty="the counts are fixed",
    ),
    row(
        "prior_box",
        lambda x, image: ops.prior_box(x, image, [2], [8], [4, 1], VARIANCES, flip=True, clip=True),
        priors,
        [Input((1, 2, 3, 5)), Input((1, 3, 9, 11))],
    ),
    row(
        "yolo_box",
        lambda x, extents: ops.yolo_box(x, extents, [3, 4, 7, 5], 2, 0.4, 8, scale_x_y=1.5),
        yolo,
        [Input((4, 14, 3, 5), multiple_of=0.125), Input((4, 2), domain=(20, 50), dtype="int32")],
    ),
    row(
        "box_coder encoding",
        lambda corners, targets: ops.box_coder(boxes_at(corners, concat), VARIANCES, boxes_at(targets, concat)),
        encoded,
        [Input((5, 2), multiple_of=0.25), Input((7, 2), multiple_of=0.25)],
    ),
    row(
        "box_coder decoding",
        lambda corners, variances, moves: ops.box_coder(
            boxes_at(corners, concat), variances, moves, "decode_center_size", axis=1
        ),
        lambda corners, variances, moves: decoded(boxes_at(corners)[:, None], moves * variances[:, None]),
        [Input((5, 2), multiple_of=0.25), Input((5, 4), domain=(0.1, 0.5)), Input((5, 3, 4))],
    ),
]
