"""Making, moving and choosing boxes. A box is (x1, y1, x2, y2)."""

import struct
from collections.abc import Sequence

from piragua import _C_ops
from piragua._typing import Tensor
from piragua.device.current import follows_operands
from piragua.framework.mode import in_dynamic_mode
from piragua.tensor import isin, to_tensor

__all__ = ["box_coder", "distribute_fpn_proposals", "generate_proposals", "matrix_nms", "nms", "prior_box", "yolo_box"]


@follows_operands
def nms(
    boxes: Tensor,
    iou_threshold: float = 0.3,
    scores: Tensor | None = None,
    category_idxs: Tensor | None = None,
    categories: Sequence[int] | None = None,
    top_k: int | None = None,
) -> Tensor:
    """The positions, best first, of the boxes that no better kept box of their category overlaps too much.

    Without `scores`, earlier boxes are better. Boxes whose category is not among `categories` are dropped.
    """
    if category_idxs is not None and categories is None:
        raise AssertionError("nms: category_idxs needs categories, the list of those to keep")
    if top_k is not None and top_k < 0:
        raise ValueError(f"nms: top_k must not be negative, but it is {top_k}")
    if scores is None:
        kept = _C_ops.nms(boxes, iou_threshold, category_idxs)
    else:
        for name, given in (("scores", scores), ("category_idxs", category_idxs)):
            if given is not None and (given.ndim != 1 or (in_dynamic_mode() and len(given) != len(boxes))):
                raise ValueError(f"nms: {name} of shape {given.shape} do not suit boxes of shape {boxes.shape}")
        order = scores.argsort(descending=True)
        kept = order[_C_ops.nms(boxes[order], iou_threshold, None if category_idxs is None else category_idxs[order])]
    if category_idxs is not None:
        kept = kept[isin(category_idxs[kept], to_tensor(categories, category_idxs.dtype))]
    return kept if top_k is None else kept[:top_k]


def matrix_nms(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    post_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
    return_index: bool = False,
    return_rois_num: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """Lowers the score of each box by its overlap with better ones of its class, instead of dropping it.

    Gives rows of (class, score, box), the number of rows of each image, and each row's position among all boxes.
    """
    limits = (score_threshold, nms_top_k, keep_top_k, post_threshold)
    rows, index, counts = _C_ops.matrix_nms(
        bboxes, scores, *limits, use_gaussian, gaussian_sigma, background_label, normalized
    )
    return rows, counts if return_rois_num else None, index if return_index else None


def _packed(numbers: float | Sequence[float]) -> bytes:
    listed = numbers if isinstance(numbers, Sequence) else [numbers]
    try:
        return struct.pack(f"{len(listed)}d", *listed)
    except struct.error:
        raise TypeError(f"sizes, ratios and variances of boxes must be real numbers, not {numbers!r}") from None


def prior_box(
    input: Tensor,
    image: Tensor,
    min_sizes: float | Sequence[float],
    max_sizes: float | Sequence[float] | None = None,
    aspect_ratios: float | Sequence[float] = (1.0,),
    variance: Sequence[float] = (0.1, 0.1, 0.2, 0.2),
    flip: bool = False,
    clip: bool = False,
    steps: Sequence[float] = (0.0, 0.0),
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """SSD's boxes around each cell of `input`, as fractions of `image`, and their variances: [H, W, boxes, 4] each."""
    if not isinstance(steps, Sequence) or len(steps) != 2:
        raise ValueError(f"prior_box: steps must be a step across and a step down, not {steps}")
    lists = map(_packed, (min_sizes, max_sizes or (), aspect_ratios, variance))
    boxes, variances = _C_ops.prior_box(input, image, *lists, flip, clip, *steps, offset, min_max_aspect_ratios_order)
    return boxes, variances


def box_coder(
    prior_box: Tensor,
    prior_box_var: Tensor | Sequence[float] | None,
    target_box: Tensor,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    name: str | None = None,
) -> Tensor:
    """Each target as a shift and a stretch of each prior box or, when decoding, the boxes that those give."""
    if isinstance(prior_box_var, list | tuple):
        if len(prior_box_var) != 4:
            raise AssertionError(f"box_coder: there must be four variances, not {len(prior_box_var)}")
        return _C_ops.box_coder(prior_box, None, target_box, code_type, box_normalized, axis, _packed(prior_box_var))
    return _C_ops.box_coder(prior_box, prior_box_var, target_box, code_type, box_normalized, axis)


def yolo_box(
    x: Tensor,
    img_size: Tensor,
    anchors: Sequence[int],
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> tuple[Tensor, Tensor]:
    """The boxes and class scores in the output of a YOLOv3 head. Both are zero below `conf_thresh`."""
    options = (clip_bbox, scale_x_y, iou_aware, iou_aware_factor)
    boxes, scores = _C_ops.yolo_box(x, img_size, anchors, class_num, conf_thresh, downsample_ratio, *options)
    return boxes, scores


def generate_proposals(
    scores: Tensor,
    bbox_deltas: Tensor,
    img_size: Tensor,
    anchors: Tensor,
    variances: Tensor,
    pre_nms_top_n: int = 6000,
    post_nms_top_n: int = 1000,
    nms_thresh: float = 0.5,
    min_size: float = 0.1,
    eta: float = 1.0,
    pixel_offset: bool = False,
    return_rois_num: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor | None]:
    """Moves the best anchors and suppresses overlaps. Gives the boxes, their scores and each image's count."""
    options = (pre_nms_top_n, post_nms_top_n, nms_thresh, min_size, eta, pixel_offset)
    boxes, kept_scores, counts = _C_ops.generate_proposals(scores, bbox_deltas, img_size, anchors, variances, *options)
    return boxes, kept_scores, counts if return_rois_num else None


def distribute_fpn_proposals(
    fpn_rois: Tensor,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool = False,
    rois_num: Tensor | None = None,
    name: str | None = None,
) -> tuple[list[Tensor], Tensor, list[Tensor]]:
    """Sorts boxes by size into the levels of a feature pyramid. One of side `refer_scale` goes to `refer_level`.

    Gives each level's boxes, the position of each box among them all, and each level's count for each image.
    """
    if rois_num is None:
        raise AssertionError("distribute_fpn_proposals needs rois_num, the number of boxes in each image")
    levels = (min_level, max_level, refer_level, refer_scale)
    boxes, counts, positions = _C_ops.distribute_fpn_proposals(fpn_rois, rois_num, *levels, pixel_offset)
    return boxes, positions, counts
