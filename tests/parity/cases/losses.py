"""Left out, as Paddle gets them wrong: the gradients of a logit of exactly 0 and of a Gaussian's variance."""

import numpy as np

from parity.harness import case, error_of, evaluate, normal

X, Y, Z = normal(4, 5), normal(4, 5, seed=1), normal(4, 5, seed=2)
P, Q = 1 / (1 + np.exp(-X)), 1 / (1 + np.exp(-Y))
BITS, SIGNS = (Y > 0).astype("float32"), np.sign(Y)
CLASSES, WEIGHTS = np.array([2, 0, 4, 2]), np.abs(Z[0]) + 0.5
LOGITS = normal(6, 4, 5)
WORDS = np.array([[1, 2, 2], [3, 1, 0], [4, 4, 4], [1, 0, 0]], "int32")
# The third sample is too short for its labels.
CTC = [WORDS, np.array([6, 4, 4, 1]), np.array([3, 2, 3, 1])]
TRANSDUCER = [WORDS[:2], np.array([3, 2], "int32"), np.array([3, 2], "int32")]

# Function, layer, the inputs that get gradients, the other inputs, and options.
LOSSES = {
    "bce": ("binary_cross_entropy", "BCELoss", [P], [Q], {"weight": WEIGHTS}),
    "bce_at_the_ends": ("binary_cross_entropy", None, [(X > 0).astype("float32")], [BITS], {"reduction": "none"}),
    "logits": ("binary_cross_entropy_with_logits", "BCEWithLogitsLoss", [X * 9], [Q], {"reduction": "none"}),
    "logits_weighted": (
        "binary_cross_entropy_with_logits",
        "BCEWithLogitsLoss",
        [X],
        [BITS],
        {"weight": Q, "pos_weight": WEIGHTS},
    ),
    "log": ("log_loss", None, [P[:, :1]], [BITS[:, :1]], {}),
    "focal": ("sigmoid_focal_loss", None, [X], [BITS], {"normalizer": WEIGHTS[:1], "alpha": 0.4, "gamma": 1.5}),
    "soft_margin": ("soft_margin_loss", "SoftMarginLoss", [X], [SIGNS.astype("int64")], {"reduction": "sum"}),
    "multi_label_soft": ("multi_label_soft_margin_loss", "MultiLabelSoftMarginLoss", [X], [BITS], {"weight": WEIGHTS}),
    "huber": ("smooth_l1_loss", "SmoothL1Loss", [X, Y], [], {"delta": 0.5}),
    "smooth_l1": ("smooth_l1_loss", "SmoothL1Loss", [X], [Y], {"delta": 2.0, "is_huber": False, "reduction": "none"}),
    "square_error": ("square_error_cost", None, [X, Y], [], {}),
    "poisson": ("poisson_nll_loss", "PoissonNLLLoss", [P], [Q * 4], {"log_input": False, "full": True}),
    "gaussian": ("gaussian_nll_loss", "GaussianNLLLoss", [X, Y], [P[:, 0]], {"full": True, "epsilon": 0.5}),
    "nll": ("nll_loss", "NLLLoss", [X], [CLASSES], {"weight": WEIGHTS, "ignore_index": 0}),
    "nll_of_sequences": ("nll_loss", "NLLLoss", [normal(4, 5, 3)], [WORDS.astype("int64")], {"reduction": "none"}),
    "nll_all_ignored": ("nll_loss", None, [X], [CLASSES * 0], {"ignore_index": 0}),
    "kl": ("kl_div", "KLDivLoss", [X], [Q * BITS], {"reduction": "batchmean"}),
    "kl_of_logs": ("kl_div", "KLDivLoss", [X], [Y.astype("float64")], {"log_target": True}),
    "dice": ("dice_loss", None, [P], [CLASSES[:, None]], {}),
    "npair": ("npair_loss", None, [X, Y], [CLASSES.astype("float32")], {"l2_reg": 0.1}),
    "ranking": ("margin_ranking_loss", "MarginRankingLoss", [X, Z], [SIGNS], {"margin": 0.3}),
    "hinge": ("hinge_embedding_loss", "HingeEmbeddingLoss", [X], [SIGNS], {"margin": 0.5, "reduction": "none"}),
    "cosine": ("cosine_embedding_loss", "CosineEmbeddingLoss", [X, Z], [SIGNS[:, 0]], {"margin": -0.5}),
    "triplet": ("triplet_margin_loss", "TripletMarginLoss", [X, Y, Z], [], {"p": 3.0, "swap": True, "margin": 2.0}),
    "triplet_distance": ("triplet_margin_with_distance_loss", "TripletMarginWithDistanceLoss", [X, Y, Z], [], {}),
    "multi_margin": ("multi_margin_loss", "MultiMarginLoss", [X], [CLASSES], {"p": 2, "weight": WEIGHTS}),
    "multi_label_margin": (
        "multi_label_margin_loss",
        "MultiLabelMarginLoss",
        [X],
        [np.array([[3, 0, -1, 1, 1], [-1, 2, 0, 0, 0], [0, 1, 2, 3, 4], [1, 1, -1, -1, -1]])],
        {"reduction": "none"},
    ),
    "ctc": ("ctc_loss", "CTCLoss", [LOGITS], CTC, {}),
    "ctc_by_times": (
        "ctc_loss",
        None,
        [LOGITS],
        [(WORDS + 4) % 5, *CTC[1:]],
        {"blank": 4, "norm_by_times": True, "reduction": "none"},
    ),
    "rnnt": ("rnnt_loss", "RNNTLoss", [normal(2, 3, 4, 5)], TRANSDUCER, {"fastemit_lambda": 0.25}),
}


