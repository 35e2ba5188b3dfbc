"""The functions behind the layers."""

from piragua._missing import missing_name_hook
from piragua.nn.functional.activation import (
    gelu,
    hardshrink,
    hardsigmoid,
    hardswish,
    hardtanh,
    leaky_relu,
    log_softmax,
    relu,
    relu6,
    relu_,
    silu,
    softmax,
    softplus,
    softshrink,
    softsign,
    swish,
)
from piragua.nn.functional.common import dropout, linear, pad
from piragua.nn.functional.conv import conv2d
from piragua.nn.functional.input import embedding, one_hot
from piragua.nn.functional.loss import cross_entropy, l1_loss, mse_loss, softmax_with_cross_entropy
from piragua.nn.functional.norm import batch_norm, layer_norm
from piragua.nn.functional.pooling import adaptive_avg_pool2d, adaptive_max_pool2d, avg_pool2d, max_pool2d
from piragua.tensor.ops import sigmoid, tanh, tanh_

__all__ = [
    "adaptive_avg_pool2d",
    "adaptive_max_pool2d",
    "avg_pool2d",
    "batch_norm",
    "conv2d",
    "cross_entropy",
    "dropout",
    "embedding",
    "gelu",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "l1_loss",
    "layer_norm",
    "leaky_relu",
    "linear",
    "log_softmax",
    "max_pool2d",
    "mse_loss",
    "one_hot",
    "pad",
    "relu",
    "relu6",
    "relu_",
    "sigmoid",
    "silu",
    "softmax",
    "softmax_with_cross_entropy",
    "softplus",
    "softshrink",
    "softsign",
    "swish",
    "tanh",
    "tanh_",
]
__getattr__ = missing_name_hook(__name__)
