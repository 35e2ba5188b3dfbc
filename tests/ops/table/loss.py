import numpy as np

import piragua as paddle
from ops.references import log_softmax, sigmoid
from ops.table.common import MATRIX, NEEDS_AXES, OFF_GRID, ON_GRID, indices, parameter
from piragua import _C_ops
from piragua.nn import functional as F
from piragua.testing import Input, OpCase

SAMPLES, CLASSES = 19, 7
SCORES = Input((SAMPLES, CLASSES), domain=(-4, 4), known_axes=[1])
LABELS = indices((SAMPLES,), 0, CLASSES)
LABEL_COLUMN = Input((SAMPLES, 1), domain=(0, CLASSES - 1), dtype="int64", known_axes=[1])
SOFT_LABELS = Input(SCORES.shape, domain=(0, 0.3), known_axes=[1], differentiable=False)
CLASS_WEIGHTS = parameter((CLASSES,), domain=(0.5, 2), differentiable=False)
REDUCTIONS = {"mean": np.mean, "sum": np.sum, "none": np.asarray}


def picked(values, labels, axis=1):
    return np.take_along_axis(values, np.expand_dims(labels, axis), axis).squeeze(axis)


def hard_losses(x, labels, axis=1):
    return -picked(log_softmax(x, axis), labels, axis)


def weighted_mean(losses, weights):
    return (losses * weights).sum() / weights.sum()


def soft_losses(x, labels):
    return -(labels * log_softmax(x)).sum(1, keepdims=True)


def cross_entropy(title, reference, *inputs, **attributes):
    return OpCase(
        f"cross_entropy {title}",
        lambda *tensors: F.cross_entropy(*tensors, **attributes),
        reference,
        inputs,
        zero_d=NEEDS_AXES,
    )


def distance(name, measure, reduction, inputs):
    return OpCase(
        f"{name} {reduction}",
        lambda x, y: getattr(F, name)(x, y, reduction),
        lambda x, y: REDUCTIONS[reduction](measure(x - y)),
        inputs,
    )


def accuracy(k):
    def reference(x, labels):
        return (np.argsort(-x, 1)[:, :k] == labels).sum() / max(len(x), 1)

    return OpCase(
        f"accuracy k={k}",
        lambda x, labels: paddle.metric.accuracy(x, labels, k),
        reference,
        [Input(SCORES.shape, distinct=True), LABEL_COLUMN],
        zero_d=NEEDS_AXES,
        result_dtypes=["float32"],
        order=0,
    )


PROBABILITIES = Input(MATRIX.shape, domain=(0.2, 0.8))
TARGETS = Input(MATRIX.shape, domain=(0.1, 0.9), differentiable=False)


def binary_losses(p, labels, positive=1, epsilon=0):
    return -positive * labels * np.log(p + epsilon) - (1 - labels) * np.log(1 - p + epsilon)


