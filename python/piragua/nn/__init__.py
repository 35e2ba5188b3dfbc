"""Layers, and the functions and initializers behind them."""

from piragua._missing import missing_name_hook
from piragua.framework.parameter import Parameter
from piragua.nn import functional, initializer
from piragua.nn.layer import loss
from piragua.nn.layer.activation import (
    GELU,
    Hardshrink,
    Hardsigmoid,
    Hardswish,
    Hardtanh,
    LeakyReLU,
    LogSoftmax,
    ReLU,
    ReLU6,
    Sigmoid,
    Silu,
    Softmax,
    Softplus,
    Softshrink,
    Softsign,
    Tanh,
)
from piragua.nn.layer.common import Dropout, Embedding, Flatten, Identity, Linear
from piragua.nn.layer.container import LayerList, Sequential
from piragua.nn.layer.conv import Conv2D
from piragua.nn.layer.layers import Layer
from piragua.nn.layer.loss import CrossEntropyLoss, L1Loss, MSELoss
from piragua.nn.layer.norm import BatchNorm1D, BatchNorm2D, LayerNorm
from piragua.nn.layer.pooling import AdaptiveAvgPool2D, AvgPool2D, MaxPool2D

__all__ = [
    "GELU",
    "AdaptiveAvgPool2D",
    "AvgPool2D",
    "BatchNorm1D",
    "BatchNorm2D",
    "Conv2D",
    "CrossEntropyLoss",
    "Dropout",
    "Embedding",
    "Flatten",
    "Hardshrink",
    "Hardsigmoid",
    "Hardswish",
    "Hardtanh",
    "Identity",
    "L1Loss",
    "Layer",
    "LayerList",
    "LayerNorm",
    "LeakyReLU",
    "Linear",
    "LogSoftmax",
    "MSELoss",
    "MaxPool2D",
    "Parameter",
    "ReLU",
    "ReLU6",
    "Sequential",
    "Sigmoid",
    "Silu",
    "Softmax",
    "Softplus",
    "Softshrink",
    "Softsign",
    "Tanh",
    "functional",
    "initializer",
    "loss",
]
__getattr__ = missing_name_hook(__name__)