def with_tensors(paddle, options):
    return {key: paddle.to_tensor(value) if isinstance(value, np.ndarray) else value for key, value in options.items()}


def run(paddle, function, inputs, constants):
    return evaluate(paddle, lambda *tensors: function(*tensors, *map(paddle.to_tensor, constants)), *inputs)


@case("static", variants=LOSSES, atol=1e-5)
def function(paddle, loss):
    name, _, inputs, constants, options = loss
    given = with_tensors(paddle, options)
    return run(paddle, lambda *tensors: getattr(paddle.nn.functional, name)(*tensors, **given), inputs, constants)


@case("eager", variants={label: loss for label, loss in LOSSES.items() if loss[1]}, atol=1e-5)
def layer(paddle, loss):
    _, name, inputs, constants, options = loss
    return run(paddle, getattr(paddle.nn, name)(**with_tensors(paddle, options)), inputs, constants)


PATHS = [
    np.array([[0, 2, -1], [1, -1, 3], [3, 2, 0], [0, 1, -1]]),
    np.array([[1, 0, -1], [0, 1, 1], [1, 1, 0], [0, 0, 0]]),
]


@case("eager", variants={"complete_tree": [], "own_tree": PATHS}, atol=1e-5)
def hsigmoid(paddle, paths):
    def loss(x, weight, bias):
        labels, *tree = map(paddle.to_tensor, [CLASSES, *paths])
        return paddle.nn.functional.hsigmoid_loss(x, labels, 5, weight, bias, *tree)

    return evaluate(paddle, loss, X, Y, Z[:, :1])


@case("eager", atol=1e-5)
def adaptive_softmax(paddle):
    def logs(x, head, narrowing, scoring):
        tails = [[narrowing, scoring[:, :2]], [narrowing, scoring[:, 2:]]]
        labels = paddle.to_tensor([1, 6, 0, 5])
        return paddle.nn.functional.adaptive_log_softmax_with_loss(x, labels, head, tails, [2, 4, 7])[0]

    return evaluate(paddle, logs, X, normal(5, 4), normal(5, 3), normal(3, 5))


FAULTS = {
    "probability": lambda F, x, ids: F.binary_cross_entropy(x * 2, x),
    "label_shape": lambda F, x, ids: F.binary_cross_entropy_with_logits(x, x[0]),
    "huber_shape": lambda F, x, ids: F.smooth_l1_loss(x, x[:1]),
    "class": lambda F, x, ids: F.nll_loss(x, ids + 3),
    "reduction": lambda F, x, ids: F.soft_margin_loss(x, x, "all"),
    "variance": lambda F, x, ids: F.gaussian_nll_loss(x, x, -x),
    "margin": lambda F, x, ids: F.triplet_margin_loss(x, x, x, -1.0),
    "listed_class": lambda F, x, ids: F.multi_label_margin_loss(x, (x * 3).astype("int64")),
    "blank": lambda F, x, ids: F.ctc_loss(x[None], ids[:, None].astype("int32"), ids + 1, ids + 1, blank=3),
}


@case("eager", variants=FAULTS)
def exception_type(paddle, fault):
    return error_of(lambda: fault(paddle.nn.functional, paddle.ones([2, 3]), paddle.zeros([2], "int64")))