def tree_losses(x, labels, weight, bias):
    """Five classes are the nodes 5 to 9 of a heap, at most three steps from its root."""
    losses = np.zeros((len(x), 1))
    for sample, node in enumerate(labels + 5):
        for _ in range(3):
            logit = x[sample] @ weight[node // 2 - 1] + bias[node // 2 - 1] if node > 1 else 0
            losses[sample] += binary_losses(sigmoid(logit), node % 2)
            node //= 2
    return losses


ROWS = [
    cross_entropy("mean", lambda x, y: hard_losses(x, y).mean(), SCORES, LABELS),
    cross_entropy("sum", lambda x, y: hard_losses(x, y[:, 0]).sum(), SCORES, LABEL_COLUMN, reduction="sum"),
    cross_entropy("none", hard_losses, Input((3, 67)), indices((3,), 0, 67, "int32"), reduction="none"),
    cross_entropy(
        "along a middle axis",
        hard_losses,
        Input((3, CLASSES, 5)),
        indices((3, 5), 0, CLASSES),
        reduction="none",
        axis=1,
    ),
    cross_entropy(
        "ignoring a class", lambda x, y: weighted_mean(hard_losses(x, y), y != 2), SCORES, LABELS, ignore_index=2
    ),
    cross_entropy("weighted", lambda x, y, w: weighted_mean(hard_losses(x, y), w[y]), SCORES, LABELS, CLASS_WEIGHTS),
    cross_entropy("of soft labels", lambda x, y: soft_losses(x, y).mean(), SCORES, SOFT_LABELS, soft_label=True),
    cross_entropy(
        "smoothed",
        lambda x, y: soft_losses(x, np.eye(CLASSES)[y] * 0.75 + 0.25 / CLASSES).mean(),
        SCORES,
        LABELS,
        label_smoothing=0.25,
    ),
    cross_entropy(
        "of probabilities",
        lambda x, y: -np.log(picked(x, y)).mean(),
        Input(SCORES.shape, domain=(0.3, 0.9)),
        LABELS,
        use_softmax=False,
    ),
    OpCase(
        "cross_entropy_with_softmax",
        lambda x, y: F.softmax_with_cross_entropy(x, y, return_softmax=True),
        lambda x, y: (hard_losses(x, y[:, 0])[:, None], np.exp(log_softmax(x))),
        [SCORES, LABEL_COLUMN],
        zero_d=NEEDS_AXES,
    ),
    OpCase(
        "cross_entropy_with_softmax of soft labels",
        lambda x, y: F.softmax_with_cross_entropy(x, y, soft_label=True),
        soft_losses,
        [SCORES, SOFT_LABELS],
        zero_d=NEEDS_AXES,
    ),
    *(distance("mse_loss", np.square, reduction, [MATRIX, MATRIX]) for reduction in REDUCTIONS),
    *(distance("l1_loss", np.abs, reduction, [OFF_GRID, ON_GRID]) for reduction in REDUCTIONS),
    OpCase(
        "nll_loss",
        lambda x, y, w: F.nll_loss(x, y, w, ignore_index=2),
        lambda x, y, w: weighted_mean(-picked(x, y), w[y] * (y != 2)) if len(x) else np.float64(0),
        [Input(SCORES.shape, domain=(-4, -1), known_axes=[1]), LABELS, CLASS_WEIGHTS],
        zero_d=NEEDS_AXES,
    ),
    OpCase("bce_loss", _C_ops.bce_loss, binary_losses, [PROBABILITIES, TARGETS]),
    OpCase(
        "sigmoid_cross_entropy_with_logits",
        lambda x, y, w: _C_ops.sigmoid_cross_entropy_with_logits(x, y, w),
        lambda x, y, w: binary_losses(sigmoid(x), y, (w - 1) / y + 1),
        [MATRIX, TARGETS, Input(MATRIX.shape, domain=(1, 2), differentiable=False)],
    ),
    OpCase(
        "log_loss",
        lambda p, y: F.log_loss(p, y, 0.0625),
        lambda p, y: binary_losses(p, y, epsilon=0.0625),
        [PROBABILITIES, TARGETS],
    ),
    OpCase(
        "kldiv_loss",
        lambda x, y: F.kl_div(x, y, "none"),
        lambda x, y: y * (np.log(y) - x),
        [Input(MATRIX.shape, domain=(-6, -4)), TARGETS],
    ),
    OpCase(
        "huber_loss",
        lambda x, y: F.smooth_l1_loss(x, y, "none", 0.75),
        lambda x, y: np.where(abs(x - y) < 0.75, (x - y) ** 2 / 2, 0.75 * (abs(x - y) - 0.375)),
        [OFF_GRID, ON_GRID],
    ),
    OpCase(
        "hsigmoid_loss",
        lambda x, y, weight, bias: F.hsigmoid_loss(x, y, 5, weight, bias),
        tree_losses,
        [Input((7, 3), domain=(-1, 1)), indices((7,), 0, 5), parameter((4, 3), domain=(-1, 1)), parameter((4, 1))],
        zero_d=NEEDS_AXES,
        ulps=8,
    ),
    OpCase(
        "label_smooth",
        lambda y: F.label_smooth(y, epsilon=0.25),
        lambda y: y * 0.75 + 0.25 / 67,
        [PROBABILITIES],
        zero_d=NEEDS_AXES,
    ),
    accuracy(1),
    accuracy(3),
]
