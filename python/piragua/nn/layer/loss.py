"""Losses as layers. Each passes its settings to the function of the same name."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from piragua import tensor
from piragua._keywords import aliases
from piragua.nn import functional as F
from piragua.nn.functional.loss._shared import check_reduction
from piragua.nn.layer.layers import Layer

__all__ = [
    "AdaptiveLogSoftmaxWithLoss",
    "BCELoss",
    "BCEWithLogitsLoss",
    "CTCLoss",
    "CosineEmbeddingLoss",
    "CrossEntropyLoss",
    "GaussianNLLLoss",
    "HSigmoidLoss",
    "HingeEmbeddingLoss",
    "KLDivLoss",
    "L1Loss",
    "MSELoss",
    "MarginRankingLoss",
    "MultiLabelMarginLoss",
    "MultiLabelSoftMarginLoss",
    "MultiMarginLoss",
    "NLLLoss",
    "PoissonNLLLoss",
    "RNNTLoss",
    "SmoothL1Loss",
    "SoftMarginLoss",
    "TripletMarginLoss",
    "TripletMarginWithDistanceLoss",
]


class _Loss(Layer):
    """Keeps each setting as an attribute."""

    def __init__(self, reduction: str, **settings: Any) -> None:
        super().__init__()
        check_reduction(reduction)
        self.reduction = reduction
        for setting, value in settings.items():
            setattr(self, setting, value)


class MSELoss(_Loss):
    """The squared difference."""

    def __init__(self, reduction: str = "mean") -> None:
        super().__init__(reduction)

    def forward(self, input: Any, label: Any) -> Any:
        return F.mse_loss(input, label, self.reduction)


class L1Loss(_Loss):
    """The absolute difference."""

    def __init__(self, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(reduction, name=name)

    def forward(self, input: Any, label: Any) -> Any:
        return F.l1_loss(input, label, self.reduction)


class SmoothL1Loss(_Loss):
    """Half the squared difference up to `delta`, and its tangent beyond."""

    def __init__(
        self, reduction: str = "mean", delta: float = 1.0, is_huber: bool = True, name: str | None = None
    ) -> None:
        super().__init__(reduction, delta=delta, is_huber=is_huber, name=name)

    @aliases(target="label")
    def forward(self, input: Any, label: Any) -> Any:
        return F.smooth_l1_loss(input, label, self.reduction, self.delta, self.is_huber)


class PoissonNLLLoss(_Loss):
    """Minus the log-likelihood of counts."""

    def __init__(
        self,
        log_input: bool = True,
        full: bool = False,
        epsilon: float = 1e-8,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__(reduction, log_input=log_input, full=full, epsilon=epsilon, name=name)

    def forward(self, input: Any, label: Any) -> Any:
        return F.poisson_nll_loss(input, label, self.log_input, self.full, self.epsilon, self.reduction)


class GaussianNLLLoss(_Loss):
    """Minus the log-likelihood of the labels under normal distributions."""

    def __init__(
        self, full: bool = False, epsilon: float = 1e-6, reduction: str = "mean", name: str | None = None
    ) -> None:
        super().__init__(reduction, full=full, epsilon=epsilon, name=name)

    def forward(self, input: Any, label: Any, variance: Any) -> Any:
        return F.gaussian_nll_loss(input, label, variance, self.full, self.epsilon, self.reduction)


class CrossEntropyLoss(_Loss):
    """The cross-entropy of logits against class indices or, with `soft_label`, against distributions."""

    def __init__(
        self,
        weight: Any = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        soft_label: bool = False,
        axis: int = -1,
        use_softmax: bool = True,
        label_smoothing: float = 0.0,
        name: str | None = None,
    ) -> None:
        super().__init__(
            reduction,
            weight=weight,
            ignore_index=ignore_index,
            soft_label=soft_label,
            axis=axis,
            use_softmax=use_softmax,
            label_smoothing=label_smoothing,
            name=name,
        )

    @aliases(target="label")
    def forward(self, input: Any, label: Any) -> Any:
        return F.cross_entropy(
            input,
            label,
            self.weight,
            self.ignore_index,
            self.reduction,
            self.soft_label,
            self.axis,
            self.use_softmax,
            self.label_smoothing,
        )


class NLLLoss(_Loss):
    """Minus the logarithm of the probability that the input gives to each label."""

    def __init__(
        self, weight: Any = None, ignore_index: int = -100, reduction: str = "mean", name: str | None = None
    ) -> None:
        super().__init__(reduction, weight=weight, ignore_index=ignore_index, name=name)

    def forward(self, input: Any, label: Any) -> Any:
        return F.nll_loss(input, label, self.weight, self.ignore_index, self.reduction)


class KLDivLoss(Layer):
    """The Kullback-Leibler divergence of the input, which holds logarithms, from the label."""

    def __init__(self, reduction: str = "mean", log_target: bool = False) -> None:
        super().__init__()
        self.reduction = reduction
        self.log_target = log_target

    def forward(self, input: Any, label: Any) -> Any:
        return F.kl_div(input, label, self.reduction, self.log_target)


class BCELoss(_Loss):
    """The binary cross-entropy of probabilities."""

    def __init__(self, weight: Any = None, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(reduction, weight=weight, name=name)

    def forward(self, input: Any, label: Any) -> Any:
        return F.binary_cross_entropy(input, label, self.weight, self.reduction)


class BCEWithLogitsLoss(_Loss):
    """The binary cross-entropy of logits."""

    def __init__(
        self, weight: Any = None, reduction: str = "mean", pos_weight: Any = None, name: str | None = None
    ) -> None:
        super().__init__(reduction, weight=weight, pos_weight=pos_weight, name=name)

    def forward(self, logit: Any, label: Any) -> Any:
        return F.binary_cross_entropy_with_logits(logit, label, self.weight, self.reduction, self.pos_weight)


class SoftMarginLoss(_Loss):
    """log(1 + exp(-label * input))."""

    def __init__(self, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(reduction, name=name)

    def forward(self, input: Any, label: Any) -> Any:
        return F.soft_margin_loss(input, label, self.reduction)


class MultiLabelSoftMarginLoss(_Loss):
    """The binary cross-entropy of logits, averaged over the classes."""

    def __init__(self, weight: Any = None, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(reduction, weight=weight, name=name)

    def forward(self, input: Any, label: Any) -> Any:
        return F.multi_label_soft_margin_loss(input, label, self.weight, self.reduction)


class MarginRankingLoss(_Loss):
    """max(0, margin - label * (input - other))."""

    def __init__(self, margin: float = 0.0, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(reduction, margin=margin, name=name)

    def forward(self, input: Any, other: Any, label: Any) -> Any:
        return F.margin_ranking_loss(input, other, label, self.margin, self.reduction)


class HingeEmbeddingLoss(_Loss):
    """The input where the label is 1, and max(0, margin - input) where it is -1."""

    def __init__(self, margin: float = 1.0, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(reduction, margin=margin, name=name)

    def forward(self, input: Any, label: Any) -> Any:
        return F.hinge_embedding_loss(input, label, self.margin, self.reduction)


class CosineEmbeddingLoss(_Loss):
    """1 - cosine where the label is 1, and max(0, cosine - margin) where it is -1."""

    def __init__(self, margin: float = 0, reduction: str = "mean", name: str | None = None) -> None:
        if not -1 <= margin <= 1:
            raise ValueError(f"the margin of a cosine must be in [-1, 1], not {margin}")
        super().__init__(reduction, margin=margin, name=name)

    def forward(self, input1: Any, input2: Any, label: Any) -> Any:
        return F.cosine_embedding_loss(input1, input2, label, self.margin, self.reduction)


class TripletMarginLoss(_Loss):
    """How far a negative is from being `margin` more distant than a positive, by the p-norm."""

    def __init__(
        self,
        margin: float = 1.0,
        p: float = 2.0,
        epsilon: float = 1e-6,
        swap: bool = False,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__(reduction, margin=margin, p=p, epsilon=epsilon, swap=swap, name=name)

    def forward(self, input: Any, positive: Any, negative: Any) -> Any:
        return F.triplet_margin_loss(
            input, positive, negative, self.margin, self.p, self.epsilon, self.swap, self.reduction
        )


class TripletMarginWithDistanceLoss(_Loss):
    """`TripletMarginLoss` with any distance."""

    def __init__(
        self,
        distance_function: Callable[[Any, Any], Any] | None = None,
        margin: float = 1.0,
        swap: bool = False,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__(reduction, distance_function=distance_function, margin=margin, swap=swap, name=name)

    def forward(self, input: Any, positive: Any, negative: Any) -> Any:
        return F.triplet_margin_with_distance_loss(
            input, positive, negative, self.distance_function, self.margin, self.swap, self.reduction
        )


class MultiMarginLoss(_Loss):
    """The hinge loss of one label against each other class."""

    def __init__(
        self, p: int = 1, margin: float = 1.0, weight: Any = None, reduction: str = "mean", name: str | None = None
    ) -> None:
        super().__init__(reduction, p=p, margin=margin, weight=weight, name=name)

    def forward(self, input: Any, label: Any) -> Any:
        return F.multi_margin_loss(input, label, self.p, self.margin, self.weight, self.reduction)


class MultiLabelMarginLoss(_Loss):
    """The hinge loss of each of several labels against each other class."""

    def __init__(self, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__(reduction, name=name)

    def forward(self, input: Any, label: Any) -> Any:
        return F.multi_label_margin_loss(input, label, self.reduction)


class CTCLoss(_Loss):
    """Connectionist temporal classification of logits."""

    def __init__(self, blank: int = 0, reduction: str = "mean", zero_infinity: bool = False) -> None:
        super().__init__(reduction, blank=blank, zero_infinity=zero_infinity)

    def forward(
        self, log_probs: Any, labels: Any, input_lengths: Any, label_lengths: Any, norm_by_times: bool = False
    ) -> Any:
        return F.ctc_loss(
            log_probs,
            labels,
            input_lengths,
            label_lengths,
            self.blank,
            self.reduction,
            norm_by_times,
            self.zero_infinity,
        )


class RNNTLoss(_Loss):
    """The transducer loss of logarithms of probabilities."""

    def __init__(
        self, blank: int = 0, fastemit_lambda: float = 0.001, reduction: str = "mean", name: str | None = None
    ) -> None:
        super().__init__(reduction, blank=blank, fastemit_lambda=fastemit_lambda, name=name)

    def forward(self, input: Any, label: Any, input_lengths: Any, label_lengths: Any) -> Any:
        return F.rnnt_loss(input, label, input_lengths, label_lengths, self.blank, self.fastemit_lambda, self.reduction)


class HSigmoidLoss(Layer):
    """A classifier that is a binary tree, with its loss. For a custom tree, `num_classes` counts the inner nodes."""

    def __init__(
        self,
        feature_size: int,
        num_classes: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        is_custom: bool = False,
        is_sparse: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        if num_classes < 2 and not is_custom:
            raise ValueError(f"HSigmoidLoss needs at least 2 classes, not {num_classes}")
        self._num_classes = num_classes
        nodes = num_classes if is_custom else num_classes - 1
        self.weight = self.create_parameter([nodes, feature_size], weight_attr)
        self.bias = self.create_parameter([nodes, 1], bias_attr, is_bias=True)

    def forward(self, input: Any, label: Any, path_table: Any = None, path_code: Any = None) -> Any:
        return F.hsigmoid_loss(input, label, self._num_classes, self.weight, self.bias, path_table, path_code)


class AdaptiveLogSoftmaxWithLoss(Layer):
    """A classifier for many classes, sorted by falling frequency, with its loss.

    `cutoffs` divides the rare classes into clusters. Each sees `div_value` times fewer features than the one before.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        weight_attr: Any = None,
        bias_attr: Any = None,
        div_value: float = 4.0,
        head_bias: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        if not len(cutoffs) or any(a >= b or b != int(b) for a, b in itertools.pairwise([0, *cutoffs, n_classes])):
            raise ValueError(f"cutoffs must be rising integers between 0 and {n_classes}, not {list(cutoffs)}")
        self.in_features = in_features
        self.n_classes = n_classes
        self.cutoffs = [*map(int, cutoffs), n_classes]
        self.div_value = div_value
        self.shortlist_size = self.cutoffs[0]
        self.n_clusters = len(cutoffs)
        self.head_size = self.shortlist_size + self.n_clusters
        self.head_weight = self.create_parameter([in_features, self.head_size], weight_attr)
        self.head_bias = self.create_parameter([self.head_size], bias_attr if head_bias else False, is_bias=True)
        self.tail_weights = []
        for cluster, (low, high) in enumerate(itertools.pairwise(self.cutoffs)):
            width = int(in_features // div_value ** (cluster + 1))
            self.tail_weights.append(
                [
                    self.add_parameter(f"tail_weight_{cluster}_{step}", self.create_parameter(shape, weight_attr))
                    for step, shape in enumerate(([in_features, width], [width, high - low]))
                ]
            )

    def forward(self, input: Any, label: Any) -> Any:
        return F.adaptive_log_softmax_with_loss(
            input, label, self.head_weight, self.tail_weights, self.cutoffs, self.head_bias
        )

    def log_prob(self, input: Any) -> Any:
        """The logarithm of the probability of every class."""
        head = F.log_softmax(F.linear(input, self.head_weight, self.head_bias))
        tails = [
            F.log_softmax(input @ narrowing @ scoring) + head[..., self.shortlist_size + cluster, None]
            for cluster, (narrowing, scoring) in enumerate(self.tail_weights)
        ]
        return tensor.concat([head[..., : self.shortlist_size], *tails], -1)

    def predict(self, input: Any) -> Any:
        """The most probable class, as float32 like Paddle's."""
        return tensor.argmax(self.log_prob(input), -1).astype("float32")
