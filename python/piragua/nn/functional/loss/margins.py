"""Losses that are zero once a margin is kept."""

from collections.abc import Callable

from piragua import _C_ops, _core, tensor
from piragua._typing import Tensor
from piragua.nn.functional.distance import pairwise_distance
from piragua.nn.functional.loss._shared import reduce_losses, require_one_shape
from piragua.tensor._arguments import shapes_agree

__all__ = [
    "cosine_embedding_loss",
    "hinge_embedding_loss",
    "margin_ranking_loss",
    "multi_label_margin_loss",
    "multi_margin_loss",
    "triplet_margin_loss",
    "triplet_margin_with_distance_loss",
]


def _by_sign(label: Tensor, if_one: Tensor, if_minus_one: Tensor) -> Tensor:
    return tensor.where(label == 1, if_one, tensor.where(label == -1, if_minus_one, tensor.zeros_like(if_one)))


def margin_ranking_loss(
    input: Tensor, other: Tensor, label: Tensor, margin: float = 0.0, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """max(0, margin - label * (input - other)), for labels of 1 and -1."""
    return reduce_losses(_C_ops.relu((other - input) * label + margin), reduction)


def hinge_embedding_loss(
    input: Tensor, label: Tensor, margin: float = 1.0, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """The input where the label is 1, and max(0, margin - input) where it is -1."""
    return reduce_losses(_by_sign(label, input, _C_ops.relu(margin - input)), reduction)


def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, label: Tensor, margin: float = 0, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """1 - cosine for pairs of rows whose label is 1, and max(0, cosine - margin) for those with -1."""
    require_one_shape("cosine_embedding_loss", input1, input2)
    if input1.ndim > 2 or label.ndim != 1:
        raise ValueError(f"cosine_embedding_loss takes [N, F] or [F] with [N], not {input1.shape} with {label.shape}")
    squares = (tensor.sum(input1 * input1, -1) + 1e-11) * (tensor.sum(input2 * input2, -1) + 1e-11)
    cosines = tensor.sum(input1 * input2, -1) / tensor.sqrt(squares)
    return reduce_losses(_by_sign(label, 1 - cosines, _C_ops.relu(cosines - margin)), reduction)


def triplet_margin_with_distance_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """max(0, d(input, positive) - d(input, negative) + margin). With `swap`, d(positive, negative) counts if less."""
    if margin < 0:
        raise ValueError(f"the margin of a triplet loss must not be negative, but it is {margin}")
    require_one_shape("a triplet loss", input, positive, negative)
    distance = pairwise_distance if distance_function is None else distance_function
    near, far = distance(input, positive), distance(input, negative)
    if swap:
        far = tensor.minimum(far, distance(positive, negative))
    if isinstance(near, _core.Tensor) and tensor.any((near < 0) | (far < 0)):
        raise ValueError("the distance function of a triplet loss gave a negative distance")
    return reduce_losses(_C_ops.relu(near - far + margin), reduction)


def triplet_margin_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    epsilon: float = 1e-6,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """`triplet_margin_with_distance_loss` with the p-norm."""
    return triplet_margin_with_distance_loss(
        input, positive, negative, lambda x, y: pairwise_distance(x, y, p, epsilon), margin, swap, reduction
    )


def multi_margin_loss(
    input: Tensor,
    label: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """max(0, margin - the label's score + another score) ** p, summed and divided by the number of classes."""
    if input.ndim != 2 or not shapes_agree(input.shape[:1], label.shape[:1]):
        raise ValueError(f"multi_margin_loss takes [N, C] with N labels, not {input.shape} with {label.shape}")
    if weight is not None and not shapes_agree(weight.shape[:1], input.shape[1:]):
        raise ValueError(f"multi_margin_loss: weights of shape {weight.shape} do not suit {input.shape[1]} classes")
    label = tensor.flatten(label)
    is_label = _C_ops.one_hot(label, tensor.shape(input)[1]) > 0
    shortfalls = _C_ops.relu(input - tensor.take_along_axis(input, label[:, None], 1) + margin) ** p
    losses = tensor.mean(tensor.where(is_label, tensor.zeros_like(input), shortfalls), 1)
    weights = None if weight is None else tensor.index_select(tensor.flatten(weight), label)
    return reduce_losses(losses, reduction, weights)


def multi_label_margin_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """max(0, 1 - a label's score + a wrong class's score), summed and divided by the number of classes.

    Each row of `label` lists classes up to its first -1.
    """
    if input.ndim != 2 or label.ndim != 2 or not shapes_agree(input.shape[:1], label.shape[:1]):
        raise ValueError(f"multi_label_margin_loss takes matrices with N rows, not {input.shape} and {label.shape}")
    places = tensor.nonzero(tensor.cumsum((label == -1).astype("int64"), 1) == 0)
    # From here on there is one row for each listed class.
    samples, classes = places[:, 0], tensor.gather_nd(label, places)
    marks = _C_ops.one_hot(classes, tensor.shape(input)[1])
    is_wrong = (
        tensor.index_select(tensor.index_add(tensor.zeros_like(input, marks.dtype), samples, 0, marks), samples) == 0
    )
    scores = tensor.index_select(input, samples)
    shortfalls = _C_ops.relu(scores - tensor.take_along_axis(scores, classes[:, None], 1, broadcast=False) + 1)
    counted = tensor.where(is_wrong, shortfalls, tensor.zeros_like(scores))
    return reduce_losses(tensor.mean(tensor.index_add(tensor.zeros_like(input), samples, 0, counted), 1), reduction)
