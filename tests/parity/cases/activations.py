"""Left out, as Paddle gets them wrong: softshrink of infinities, and the gradient of complex softsign at zero."""

import numpy as np

from parity.harness import case, evaluate, normal

# Function, layer, options, and the points where the slope jumps.
ACTIVATIONS = {
    "relu": ("relu", "ReLU", {}, [0]),
    "tanh": ("tanh", "Tanh", {}, []),
    "sigmoid": ("sigmoid", "Sigmoid", {}, []),
    "hardshrink": ("hardshrink", "Hardshrink", {}, [-0.5, 0.5]),
    "hardshrink_wide": ("hardshrink", "Hardshrink", {"threshold": 2.0}, [-2, 2]),
    "softshrink": ("softshrink", "Softshrink", {}, [-0.5, 0.5]),
    "softshrink_wide": ("softshrink", "Softshrink", {"threshold": 2.0}, [-2, 2]),
    "hardtanh": ("hardtanh", "Hardtanh", {}, [-1, 1]),
    "hardtanh_skewed": ("hardtanh", "Hardtanh", {"min": -0.25, "max": 2.0}, [-0.25, 2]),
    "hardsigmoid": ("hardsigmoid", "Hardsigmoid", {}, [-3, 3]),
    "hardswish": ("hardswish", "Hardswish", {}, [-3, 3]),
    "softplus": ("softplus", "Softplus", {}, [20]),
    "softplus_sharp": ("softplus", "Softplus", {"beta": 2, "threshold": 3}, [1.5]),
    "softsign": ("softsign", "Softsign", {}, [0]),
    "elu": ("elu", "ELU", {"alpha": 2.0}, [0]),
    "celu": ("celu", "CELU", {"alpha": 2.0}, [0]),
    "selu": ("selu", "SELU", {}, [0]),
    "mish": ("mish", "Mish", {}, [20]),
    "swish": ("swish", "Swish", {}, []),
    "log_sigmoid": ("log_sigmoid", "LogSigmoid", {}, [0]),
    "tanhshrink": ("tanhshrink", "Tanhshrink", {}, []),
    "thresholded_relu": ("thresholded_relu", "ThresholdedReLU", {"threshold": 0.5, "value": 3.0}, [0.5]),
}


def around(kinks):
    points = [kink + offset for kink in kinks for offset in (-(2**-10), 0, 2**-10)]
    return np.array([*points, 0, -30, 30, *normal(16) * 3], "float32")


@case(variants=ACTIVATIONS)
def function(paddle, activation):
    name, _, options, kinks = activation
    return evaluate(paddle, lambda x: getattr(paddle.nn.functional, name)(x, **options), around(kinks))


@case("eager", variants=ACTIVATIONS)
def layer(paddle, activation):
    _, name, options, kinks = activation
    return evaluate(paddle, getattr(paddle.nn, name)(**options), around(kinks).astype("float64"))


@case()
def hardsigmoid_with_its_own_line(paddle):
    return evaluate(paddle, lambda x: paddle.nn.functional.hardsigmoid(x, slope=0.25, offset=0.25), around([-1, 3]))


@case("eager", variants={name: name for name in ("softplus", "softsign", "hardswish")})
def complex_input(paddle, name):
    x = (normal(12) * 3 + 1j * normal(12, seed=1)).astype("complex64")
    return evaluate(paddle, getattr(paddle.nn.functional, name), x)


@case(variants={f"axis{axis}": axis for axis in (0, 1, -1)})
def softmax(paddle, axis):
    return evaluate(paddle, lambda x: paddle.nn.functional.softmax(x, axis), normal(3, 4, 5) * 4)


LABELS = np.array([2, 0, 4, 2], "int64")
SOFT_LABELS = np.random.default_rng(0).dirichlet(np.ones(5), 4).astype("float32")
CROSS_ENTROPIES = {
    "mean": (LABELS, {}),
    "column_of_labels": (LABELS[:, None], {"reduction": "none"}),
    "none": (LABELS, {"reduction": "none"}),
    "sum": (LABELS, {"reduction": "sum"}),
    "ignored": (LABELS, {"ignore_index": 2}),
    "soft": (SOFT_LABELS, {"soft_label": True}),
}


@case(variants=CROSS_ENTROPIES)
def cross_entropy(paddle, variant):
    labels, options = variant
    loss = paddle.nn.functional.cross_entropy
    return evaluate(paddle, lambda x: loss(x, paddle.to_tensor(labels), **options), normal(4, 5) * 3)
